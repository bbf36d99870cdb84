find_package(Catch2 2 REQUIRED)
find_package(nlohmann_json REQUIRED)
pkg_check_modules(MPFR REQUIRED IMPORTED_TARGET mpfr)

add_compile_options(${GRIDJIT_WARNINGS})
add_subdirectory(stand_in)

configure_file(cases/formulas.jsonl ${PROJECT_BINARY_DIR}/share/formulas.jsonl COPYONLY)

file(GLOB sources CONFIGURE_DEPENDS support/*.cpp suite/*.cpp)
add_executable(gridjit-tests ${sources})
# Catch's macros take most of the time to optimise, and gain nothing from it.
target_compile_options(gridjit-tests PRIVATE -O0)
set_source_files_properties(support/main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_include_directories(gridjit-tests PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(gridjit-tests PRIVATE gridjit::gridjit Catch2::Catch2 cuda-headers fmt::fmt
                      nlohmann_json::nlohmann_json PkgConfig::MPFR PkgConfig::MUPARSER TBB::tbb ${CMAKE_DL_LIBS})
add_dependencies(gridjit-tests stand-in gridjit-console)

foreach(backend cuda interpreter avx512 avx2 sse2)
  add_test(NAME suite-${backend} COMMAND gridjit-tests --backend ${backend})
  set_tests_properties(suite-${backend} PROPERTIES SKIP_RETURN_CODE 77 LABELS suite)
endforeach()
set_tests_properties(suite-cuda PROPERTIES COST 1000)
add_test(NAME suite-once COMMAND gridjit-tests [once])

add_test(NAME install COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/install/check.sh ${PROJECT_BINARY_DIR})
add_test(NAME subdirectory COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/install/subdirectory.sh ${PROJECT_BINARY_DIR}/subdirectory)
set_tests_properties(install subdirectory PROPERTIES ENVIRONMENT CXX=${CMAKE_CXX_COMPILER})

if(GRIDJIT_BUILD_PYTHON)
  find_package(Python REQUIRED COMPONENTS Interpreter)
  set(with_package ${CMAKE_COMMAND} -E env PYTHONPATH=${PROJECT_BINARY_DIR}/package)
  set(pytest ${Python_EXECUTABLE} -m pytest -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR}/python)
  add_test(NAME python COMMAND ${with_package} GRIDJIT_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache ${pytest})
  add_stand_in_test(python-stand-in ${with_package} ${pytest} --device cuda --examples 25)
  set(with_program ${CMAKE_COMMAND} -E env GRIDJIT_PROGRAM=$<TARGET_FILE:gridjit-console>)
  set(pytest ${Python_EXECUTABLE} -m pytest -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR}/console)
  add_test(NAME console COMMAND ${with_program} GRIDJIT_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache ${pytest})
  add_stand_in_test(console-stand-in ${with_program} ${pytest} --device cuda)
  if(CMAKE_GENERATOR STREQUAL Ninja)
    add_test(NAME mutants COMMAND ${Python_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/mutants.py ${PROJECT_BINARY_DIR})
  endif()
  add_test(NAME wheel COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/install/wheel.sh ${Python_EXECUTABLE} ${PROJECT_BINARY_DIR})
  set_tests_properties(python python-stand-in wheel PROPERTIES COST 900)
endif()

add_subdirectory(fuzz)
