find_package(CLI11 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(gridjit-console ${sources})
set_target_properties(gridjit-console PROPERTIES OUTPUT_NAME gridjit)
target_compile_options(gridjit-console PRIVATE ${GRIDJIT_WARNINGS})
target_link_libraries(gridjit-console PRIVATE gridjit::gridjit CLI11::CLI11 fmt::fmt)
