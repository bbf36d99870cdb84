# What building and testing gridjit needs on any Linux. docs/install.md tells how to use it.
name: gridjit
channels: [conda-forge]
dependencies:
  - gcc 14.*
  - gxx 14.*
  - c-compiler
  - cxx-compiler
  - sysroot_linux-64 2.28.*
  - cmake >=3.25
  - ninja
  - pkg-config
  - git
  - python 3.12.*
  - pip
  # The library
  - llvmdev >=19,<23
  - fmt 9.*
  - libutf8proc
  - tbb-devel
  - xxhash
  - zlib
  - zstd
  # The program. cairo's pkg-config file needs the last three.
  - cairo
  - cli11
  - libedit
  - libiconv
  - libpng
  - libzip
  - expat
  - freetype
  - xorg-xorgproto
  # The tests and the examples
  - catch2 2.*
  - fortran-compiler
  - libboost-devel
  - mpfr
  - muparser
  - nlohmann_json
  - openmpi
  - poppler
