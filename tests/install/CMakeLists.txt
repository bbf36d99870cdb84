# A user's project, built against an installed gridjit.
cmake_minimum_required(VERSION 3.16)
project(user LANGUAGES CXX)
find_package(gridjit REQUIRED)
add_executable(user ../../examples/any_rank.cpp)
target_link_libraries(user PRIVATE gridjit::gridjit)
