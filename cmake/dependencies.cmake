# What the library needs. CUDA is not among it: the driver and NVRTC are opened at run time.

# LLVM's package matches no range of versions, so the places are tried in order: -DLLVM_DIR, the
# prefixes given to CMake, an active conda environment, and Debian's folders from the oldest.
set(oldest_llvm 19)
set(newest_llvm 22)
set(llvm_places $ENV{CONDA_PREFIX})
foreach(version RANGE ${oldest_llvm} ${newest_llvm})
  list(APPEND llvm_places /usr/lib/llvm-${version})
endforeach()
find_package(LLVM CONFIG QUIET HINTS ${llvm_places})
if(NOT LLVM_FOUND OR LLVM_VERSION_MAJOR LESS oldest_llvm OR LLVM_VERSION_MAJOR GREATER newest_llvm)
  set(found "none was found")
  if(LLVM_FOUND)
    set(found "${LLVM_DIR} has ${LLVM_PACKAGE_VERSION}")
  endif()
  # Or the next run would not look again.
  unset(LLVM_DIR CACHE)
  message(FATAL_ERROR "gridjit needs LLVM ${oldest_llvm} to ${newest_llvm}, but ${found}. "
                      "-DLLVM_DIR=PREFIX/lib/cmake/llvm chooses one, and conda-forge's package is llvmdev. "
                      "On Debian, install it and the smaller libraries with\n"
                      "  apt-get install llvm-19-dev libtbb-dev libfmt-dev libcli11-dev "
                      "libxxhash-dev libutf8proc-dev libzstd-dev zlib1g-dev libedit-dev libpng-dev "
                      "libcairo2-dev libzip-dev pkg-config python3-dev")
endif()
message(STATUS "Found LLVM ${LLVM_PACKAGE_VERSION}: ${LLVM_DIR}")
llvm_map_components_to_libnames(GRIDJIT_LLVM_LIBRARIES orcjit nativecodegen)
# conda-forge's LLVM was assembled by a newer binutils, whose pushes of addresses an older ld
# "relaxes" into calls of those addresses.
list(APPEND GRIDJIT_LLVM_LIBRARIES -Wl,--no-relax)

find_package(Threads REQUIRED)
find_package(TBB REQUIRED)
find_package(fmt REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(UTF8PROC REQUIRED IMPORTED_TARGET libutf8proc)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
