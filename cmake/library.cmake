# libgridjit.so, with LLVM linked in statically and hidden: hosts such as Numba bring their own.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS frontend/*.cpp engine/*.cpp runtime/*.cpp capi/*.cpp)
add_library(gridjit SHARED ${sources})
add_library(gridjit::gridjit ALIAS gridjit)
set_target_properties(gridjit PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
                                         INSTALL_RPATH "$ORIGIN")

# LLVM's headers are the slowest of all, so the files that see them are joined, and parse them once.
file(GLOB with_llvm engine/backends/cpu/emit_*.cpp engine/backends/cpu/inline_*.cpp runtime/llvm_compiler.cpp)
set_source_files_properties(${with_llvm} PROPERTIES UNITY_GROUP llvm)
gridjit_join_by_folder(gridjit llvm)
set_source_files_properties(engine/backends/cpu/copy.cpp engine/backends/cpu/folding.cpp engine/backends/cpu/reduction.cpp
                            PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)

target_compile_features(gridjit PUBLIC cxx_std_20)
target_compile_options(gridjit PRIVATE ${GRIDJIT_WARNINGS})
# gridjit.h defines it too, so the compiler objects if the two differ.
target_compile_definitions(gridjit PRIVATE GRIDJIT_VERSION="${PROJECT_VERSION}")
target_include_directories(gridjit
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>
  PRIVATE ${PROJECT_SOURCE_DIR})
target_include_directories(gridjit SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS} ${XXHASH_INCLUDE_DIR})

# Only generated code calls SLEEF, so the linker would drop it.
target_link_libraries(gridjit PRIVATE
  -Wl,--as-needed ${GRIDJIT_LLVM_LIBRARIES} TBB::tbb fmt::fmt PkgConfig::UTF8PROC Threads::Threads
  ${CMAKE_DL_LIBS} "-Wl,--push-state,--no-as-needed,${SLEEF_LINK_LIBRARIES},--pop-state")
# The build ID keys the disk cache. The library stays loaded, since TBB's workers outlive a dlclose.
target_link_options(gridjit PRIVATE
  LINKER:--build-id LINKER:--gc-sections LINKER:--exclude-libs,ALL LINKER:-z,nodelete
  LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map)
# A sanitizer's symbols come from the program.
if(NOT GRIDJIT_SANITIZERS)
  target_link_options(gridjit PRIVATE LINKER:-z,defs)
endif()
