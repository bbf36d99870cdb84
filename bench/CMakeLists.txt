# The native peers, which the benchmark loads. It finds them beside the Python package.
find_package(OpenMP REQUIRED COMPONENTS CXX)

add_library(bench-peers MODULE native/ceilings.cpp native/muparser.cpp native/scripting.cpp native/stencil.cpp)
set_target_properties(bench-peers PROPERTIES CXX_VISIBILITY_PRESET default
                                             LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/package)
# These flags stay off the link line, where -Ofast would flush subnormals in the whole process.
set(expert_flags -Ofast -ffp-contract=fast -march=native
    $<$<STREQUAL:${CMAKE_SYSTEM_PROCESSOR},x86_64>:-mprefer-vector-width=512>
    $<$<CXX_COMPILER_ID:Clang>:-Wno-deprecated-ofast> $<$<CXX_COMPILER_ID:Clang>:-Wno-unknown-pragmas>)
target_compile_options(bench-peers PRIVATE ${GRIDJIT_WARNINGS} ${expert_flags})
target_link_libraries(bench-peers PRIVATE OpenMP::OpenMP_CXX PkgConfig::MUPARSER)

add_executable(gridjit-warm-call native/warm_call.cpp)
target_compile_options(gridjit-warm-call PRIVATE ${GRIDJIT_WARNINGS})
target_link_libraries(gridjit-warm-call PRIVATE gridjit::gridjit)

add_executable(gridjit-embedding native/embedding.cpp native/points.cpp)
set_source_files_properties(native/points.cpp PROPERTIES COMPILE_OPTIONS "${expert_flags}")
target_compile_options(gridjit-embedding PRIVATE ${GRIDJIT_WARNINGS})
target_link_libraries(gridjit-embedding PRIVATE gridjit::gridjit PkgConfig::MUPARSER)

add_executable(gridjit-hosts native/hosts.cpp native/points.cpp)
target_compile_options(gridjit-hosts PRIVATE ${GRIDJIT_WARNINGS})
target_link_libraries(gridjit-hosts PRIVATE gridjit::gridjit PkgConfig::MUPARSER Threads::Threads)

add_executable(gridjit-batch native/batch.cpp native/points.cpp)
add_executable(gridjit-boxes native/boxes.cpp)
foreach(name batch boxes)
  target_compile_options(gridjit-${name} PRIVATE ${GRIDJIT_WARNINGS})
  target_link_libraries(gridjit-${name} PRIVATE gridjit::gridjit)
endforeach()

# These check every contender's result on small grids, and assert nothing about time.
if(GRIDJIT_BUILD_TESTS AND GRIDJIT_BUILD_PYTHON)
  find_package(Python REQUIRED COMPONENTS Interpreter)
  set(with ${CMAKE_COMMAND} -E env PYTHONPATH=${PROJECT_BINARY_DIR}/package:${PROJECT_SOURCE_DIR}
      --modify PATH=path_list_prepend:${PROJECT_BINARY_DIR}/bin)
  set(small -m bench --size 24 --rounds 1)
  set(bench ${with} ${Python_EXECUTABLE} ${small})
  # tests/python/test_bench.py has the rows of arrays and steps, and tests/bundle.sh has those of steps on CUDA.
  add_test(NAME bench-results COMMAND ${bench} --only grids,hosts,others --peers C++,Numba,NumPy,numexpr,muparser)
  add_stand_in_test(bench-results-stand-in ${bench} --device cuda --only table,others)
  set_tests_properties(bench-results bench-results-stand-in PROPERTIES COST 900)
  add_test(NAME bench-instructions COMMAND ${bench} --instructions gauss ripple stencil moments)
  # These take the Python on the path, which scripts/slow-tests.sh gives PyTorch and JAX.
  add_test(NAME bench-results-jax COMMAND ${with} python ${small} --peers JAX)
  add_test(NAME bench-results-numba COMMAND ${with} python ${small} --peers Numba --only arrays)
  add_test(NAME bench-results-torch
           COMMAND ${with} python ${small} --peers torch.compile interior integral "fresh result"
                   "commutator 2 F" N-body periodic moments gather grey)
  set_tests_properties(bench-results-jax bench-results-numba bench-results-torch
                       PROPERTIES LABELS "slow;frameworks")
endif()
