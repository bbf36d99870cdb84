# Debian's muparser lets a program replace its functions.
add_executable(muparser-altered altered.cpp)
target_compile_options(muparser-altered PRIVATE -O0)
target_link_libraries(muparser-altered PRIVATE gridjit::gridjit PkgConfig::MUPARSER)
add_test(NAME muparser-altered COMMAND muparser-altered)

# MuParser's tests once more, with the muparser 2.3.5 that scripts/common.sh installs.
set(prefix ${PROJECT_SOURCE_DIR}/build-muparser)
file(GLOB library CONFIGURE_DEPENDS ${prefix}/lib/libmuparser.so)
if(NOT library)
  add_test(NAME muparser-2.3.5 COMMAND ${CMAKE_COMMAND} -E echo "skipped: muparser 2.3.5, which needs micromamba")
  return()
endif()
add_library(newer-muparser SHARED IMPORTED)
set_target_properties(newer-muparser PROPERTIES IMPORTED_LOCATION ${library} INTERFACE_INCLUDE_DIRECTORIES ${prefix}/include)
# It brings a newer C++ runtime than the one that the compiler links.
target_link_options(newer-muparser INTERFACE LINKER:--allow-shlib-undefined)

add_executable(muparser-tests ../suite/muparser.cpp restored.cpp)
target_link_libraries(muparser-tests PRIVATE test-support newer-muparser)
add_test(NAME muparser-2.3.5 COMMAND muparser-tests MuParser*)
