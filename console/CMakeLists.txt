find_package(CLI11 REQUIRED)
# conda has an iconv of its own, whose header hides that of glibc.
find_package(Iconv REQUIRED)
find_package(PNG REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(CAIRO REQUIRED IMPORTED_TARGET cairo)
pkg_check_modules(EDIT REQUIRED IMPORTED_TARGET libedit)
pkg_check_modules(UTF8PROC REQUIRED IMPORTED_TARGET libutf8proc)
pkg_check_modules(ZIP REQUIRED IMPORTED_TARGET libzip)
set(GRIDJIT_CAIRO_LIBRARIES PkgConfig::CAIRO CACHE STRING "What to link for cairo, such as its static libraries")

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(gridjit-console ${sources})
# These loop over elements, as those of files/ do.
set_source_files_properties(field.cpp slabs.cpp summary.cpp PROPERTIES UNITY_GROUP files)
gridjit_join_by_folder(gridjit-console console interactive)
set_target_properties(gridjit-console PROPERTIES OUTPUT_NAME gridjit)
target_compile_options(gridjit-console PRIVATE ${GRIDJIT_WARNINGS})
target_include_directories(gridjit-console PRIVATE ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR})
target_include_directories(gridjit-console SYSTEM PRIVATE ${CAIRO_INCLUDE_DIRS})
target_link_libraries(gridjit-console PRIVATE gridjit::gridjit CLI11::CLI11 fmt::fmt PNG::PNG ZLIB::ZLIB
                      ${GRIDJIT_CAIRO_LIBRARIES} PkgConfig::EDIT PkgConfig::UTF8PROC PkgConfig::ZIP ${Iconv_LIBRARIES})
