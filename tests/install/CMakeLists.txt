# A user's project, built against an installed gridjit or with a checkout inside it.
cmake_minimum_required(VERSION 3.22)
project(user LANGUAGES C)
if(CHECKOUT)
  add_subdirectory(${CHECKOUT} gridjit)
else()
  find_package(gridjit ${WANTED} REQUIRED)
endif()

add_executable(in_c wave.c)
target_link_libraries(in_c PRIVATE gridjit::gridjit m)

if(NOT ONLY_C)
  enable_language(CXX)
  add_executable(in_cpp scripting.cpp)
  target_link_libraries(in_cpp PRIVATE gridjit::gridjit)
endif()
