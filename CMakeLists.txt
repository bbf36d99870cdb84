cmake_minimum_required(VERSION 3.25)
project(gridjit VERSION 0.1.0 DESCRIPTION "A JIT expression engine for grids" LANGUAGES C CXX)

option(GRIDJIT_BUILD_TESTS "Build the tests and the examples" OFF)
option(GRIDJIT_BUILD_BENCH "Build the benchmarks" OFF)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)

# Coordinates and the interpreter must round each operation, as the kernels do.
add_compile_options(-ffp-contract=off)
set(GRIDJIT_WARNINGS -Wall -Wextra -Wpedantic -Wconversion -Wsign-conversion -Wshadow)
# g++ 12 warns of overlapping copies inside std::string's operator+ (GCC bug 105329).
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>)
# clang warns of deprecations inside libstdc++ 12's own stable_sort.
add_compile_options($<$<CXX_COMPILER_ID:Clang>:-Wno-deprecated-declarations>)

include(GNUInstallDirs)
include(cmake/dependencies.cmake)
include(cmake/library.cmake)
add_subdirectory(console)
include(cmake/install.cmake)

if(GRIDJIT_BUILD_TESTS OR GRIDJIT_BUILD_BENCH)
  include(cmake/cuda_headers.cmake)
endif()
if(GRIDJIT_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(examples)
endif()
if(GRIDJIT_BUILD_BENCH)
  add_subdirectory(bench)
endif()
