# What the library needs. CUDA is not among it: the driver and NVRTC are opened at run time.
find_package(LLVM 19.1 CONFIG HINTS /usr/lib/llvm-19)
if(NOT LLVM_FOUND)
  message(FATAL_ERROR "gridjit needs LLVM 19 and some smaller libraries. On Debian, install them with\n"
                      "  apt-get install llvm-19-dev libtbb-dev libfmt-dev libcli11-dev "
                      "libxxhash-dev libutf8proc-dev libzstd-dev zlib1g-dev libedit-dev libpng-dev "
                      "libcairo2-dev libcsv-dev libzip-dev pkg-config python3-dev")
endif()
llvm_map_components_to_libnames(GRIDJIT_LLVM_LIBRARIES orcjit nativecodegen)

find_package(Threads REQUIRED)
find_package(TBB REQUIRED)
find_package(fmt REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(UTF8PROC REQUIRED IMPORTED_TARGET libutf8proc)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
