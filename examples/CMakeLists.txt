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
