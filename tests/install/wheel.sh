#!/bin/bash
# Builds a wheel with the Python $1, in the build folder $2, and uses it in a new environment.
set -euo pipefail
here=$(dirname "$(readlink -f "$0")")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
unset PYTHONPATH VIRTUAL_ENV CUDA_HOME CUDA_PATH GRIDJIT_NVRTC
export GRIDJIT_CACHE_DIR=$scratch/cache CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}

"$1" -m venv venv
venv/bin/python -m pip wheel --quiet --no-deps --config-settings build-dir="$2/wheel" "$here/../.."
venv/bin/python -m pip install --quiet "$(echo gridjit-*.whl)[cuda]"
venv/bin/python "$here/use_wheel.py"
