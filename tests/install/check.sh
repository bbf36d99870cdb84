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

cmake -S "$here" -B "$work/user" -G Ninja -DCMAKE_PREFIX_PATH="$work/prefix"
cmake --build "$work/user"
"$work/user/user"

library=$(find "$work/prefix" -name libgridjit.so)
read -ra flags < <(PKG_CONFIG_PATH=${library%/*}/pkgconfig pkg-config --cflags --libs gridjit)
"${CXX:-c++}" -std=c++20 "$here/../../examples/any_rank.cpp" "${flags[@]}" -o "$work/plain"
LD_LIBRARY_PATH=${library%/*} "$work/plain"

# A host may bring its own LLVM, so the library exports nothing but its interface.
nm -DC --defined-only "$library" >"$work/symbols"
grep -q 'gridjit::Engine::eval' "$work/symbols"
if grep -v 'gridjit::' "$work/symbols"; then exit 1; fi
