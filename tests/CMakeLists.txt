find_package(Catch2 2 REQUIRED)
find_package(nlohmann_json REQUIRED)
pkg_check_modules(MPFR REQUIRED IMPORTED_TARGET mpfr)

add_compile_options(${GRIDJIT_WARNINGS})
add_subdirectory(stand_in)

configure_file(cases/formulas.jsonl ${PROJECT_BINARY_DIR}/share/formulas.jsonl COPYONLY)
configure_file(cases/functions.jsonl ${PROJECT_BINARY_DIR}/share/functions.jsonl COPYONLY)
configure_file(cases/faults.jsonl ${PROJECT_BINARY_DIR}/share/faults.jsonl COPYONLY)
# A locale with a decimal comma. It is built here, since a machine that gets the bundle may lack its source.
set(locale ${PROJECT_BINARY_DIR}/share/locales/de)
add_custom_command(OUTPUT ${locale}/LC_NUMERIC COMMAND ${CMAKE_COMMAND} -E make_directory ${locale}
                   COMMAND localedef -i de_DE -f UTF-8 ${locale})

file(GLOB sources CONFIGURE_DEPENDS support/*.cpp)
add_library(test-support OBJECT ${sources})
# Catch's macros take most of the time to optimise, and gain nothing from it.
target_compile_options(test-support PUBLIC -O0)
set_source_files_properties(support/main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_include_directories(test-support PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(test-support PUBLIC gridjit::gridjit Catch2::Catch2 cuda-headers fmt::fmt
                      nlohmann_json::nlohmann_json PkgConfig::MPFR TBB::tbb ${CMAKE_DL_LIBS})

file(GLOB sources CONFIGURE_DEPENDS suite/*.cpp)
add_executable(gridjit-tests ${sources} ${locale}/LC_NUMERIC)
set_target_properties(test-support gridjit-tests PROPERTIES UNITY_BUILD_BATCH_SIZE 9)
target_link_libraries(gridjit-tests PRIVATE test-support PkgConfig::MUPARSER)
add_dependencies(gridjit-tests stand-in gridjit-console)

# aarch64.sh and llvm.sh run it in two builds.
add_executable(gridjit-bits EXCLUDE_FROM_ALL bits/table.cpp)
target_link_libraries(gridjit-bits PRIVATE test-support)

set(cpu_targets avx512 avx2 sse2)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  set(cpu_targets neon)
endif()
foreach(backend interpreter ${cpu_targets})
  add_test(NAME suite-${backend} COMMAND gridjit-tests --backend ${backend})
  set_tests_properties(suite-${backend} PROPERTIES SKIP_RETURN_CODE 77 LABELS suite)
endforeach()
# Compiling takes most of their time, so the second has the kernels of the first.
set(kernels ${CMAKE_CURRENT_BINARY_DIR}/kernels)
add_test(NAME suite-cuda COMMAND gridjit-tests --backend cuda --kernels ${kernels})
add_test(NAME suite-cuda-shuffled COMMAND gridjit-tests --backend cuda --kernels ${kernels})
set_tests_properties(suite-cuda PROPERTIES LABELS suite COST 1000 ENVIRONMENT GRIDJIT_GPU_POOL_BYTES=0)
set_tests_properties(suite-cuda-shuffled PROPERTIES LABELS suite COST 1000 DEPENDS suite-cuda ENVIRONMENT STAND_IN_SEED=1)
add_test(NAME suite-once COMMAND gridjit-tests [once])

add_executable(at-exit at_exit.cpp)
target_link_libraries(at-exit PRIVATE gridjit::gridjit)
add_test(NAME at-exit COMMAND at-exit)

add_test(NAME install COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/install/check.sh ${PROJECT_BINARY_DIR})
add_test(NAME subdirectory COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/install/subdirectory.sh ${PROJECT_BINARY_DIR}/subdirectory)
set_tests_properties(install subdirectory PROPERTIES ENVIRONMENT CXX=${CMAKE_CXX_COMPILER})
set_tests_properties(subdirectory PROPERTIES LABELS slow)

if(GRIDJIT_BUILD_PYTHON)
  find_package(Python REQUIRED COMPONENTS Interpreter)
  set(python_settings PYTHONPATH=${PROJECT_BINARY_DIR}/package:${PROJECT_SOURCE_DIR})
  set(console_settings GRIDJIT_PROGRAM=$<TARGET_FILE:gridjit-console>)
  set(python_on_cuda --examples 25)
  set(cache GRIDJIT_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache)
  foreach(name python console)
    set(with ${CMAKE_COMMAND} -E env ${${name}_settings})
    set(pytest -m pytest -p no:cacheprovider -rfEs ${CMAKE_CURRENT_SOURCE_DIR}/${name})
    add_test(NAME ${name} COMMAND ${with} ${cache} ${Python_EXECUTABLE} ${pytest})
    add_stand_in_test(${name}-stand-in ${with} ${Python_EXECUTABLE} ${pytest} --device cuda ${${name}_on_cuda})
    set_tests_properties(${name} ${name}-stand-in PROPERTIES COST 900)
    # These take the Python on the path, which scripts/slow-tests.sh gives PyTorch, JAX and VTK.
    add_test(NAME ${name}-frameworks COMMAND ${with} ${cache} python ${pytest} --slow -m slow)
    add_stand_in_test(${name}-frameworks-stand-in ${with} python ${pytest} --slow -m slow --device cuda)
    set_tests_properties(${name}-frameworks ${name}-frameworks-stand-in PROPERTIES LABELS "slow;frameworks")
  endforeach()
  if(CMAKE_GENERATOR STREQUAL Ninja AND CMAKE_EXPORT_COMPILE_COMMANDS)
    add_test(NAME mutants COMMAND ${Python_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/mutants.py ${PROJECT_BINARY_DIR})
    set_tests_properties(mutants PROPERTIES LABELS slow)
  endif()
endif()

add_subdirectory(muparser)
add_subdirectory(fuzz)
if(NOT CMAKE_CROSSCOMPILING)
  add_subdirectory(fortran)
  add_subdirectory(nvcc)
endif()
