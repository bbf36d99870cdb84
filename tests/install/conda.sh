#!/bin/bash
# Builds the conda package. rattler-build then installs it in new environments, for the recipe's tests.
# Arguments, such as --variant 'llvm=19.*', go to rattler-build.
set -euo pipefail
source "$(dirname "$(readlink -f "$0")")/../../scripts/common.sh"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
unset PYTHONPATH VIRTUAL_ENV

create_conda_environment "$scratch/tools" rattler-build
micromamba run --prefix "$scratch/tools" rattler-build build --recipe "$root/packaging/recipe.yaml" \
  --channel conda-forge --output-dir "$scratch/output" --package-format conda:3 "$@"
echo "The conda package works."
