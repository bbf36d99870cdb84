# Unity builds. Parsing headers and instantiating their templates takes far longer than our own code,
# so the sources of a folder are compiled as one file. A change then recompiles one folder, in about
# 20 seconds. Names that are local to a file must therefore be unique within their namespace.
# -DCMAKE_UNITY_BUILD=OFF compiles each file alone.
if(NOT DEFINED CMAKE_UNITY_BUILD)
  set(CMAKE_UNITY_BUILD ON)
endif()
# By default g++ stops to collect its garbage, for about 5% of its time, to save some 200 MB.
add_compile_options($<$<COMPILE_LANG_AND_ID:CXX,GNU>:--param=ggc-min-heapsize=1048576>)

# Joins the target's sources by folder, but for those that have a UNITY_GROUP already. The headers
# that nearly every folder includes are precompiled. None is ours, so no change of ours rebuilds them.
# The groups named after the target run once for each formula or typed line, not for each call or
# element, so they are optimised less, which saves a quarter of their time.
function(gridjit_join_by_folder target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  target_precompile_headers(${target} PRIVATE
    <algorithm> <array> <charconv> <chrono> <cmath> <complex> <deque> <filesystem> <functional> <list> <map> <memory>
    <mutex> <numeric> <optional> <ranges> <set> <span> <string> <thread> <unordered_map> <unordered_set> <variant>
    <vector> <fmt/format.h> <fmt/ranges.h>)
  get_target_property(sources ${target} SOURCES)
  foreach(source ${sources})
    get_source_file_property(group ${source} UNITY_GROUP)
    if(NOT group)
      cmake_path(GET source PARENT_PATH folder)
      cmake_path(GET folder FILENAME group)
      set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
    endif()
  endforeach()
  foreach(group ${ARGN})
    set_property(SOURCE ${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/${target}.dir/Unity/unity_${group}_cxx.cxx
                 PROPERTY COMPILE_FLAGS "$<$<CONFIG:Release>:-O1 $<$<CXX_COMPILER_ID:GNU>:-fno-inline-functions-called-once>>")
  endforeach()
endfunction()
