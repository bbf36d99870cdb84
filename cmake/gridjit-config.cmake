# What find_package(gridjit) reads.
include("${CMAKE_CURRENT_LIST_DIR}/gridjit-targets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/gridjit-fortran.cmake")
get_target_property(_gridjit_includes gridjit::c INTERFACE_INCLUDE_DIRECTORIES)
gridjit_add_fortran_target("${_gridjit_includes}/gridjit/gridjit.f90")
unset(_gridjit_includes)
