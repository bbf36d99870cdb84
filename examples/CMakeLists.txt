# Each example checks its own answer, and runs on a GPU if $GRIDJIT_DEVICE is cuda.
set(cache GRIDJIT_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache)
set(on_cuda ${PROJECT_SOURCE_DIR}/tests/on_cuda.sh)
function(add_example name source)
  add_executable(example-${name} ${source})
  target_compile_options(example-${name} PRIVATE ${GRIDJIT_WARNINGS})
  target_link_libraries(example-${name} PRIVATE gridjit::gridjit ${ARGN})
endfunction()
function(add_example_test name)
  add_test(NAME example-${name} COMMAND example-${name})
  set_tests_properties(example-${name} PROPERTIES ENVIRONMENT ${cache})
endfunction()

file(GLOB sources CONFIGURE_DEPENDS *.cpp muparser/*.cpp)
foreach(source ${sources})
  get_filename_component(name ${source} NAME_WE)
  add_example(${name} ${source})
  add_example_test(${name})
  add_stand_in_test(example-${name}-stand-in ${on_cuda} $<TARGET_FILE:example-${name}>)
endforeach()
add_stand_in_test(example-coordinates-finds-the-gpu
                  ${CMAKE_COMMAND} -E env --unset=GRIDJIT_DEVICE $<TARGET_FILE:example-coordinates>)
set_tests_properties(example-coordinates-finds-the-gpu PROPERTIES PASS_REGULAR_EXPRESSION " on cuda:0")
target_link_libraries(example-profile PRIVATE PkgConfig::MUPARSER)

add_example(c c/wave.c m)
add_example_test(c)

enable_language(Fortran)
gridjit_add_fortran_target(${GRIDJIT_FORTRAN_SOURCE})
add_example(fortran fortran/stencil.f90 gridjit::fortran)
set_target_properties(example-fortran PROPERTIES COMPILE_OPTIONS "-std=f2018;-Wall;-Wextra")
add_example_test(fortran)

# These link CUDA as a host would. The stand-in only lends them the driver's name and symbols, and
# stays off their search path.
find_library(GRIDJIT_NVRTC_LIBRARY NAMES nvrtc libnvrtc.so.13 libnvrtc.so.12 REQUIRED
             HINTS ${GRIDJIT_CUDA_INCLUDE_DIR}/.. PATH_SUFFIXES lib64 lib)
foreach(name own_stream particles)
  add_example(cuda-${name} cuda/${name}.cpp cuda-headers ${GRIDJIT_NVRTC_LIBRARY} $<TARGET_FILE:stand-in>)
  add_dependencies(example-cuda-${name} stand-in)
  add_stand_in_test(example-cuda-${name}-stand-in ${on_cuda} $<TARGET_FILE:example-cuda-${name}>)
endforeach()
get_filename_component(nvrtc_folder ${GRIDJIT_NVRTC_LIBRARY} DIRECTORY)
set_property(TEST example-cuda-particles-stand-in APPEND PROPERTY
             ENVIRONMENT_MODIFICATION LD_LIBRARY_PATH=path_list_append:${nvrtc_folder})

# The stand-in cannot run nvcc's machine code, so this one runs only on a real GPU. tests/nvcc/ runs the host's side.
include(${PROJECT_SOURCE_DIR}/cmake/nvcc.cmake)
add_nvcc_program(example-nvcc cuda/beside.cu)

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
add_stand_in_test(example-mpi-stand-in ${on_cuda} ${two_ranks})
set_tests_properties(example-mpi example-mpi-stand-in PROPERTIES
                     PASS_REGULAR_EXPRESSION "2 ranks: .*, and 0 values differ" FAIL_REGULAR_EXPRESSION "never ran")
