#!/bin/bash
# Builds the manylinux wheel, and uses it in a new environment while its tools are out of reach.
set -euo pipefail
here=$(dirname "$(readlink -f "$0")")
source "$here/../../scripts/common.sh"
export GRIDJIT_WHEEL_BUILD=${GRIDJIT_WHEEL_BUILD:-$root/build-manylinux}
tools=$GRIDJIT_WHEEL_BUILD/tools

wheel=$("$root/scripts/wheel.sh" 3.12)
scratch=$(mktemp -d)
rm -rf "$tools.away"
mv "$tools" "$tools.away"
trap 'mv "$tools.away" "$tools"; rm -rf "$scratch"' EXIT
cd "$scratch"
unset PYTHONPATH VIRTUAL_ENV CONDA_PREFIX CUDA_HOME CUDA_PATH GRIDJIT_NVRTC
export GRIDJIT_CACHE_DIR=$scratch/cache

"$GRIDJIT_WHEEL_BUILD/python3.12/bin/python" -m venv venv
venv/bin/python -m pip install --quiet --no-compile "$wheel"
venv/bin/python "$here/use_package.py"
venv/bin/python -m pip install --quiet --no-compile "${wheel}[cuda]" numba
venv/bin/python "$here/use_wheel.py"

# The oldest runtimes that the tag promises: glibc 2.28, and those of GCC 8.
create_conda_environment "$scratch/old" sysroot_linux-64=2.28 libstdcxx-ng=8.5 libgcc-ng=8.5 zlib=1.2.11
glibc=$scratch/old/x86_64-conda-linux-gnu/sysroot/lib64
sum=$("$glibc/ld-linux-x86-64.so.2" --inhibit-cache --library-path "$glibc:$scratch/old/lib" \
  "$scratch"/venv/lib/python3.12/site-packages/gridjit/bin/gridjit eval 'sum(x)' x=1..1000000:1000000)
[[ $sum == 500000500000 ]]
echo "The wheel works."
