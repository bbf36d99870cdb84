add_compile_options(${GRIDJIT_WARNINGS})
add_subdirectory(stand_in)
