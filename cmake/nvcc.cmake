# Builds a .cu file with nvcc, and runs it as a test of the same name. Without nvcc, the test is skipped.
find_program(GRIDJIT_NVCC nvcc HINTS ${GRIDJIT_CUDA_INCLUDE_DIR}/../bin)

function(add_nvcc_program name source)
  # A sanitizer's runtime comes from clang, which is not nvcc's host compiler.
  if(NOT GRIDJIT_NVCC OR GRIDJIT_SANITIZERS)
    add_test(NAME ${name} COMMAND sh -c "echo 'skipped: ${name}, which needs nvcc and no sanitizer'; exit 77")
  else()
    # Enabling CUDA as a language would give nvcc the flags of the C++ compiler, and take seconds to configure.
    set(program ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${name})
    set(depfile ${CMAKE_CURRENT_BINARY_DIR}/${name}.d)
    add_custom_command(OUTPUT ${program} DEPENDS ${source} DEPFILE ${depfile} VERBATIM
      COMMAND ${GRIDJIT_NVCC} -std=c++20 --Werror all-warnings -Xcompiler -Wall,-Wextra,-Wshadow,-Werror ${ARGN}
              -MD -MF ${depfile} -I${PROJECT_SOURCE_DIR}/include ${CMAKE_CURRENT_SOURCE_DIR}/${source} -o ${program}
              -L$<TARGET_FILE_DIR:gridjit> -lgridjit -Xlinker -rpath,$<TARGET_FILE_DIR:gridjit>)
    add_custom_target(build-${name} ALL DEPENDS ${program})
    add_dependencies(build-${name} gridjit)
    add_test(NAME ${name} COMMAND ${program})
  endif()
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77
                                          ENVIRONMENT GRIDJIT_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache)
endfunction()
