enable_language(Fortran)
# The warnings of C++ mean other things here, and the checks compare reals exactly.
set_directory_properties(PROPERTIES COMPILE_OPTIONS "-std=f2018;-Wall;-Wextra;-Wno-compare-reals")

# What the compiler assumes about a call depends on how much it optimises, and on how much it sees.
set(O0 -O0 -fcheck=bounds,pointer)
set(O2 -O2)
set(lto -O3 -flto -flto-partition=one -Wno-maybe-uninitialized)
foreach(level O0 O2 lto)
  add_executable(fortran-${level} ${GRIDJIT_FORTRAN_SOURCE} support.f90 array_checks.f90 many_checks.f90
                                  object_checks.f90 main.f90)
  set_target_properties(fortran-${level} PROPERTIES Fortran_MODULE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${level})
  target_compile_options(fortran-${level} PRIVATE ${${level}})
  target_link_options(fortran-${level} PRIVATE ${${level}})
  target_link_libraries(fortran-${level} PRIVATE gridjit::c)
  add_test(NAME fortran-${level} COMMAND fortran-${level} cpu)
  set_tests_properties(fortran-${level} PROPERTIES ENVIRONMENT GRIDJIT_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache)
  add_stand_in_test(fortran-${level}-stand-in ${PROJECT_SOURCE_DIR}/tests/on_cuda.sh $<TARGET_FILE:fortran-${level}> cuda)
endforeach()

add_test(NAME fortran-stops COMMAND sh -c "! \"$0\" stop 2>stop.txt && grep 'ERROR STOP gridjit: .*sine' stop.txt"
                                    $<TARGET_FILE:fortran-O2>)
add_test(NAME fortran-agrees COMMAND python3 ${CMAKE_CURRENT_SOURCE_DIR}/agreement.py ${CMAKE_C_COMPILER}
                                     ${CMAKE_Fortran_COMPILER})
