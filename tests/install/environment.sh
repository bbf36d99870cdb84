#!/bin/bash
# Makes the conda environment of environment.yml, installs the last commit there by its git URL, and uses it.
# Arguments, such as llvmdev=19, narrow the environment's packages.
set -euo pipefail
here=$(dirname "$(readlink -f "$0")")
source "$here/../../scripts/common.sh"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
unset PYTHONPATH VIRTUAL_ENV
export CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}
prefix=$scratch/environment

create_conda_environment "$prefix" --file "$root/environment.yml" "$@"
micromamba run --prefix "$prefix" python -m pip install --quiet "git+file://localhost$root" \
  -Ccmake.define.GRIDJIT_REQUIRE_NOTICES=ON
# It needs no active environment to find its libraries, and takes none but glibc from the machine.
"$prefix/bin/python" "$here/use_package.py"
if ldd "$prefix"/lib/python3.12/site-packages/gridjit/bin/gridjit | grep -F '=>' |
  grep -v -e "=> $prefix/" -e 'lib\(c\|m\|dl\|rt\|pthread\)\.so'; then exit 1; fi

# The environment also has all that scripts/test.sh looks for.
provide_cuda
micromamba run --prefix "$prefix" cmake -S "$root" --preset develop -B develop -DGRIDJIT_BUILD_PYTHON=OFF >/dev/null
# LLVM's package looks for libxml2, which gridjit does not use.
if grep -E '^[A-Za-z].*:(FILE)?PATH=/usr/(lib|include|share)' develop/CMakeCache.txt | grep -v -e ^LIBXML2 -e ^CMAKE_INSTALL_; then exit 1; fi
echo "The git URL works in the conda environment."
