# The tools and libraries of scripts/wheel.sh.
channels: [conda-forge]
dependencies:
  - gxx_linux-64 14.*
  - sysroot_linux-64 2.28.*
  - cmake
  - ninja
  - patchelf
  - pkg-config
  - llvmdev 19.*
  # This is the last build that manylinux_2_28's libstdc++ can load. Later ones need CXXABI_1.3.13.
  - tbb-devel 2021.5.0 h924138e_1
  - fmt 9.*
  - cairo
  - cli11
  - expat
  - font-ttf-dejavu-sans-mono
  - freetype
  - libedit
  - libiconv
  - libpng
  - libutf8proc
  - libzip
  # Later builds look for terminfo/78/xterm, where Linux systems have terminfo/x/xterm.
  - ncurses 6.5 he02047a_1
  - xorg-xorgproto  # For cairo's pkg-config file
  - xxhash
  - zlib
  - zstd
