include(${PROJECT_SOURCE_DIR}/cmake/nvcc.cmake)
add_nvcc_program(nvcc-interface interface.cu --extended-lambda)
if(TARGET build-nvcc-interface)
  add_stand_in_test(nvcc-interface-stand-in ${PROJECT_SOURCE_DIR}/tests/on_cuda.sh
                    ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/nvcc-interface)
endif()
