#!/bin/bash
# Builds a project that has the checkout as a subdirectory, with its objects in the folder $1.
set -euo pipefail
here=$(dirname "$(readlink -f "$0")")
export GRIDJIT_CACHE_DIR=$1/cache

mkdir -p "$1/source"
cp --preserve=timestamps "$here/CMakeLists.txt" "$here"/../../examples/{scripting.cpp,c/wave.c} "$1/source"
cmake -S "$1/source" -B "$1/build" -G Ninja -DCHECKOUT="$here/../.."
cmake --build "$1/build" --parallel "$(nproc)"
"$1/build/in_cpp"
"$1/build/in_c"
# The project's own settings are left alone.
grep -x 'CMAKE_BUILD_TYPE:STRING=' "$1/build/CMakeCache.txt"
