# Each example checks its own answer, and runs on a GPU if there is one.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source ${sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(example-${name} ${source})
  target_compile_options(example-${name} PRIVATE ${GRIDJIT_WARNINGS})
  target_link_libraries(example-${name} PRIVATE gridjit::gridjit)

  set(cache GRIDJIT_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache)
  add_test(NAME example-${name} COMMAND example-${name})
  set_tests_properties(example-${name} PROPERTIES ENVIRONMENT ${cache})
  add_stand_in_test(example-${name}-stand-in example-${name})
endforeach()

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI REQUIRED COMPONENTS CXX)
add_executable(mpi-blocks mpi/blocks.cpp)
target_compile_options(mpi-blocks PRIVATE ${GRIDJIT_WARNINGS})
target_link_libraries(mpi-blocks PRIVATE gridjit::gridjit MPI::MPI_CXX)
# Open MPI is told to stay on this machine, and to accept root and fewer cores than ranks.
set(two_ranks ${CMAKE_COMMAND} -E env OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
    OMPI_MCA_rmaps_base_oversubscribe=1 OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_oob_tcp_if_include=lo
    ${MPIEXEC_EXECUTABLE} -n 2 $<TARGET_FILE:mpi-blocks>)
add_test(NAME example-mpi COMMAND ${two_ranks})
set_tests_properties(example-mpi PROPERTIES ENVIRONMENT ${cache})
add_stand_in_test(example-mpi-stand-in ${two_ranks})
set_tests_properties(example-mpi example-mpi-stand-in PROPERTIES
                     PASS_REGULAR_EXPRESSION "2 ranks: .*, and 0 values differ")
