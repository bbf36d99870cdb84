# libgridjit.so, with LLVM linked in statically and hidden: hosts such as Numba bring their own.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS frontend/*.cpp engine/*.cpp runtime/*.cpp capi/*.cpp)
add_library(gridjit SHARED ${sources})
add_library(gridjit::gridjit ALIAS gridjit)
set_target_properties(gridjit PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
                                         INSTALL_RPATH "$ORIGIN")

# The maths library is text, which one small file includes. Alone, that recompiles in two seconds.
file(GLOB maths_text CONFIGURE_DEPENDS engine/maths/*/*.gj)
set(joined_maths ${CMAKE_CURRENT_BINARY_DIR}/maths/maths_library.inc)
add_custom_command(OUTPUT ${joined_maths} DEPENDS ${maths_text} cmake/join_maths.cmake
  COMMAND ${CMAKE_COMMAND} -DFOLDER=${PROJECT_SOURCE_DIR}/engine/maths -DOUTPUT=${joined_maths}
          -P ${PROJECT_SOURCE_DIR}/cmake/join_maths.cmake)
add_custom_target(gridjit-maths-text DEPENDS ${joined_maths})
add_dependencies(gridjit gridjit-maths-text)
set_source_files_properties(engine/maths/definitions.cpp PROPERTIES UNITY_GROUP maths_text)

# LLVM's headers are the slowest of all, so the files that see them are joined, and parse them once.
file(GLOB with_llvm engine/backends/cpu/emit_*.cpp runtime/llvm_compiler.cpp)
set_source_files_properties(${with_llvm} PROPERTIES UNITY_GROUP llvm)
gridjit_join_by_folder(gridjit llvm)
set_source_files_properties(engine/backends/cpu/copy.cpp engine/backends/cpu/folding.cpp engine/backends/cpu/reduction.cpp
                            engine/backends/cpu/scan.cpp engine/backends/cpu/scatter.cpp
                            PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)

target_compile_features(gridjit PUBLIC cxx_std_20)
target_compile_options(gridjit PRIVATE ${GRIDJIT_WARNINGS})
# gridjit.h defines it too, so the compiler objects if the two differ.
target_compile_definitions(gridjit PRIVATE GRIDJIT_VERSION="${PROJECT_VERSION}")
set(public_includes $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_include_directories(gridjit PUBLIC ${public_includes} PRIVATE ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_BINARY_DIR}/maths)
target_include_directories(gridjit SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS} ${XXHASH_INCLUDE_DIR})

target_link_libraries(gridjit PRIVATE
  -Wl,--as-needed ${GRIDJIT_LLVM_LIBRARIES} TBB::tbb fmt::fmt PkgConfig::UTF8PROC Threads::Threads
  ${CMAKE_DL_LIBS})
# The build ID keys the disk cache. The library stays loaded, since TBB's workers outlive a dlclose,
# and runs no static destructor (runtime/exit.cpp).
target_link_options(gridjit PRIVATE
  LINKER:--build-id LINKER:--gc-sections LINKER:--exclude-libs,ALL LINKER:-z,nodelete LINKER:--wrap=__cxa_atexit
  LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map)
# A sanitizer's symbols come from the program.
if(NOT GRIDJIT_SANITIZERS)
  target_link_options(gridjit PRIVATE LINKER:-z,defs)
endif()

# The same library, for hosts that use gridjit.h or muparser.hpp and keep their own C++ standard.
foreach(name c muparser)
  add_library(gridjit-${name} INTERFACE)
  add_library(gridjit::${name} ALIAS gridjit-${name})
  set_target_properties(gridjit-${name} PROPERTIES EXPORT_NAME ${name})
  target_link_libraries(gridjit-${name} INTERFACE $<LINK_ONLY:gridjit>)
  target_include_directories(gridjit-${name} INTERFACE ${public_includes})
endforeach()
target_compile_features(gridjit-muparser INTERFACE cxx_std_17)

include(cmake/fortran_source.cmake)
include(cmake/gridjit-fortran.cmake)
gridjit_add_fortran_target(${GRIDJIT_FORTRAN_SOURCE})
