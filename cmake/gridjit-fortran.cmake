# Makes gridjit::fortran, if Fortran is enabled here. A .mod file serves only the compiler that wrote
# it, so the host's project compiles the module, once for all its targets.
function(gridjit_add_fortran_target source)
  if(NOT CMAKE_Fortran_COMPILER_LOADED OR TARGET gridjit::fortran)
    return()
  endif()
  set(modules "${CMAKE_CURRENT_BINARY_DIR}/gridjit-modules")
  add_library(gridjit-fortran STATIC EXCLUDE_FROM_ALL "${source}")
  add_library(gridjit::fortran ALIAS gridjit-fortran)
  set_target_properties(gridjit-fortran PROPERTIES Fortran_MODULE_DIRECTORY "${modules}" Fortran_FORMAT FREE
                                                   POSITION_INDEPENDENT_CODE ON)
  target_include_directories(gridjit-fortran PUBLIC "$<BUILD_INTERFACE:${modules}>")
  target_link_libraries(gridjit-fortran PUBLIC gridjit::c)
  if(CMAKE_Fortran_COMPILER_ID STREQUAL "LLVMFlang" AND CMAKE_Fortran_COMPILER_VERSION VERSION_LESS 20)
    target_compile_options(gridjit-fortran PRIVATE "SHELL:-mmlir -allow-assumed-rank")
  endif()
endfunction()
