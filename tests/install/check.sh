#!/bin/bash
# Installs the build in $1, moves it, and uses it through find_package and pkg-config.
set -euo pipefail
here=$(dirname "$(readlink -f "$0")")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export GRIDJIT_CACHE_DIR=$work/cache

cmake --install "$1" --prefix "$work/first"
mv "$work/first" "$work/prefix"
[[ $("$work/prefix/bin/gridjit" eval '-a^2' a=3) == -9 ]]
[[ -z $(find "$work/prefix" -name 'libcuda*') ]]

cp "$here"/{CMakeLists.txt,standard.cpp} "$work"
cp "$here"/../../examples/{scripting.cpp,c/wave.c,muparser/profile.cpp,fortran/stencil.f90} "$work"
cd "$work"
for language in C CXX Fortran; do
  cmake -S . -B "only_${language,,}" -G Ninja -DCMAKE_PREFIX_PATH="$work/prefix" -DLANGUAGES=$language
  cmake --build "only_${language,,}"
done
for program in only_c/in_c{,_with_all} only_cxx/{in_cpp,keeps_c,keeps_muparser} only_fortran/in_fortran; do
  "$program"
done
[[ $(find only_fortran -name gridjit.f90.o | wc -l) == 1 ]]

library=$(find "$work/prefix" -name libgridjit.so)
export PKG_CONFIG_PATH=${library%/*}/pkgconfig LD_LIBRARY_PATH=${library%/*}
read -ra flags < <(pkg-config --cflags --libs gridjit)
"${CC:-cc}" -std=c99 -pedantic-errors wave.c "${flags[@]}" -lm -o plain
./plain
"${FC:-gfortran}" "$(pkg-config --variable=fortran_source gridjit)" stencil.f90 "${flags[@]}" -o plain
./plain
read -ra flags < <(pkg-config --cflags --libs gridjit muparser)
"${CXX:-c++}" -std=c++20 profile.cpp "${flags[@]}" -o plain
./plain

# The SONAME, the header and find_package agree on which versions are one interface.
header=$work/prefix/include/gridjit/gridjit.h
version=$(sed -n 's/^#define GRIDJIT_VERSION_M[AI][JN]OR //p' "$header" | paste -sd .)
readelf -d "$library" | grep -F "soname: [libgridjit.so.$version]"
cmake -S . -B only_c -DWANTED="$version"
if cmake -S . -B only_c -DWANTED=0.1 2>"$work/refusal"; then exit 1; fi
grep -q 'compatible' "$work/refusal"

# A host may bring its own LLVM, so the library exports nothing but its interface.
nm -DC --defined-only "$library" >"$work/symbols"
grep -q 'gridjit::Engine::eval' "$work/symbols"
if grep -v -e 'gridjit::' -e ' T gridjit_' "$work/symbols"; then exit 1; fi
# It has each function that the C header declares, and no other.
diff <(grep -oP '\bgridjit_\w+(?=\()' "$header" | sort -u) \
  <(grep -oP ' T \Kgridjit_\w+$' "$work/symbols" | sort)
