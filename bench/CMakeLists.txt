find_package(OpenMP REQUIRED COMPONENTS CXX)
pkg_check_modules(MUPARSER REQUIRED IMPORTED_TARGET muparser)
add_compile_options(${GRIDJIT_WARNINGS})

add_library(bench-harness STATIC harness.cpp workloads.cpp array_workloads.cpp first_call.cpp)
target_link_libraries(bench-harness PUBLIC gridjit::gridjit fmt::fmt)

# These flags stay off the link line, where -Ofast would flush subnormals in the whole process.
add_library(bench-loops OBJECT loops.cpp array_loops.cpp)
target_compile_options(bench-loops PRIVATE -Ofast -ffp-contract=fast -march=native -mprefer-vector-width=512
                       "$<$<CXX_COMPILER_ID:Clang>:-Wno-deprecated-ofast;-Wno-unknown-pragmas>")
target_link_libraries(bench-loops PRIVATE OpenMP::OpenMP_CXX)

add_executable(gridjit-bench cpu.cpp muparser_peer.cpp)
target_link_libraries(gridjit-bench PRIVATE bench-harness bench-loops OpenMP::OpenMP_CXX PkgConfig::MUPARSER)

add_executable(gridjit-bench-gpu gpu.cpp hand_kernel.cpp)
target_include_directories(gridjit-bench-gpu PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(gridjit-bench-gpu PRIVATE bench-harness cuda-headers ${CMAKE_DL_LIBS})

# These check every contender's result on small grids, and assert nothing about time.
if(GRIDJIT_BUILD_TESTS)
  add_test(NAME bench-results COMMAND gridjit-bench --size 24 --rounds 1)
  add_stand_in_test(bench-results-stand-in gridjit-bench-gpu --size 24 --rounds 1)
endif()
