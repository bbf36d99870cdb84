# A conda package of the library, its headers, the program and the Python package.
# rattler-build build --recipe packaging/recipe.yaml --output-dir build-conda
context:
  version: "0.2.0"  # The tests compare it with the library's.

package:
  name: gridjit
  version: ${{ version }}

source:
  path: ..

build:
  script:
    # With fmt compiled in, the package does not hold an environment to one version of it.
    - export CXXFLAGS="$CXXFLAGS -DFMT_HEADER_ONLY"
    - cmake -S . -B build -G Ninja $CMAKE_ARGS -DGRIDJIT_REQUIRE_NOTICES=ON
    - cmake --build build --parallel "$CPU_COUNT"
    - cmake --install build --strip
    # The module alone, against the library just installed.
    - $PYTHON -m pip install --no-deps --no-build-isolation -Ccmake.source-dir=python -Ccmake.define.GRIDJIT_REQUIRE_NOTICES=ON .
    # pip has put a launcher in the program's place.
    - rm "$PREFIX/bin/gridjit"
    - cmake --install build --strip

requirements:
  build:
    - ${{ compiler('c') }}
    - ${{ compiler('cxx') }}
    - ${{ stdlib('c') }}
    - cmake >=3.25
    - ninja
    - pkg-config
  host:
    - python
    - pip
    - nanobind >=2.10
    - scikit-build-core >=0.11
    - llvmdev ${{ llvm }}
    - cairo
    - cli11
    - fmt
    - libedit
    - libiconv
    - libpng
    - libutf8proc
    - libzip
    - tbb-devel
    - xxhash
    - zlib
    - zstd
    # For cairo's pkg-config file
    - expat
    - freetype
    - xorg-xorgproto
  run:
    - python
    - numpy >=1.24
    - font-ttf-dejavu-sans-mono  # It holds DejaVu Sans, the font of figures.
  ignore_run_exports:
    from_package: [cli11, expat, fmt, freetype, llvmdev, xorg-xorgproto, xxhash]

tests:
  - package_contents:
      bin: [gridjit]
      lib: [gridjit]
      include: [gridjit/gridjit.h, gridjit/gridjit.hpp]
      files:
        - lib/cmake/gridjit/gridjit-config.cmake
        - lib/pkgconfig/gridjit.pc
        - share/doc/gridjit/notices/llvmdev/**
  - script:
      - test "$(python -c 'import gridjit; print(gridjit.__version__)')" = ${{ version }}
      - python tests/install/use_package.py
    files:
      source: [tests/install/use_package.py]
  - script:
      - cp examples/scripting.cpp examples/c/wave.c tests/install
      - cmake -S tests/install -B host -G Ninja -DCMAKE_PREFIX_PATH="$PREFIX" "-DLANGUAGES=C;CXX"
      - cmake --build host --target in_c in_cpp
      - host/in_c
      - host/in_cpp
    requirements:
      run: ["${{ compiler('c') }}", "${{ compiler('cxx') }}", "${{ stdlib('c') }}", cmake, ninja]
    files:
      source: [tests/install/CMakeLists.txt, tests/install/standard.cpp, examples/scripting.cpp, examples/c/wave.c]

about:
  summary: A JIT expression engine for N-dimensional grids, on CPUs and CUDA GPUs
