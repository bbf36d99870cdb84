# Debian's muparser lets a program replace its functions.
add_executable(muparser-altered altered.cpp)
target_compile_options(muparser-altered PRIVATE -O0)
target_link_libraries(muparser-altered PRIVATE gridjit::gridjit PkgConfig::MUPARSER)
add_test(NAME muparser-altered COMMAND muparser-altered)

# Files of C++17 and of C++20 that hold the same parser.
add_library(muparser-in-cpp17 OBJECT in_cpp17.cpp)
set_target_properties(muparser-in-cpp17 PROPERTIES CXX_STANDARD 17)
target_include_directories(muparser-in-cpp17 PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(muparser-in-cpp17 PRIVATE PkgConfig::MUPARSER)
add_executable(muparser-mixed mixed.cpp)
target_link_libraries(muparser-mixed PRIVATE muparser-in-cpp17 gridjit::gridjit PkgConfig::MUPARSER)
add_test(NAME muparser-mixed COMMAND muparser-mixed)
add_test(NAME muparser-standards
         COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/standards.sh ${CMAKE_CXX_COMPILER} ${MUPARSER_CFLAGS})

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

add_executable(muparser-tests ../suite/muparser.cpp ../suite/muparser_declared.cpp
                              ../suite/muparser_sharing.cpp restored.cpp)
target_link_libraries(muparser-tests PRIVATE test-support newer-muparser)
add_test(NAME muparser-2.3.5 COMMAND muparser-tests MuParser*)
