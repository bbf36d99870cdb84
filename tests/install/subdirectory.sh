#!/bin/bash
# Builds a project that has the checkout as a subdirectory, with its objects in the folder $1.
set -euo pipefail
here=$(dirname "$(readlink -f "$0")")
export GRIDJIT_CACHE_DIR=$1/cache

mkdir -p "$1/source"
cp --preserve=timestamps "$here"/{CMakeLists.txt,standard.cpp} \
  "$here"/../../examples/{scripting.cpp,c/wave.c,fortran/stencil.f90} "$1/source"
cmake -S "$1/source" -B "$1/build" -G Ninja -DCHECKOUT="$here/../.."
cmake --build "$1/build" --parallel "$(nproc)"
for program in in_c in_cpp keeps_c keeps_muparser in_fortran; do
  "$1/build/$program"
done
# A project with no C++ of its own can have the checkout too.
for language in C Fortran; do
  cmake -S "$1/source" -B "$1/only_$language" -G Ninja -DCHECKOUT="$here/../.." -DLANGUAGES=$language
done
# The project's own settings are left alone.
grep -x 'CMAKE_BUILD_TYPE:STRING=' "$1/build/CMakeCache.txt"
