#!/bin/bash
# Installs the checkout with pip into a new environment, on the libraries of scripts/prepare.sh, and uses it.
set -euo pipefail
here=$(dirname "$(readlink -f "$0")")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
unset PYTHONPATH VIRTUAL_ENV
export CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}

"$here/../../scripts/prepare.sh"
python3 -m venv venv
venv/bin/python -m pip install --quiet --no-compile "$here/../.."
venv/bin/python "$here/use_package.py"
echo "pip install works."
