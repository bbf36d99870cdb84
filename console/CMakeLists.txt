find_package(CLI11 REQUIRED)
find_package(PNG REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(CAIRO REQUIRED IMPORTED_TARGET cairo)
pkg_check_modules(EDIT REQUIRED IMPORTED_TARGET libedit)
pkg_check_modules(UTF8PROC REQUIRED IMPORTED_TARGET libutf8proc)
pkg_check_modules(ZIP REQUIRED IMPORTED_TARGET libzip)
find_library(CSV_LIBRARY csv REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(gridjit-console ${sources})
# These loop over elements, as those of files/ do.
set_source_files_properties(field.cpp slabs.cpp summary.cpp PROPERTIES UNITY_GROUP files)
gridjit_join_by_folder(gridjit-console console interactive)
set_target_properties(gridjit-console PROPERTIES OUTPUT_NAME gridjit)
target_compile_options(gridjit-console PRIVATE ${GRIDJIT_WARNINGS})
target_include_directories(gridjit-console PRIVATE ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR})
target_link_libraries(gridjit-console PRIVATE gridjit::gridjit CLI11::CLI11 fmt::fmt PNG::PNG ZLIB::ZLIB
                      PkgConfig::CAIRO PkgConfig::EDIT PkgConfig::UTF8PROC PkgConfig::ZIP ${CSV_LIBRARY})
