#!/bin/bash
# Runs the Julia example, with conda-forge's Julia unless one is on the path. Usage: julia.sh LIBRARY_FOLDER
set -euo pipefail
here=$(dirname "$(readlink -f "$0")")
library=$(readlink -f "$1")

if ! command -v julia >/dev/null; then
  prefix=${GRIDJIT_VENV:-${XDG_CACHE_HOME:-$HOME/.cache}/gridjit-develop}/julia
  if [[ ! -x $prefix/bin/julia ]]; then
    if ! command -v micromamba >/dev/null; then
      echo "skipped: julia, which needs Julia or micromamba"
      exit
    fi
    micromamba create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge julia >&2
  fi
  PATH=$prefix/bin:$PATH
fi

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
GRIDJIT_CACHE_DIR=$work/cache JULIA_DEPOT_PATH=$work/depot: LD_LIBRARY_PATH=$library \
  julia --startup-file=no --threads=2 "$here/julia.jl"
