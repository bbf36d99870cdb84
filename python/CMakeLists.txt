# The module gridjit._core. It also builds on its own, against an installed library.
cmake_minimum_required(VERSION 3.25)
if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  project(gridjit-python LANGUAGES CXX)
  find_package(gridjit REQUIRED)
endif()

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS binding/*.cpp)
nanobind_add_module(gridjit-python NB_STATIC NOMINSIZE NB_SUPPRESS_WARNINGS NB_DOMAIN gridjit ${sources})
target_link_libraries(gridjit-python PRIVATE gridjit::gridjit)
target_compile_options(gridjit-python PRIVATE ${GRIDJIT_WARNINGS})

# The build folder has the whole package, for the tests and benchmarks.
set(package ${CMAKE_BINARY_DIR}/package/gridjit)
set_target_properties(gridjit-python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})
file(GLOB_RECURSE modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/gridjit gridjit/*.py gridjit/*.pyi)
foreach(module ${modules})
  cmake_path(GET module PARENT_PATH folder)
  file(MAKE_DIRECTORY ${package}/${folder})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/gridjit/${module} ${package}/${module} SYMBOLIC)
endforeach()

if(SKBUILD)
  install(TARGETS gridjit-python LIBRARY DESTINATION gridjit)
  include(../cmake/notices.cmake)
  gridjit_install_nanobind_notices(gridjit/notices)
endif()
