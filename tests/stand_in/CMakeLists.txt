# A libcuda.so.1 that runs kernels on the host. It has a folder of its own, and is never installed.
find_package(Boost REQUIRED COMPONENTS context)

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS prelude.cu)
file(READ prelude.cu prelude)
file(CONFIGURE OUTPUT prelude.inc CONTENT "R\"cuda(@prelude@)cuda\"\n" @ONLY)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(stand-in SHARED ${sources})
set_target_properties(stand-in PROPERTIES OUTPUT_NAME cuda SOVERSION 1 CXX_VISIBILITY_PRESET default
                                          LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/stand-in)
# clang would not check the alignment of a wide store, which it takes for a copy of bytes.
find_program(GRIDJIT_KERNEL_COMPILER NAMES g++ ${CMAKE_CXX_COMPILER} REQUIRED)
target_compile_definitions(stand-in PRIVATE STAND_IN_COMPILER="${GRIDJIT_KERNEL_COMPILER}")
# It switches stacks and fences memory, which sanitizers would take for faults.
target_compile_options(stand-in PRIVATE -fno-sanitize=all)
target_include_directories(stand-in PRIVATE ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(stand-in PRIVATE cuda-headers Boost::context ${CMAKE_DL_LIBS})

# Adds a test that runs a program with the stand-in as its CUDA driver.
function(add_stand_in_test name)
  set(here ${CMAKE_CURRENT_BINARY_DIR})
  add_test(NAME ${name} COMMAND ${ARGN})
  set_tests_properties(${name} PROPERTIES
    ENVIRONMENT "GRIDJIT_DEVICE=cuda;GRIDJIT_CACHE_DIR=${here}/cache;GRIDJIT_DUMP_DIR=${here}/kernels"
    ENVIRONMENT_MODIFICATION LD_LIBRARY_PATH=path_list_prepend:${PROJECT_BINARY_DIR}/stand-in)
endfunction()
