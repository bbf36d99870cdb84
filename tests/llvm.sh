#!/bin/bash
# Builds the library against conda-forge's LLVM, by default the newest that gridjit takes. The tests of
# build-develop/ then run on it, and its bits must be those of that build. Usage: llvm.sh [MAJOR]
set -euo pipefail
source "$(dirname "$(readlink -f "$0")")/../scripts/common.sh"

version=${1:-$(sed -n 's/^set(newest_llvm \(.*\))$/\1/p' "$root/cmake/dependencies.cmake")}
folder=$root/build-llvm$version
programs=$root/build-develop/bin

if ! command -v micromamba >/dev/null; then
  echo "skipped: LLVM $version, which needs micromamba"
  exit
fi
build_with_tests
build develop gridjit-bits
[[ $("$programs/gridjit" info) != *"LLVM $version."* ]] ||
  fail "build-develop has LLVM $version too, so there is nothing to compare. Name another version."
[[ -d $folder/conda/lib/cmake/llvm ]] || micromamba create --quiet --yes --prefix "$folder/conda" \
  --override-channels --channel conda-forge "llvmdev=$version"
[[ -f $folder/build.ninja ]] ||
  CONDA_PREFIX=$folder/conda cmake -S "$root" -B "$folder" -G Ninja -DGRIDJIT_BUILD_PROGRAM=OFF
cmake --build "$folder" --parallel "$(nproc)"

with_that_llvm() { LD_LIBRARY_PATH=$folder/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} "$@"; }

if [[ $(with_that_llvm "$programs/gridjit" info) != *"LLVM $version."* ]]; then
  echo "The programs do not load the library that has LLVM $version" >&2
  exit 1
fi
export GRIDJIT_TEST_BITS=$folder/bits
for target in avx512 avx2 sse2 neon; do
  rm -rf "$GRIDJIT_TEST_BITS"
  # 77 says that this CPU lacks the target.
  "$programs/gridjit-bits" --backend "$target" || { (($? == 77)) && continue; } || exit 1
  with_that_llvm "$programs/gridjit-bits" --backend "$target"
  with_that_llvm "$programs/gridjit-tests" --backend "$target"
done
with_that_llvm "$programs/gridjit-tests" '[once]'
