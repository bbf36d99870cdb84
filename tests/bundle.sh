#!/bin/bash
# Packs the GPU bundle, moves it, and checks that each of its commands stops in time with one archive.
set -euo pipefail
root=$(dirname "$(dirname "$(readlink -f "$0")")")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
"$root/scripts/gpu-bundle.sh"
cp -a "$root/gpu-bundle" "$scratch"
cd "$scratch"

export GRIDJIT_BUNDLE_SECONDS=100
for part in check speed arrays steps; do
  start=$SECONDS
  OUT=$scratch/$part gpu-bundle/run.sh "$part"
  ((SECONDS - start <= GRIDJIT_BUNDLE_SECONDS))
  [[ $(ls "$part") == "gridjit-$part.tar.gz" ]]
  tar -xzf "$part"/*
done
grep -E '^gaussian +passed' gridjit-check/table.txt
grep -E '^binding +passed' gridjit-speed/table.txt
grep -E '^array-rows +(passed|cut short)' gridjit-arrays/table.txt
grep -E '^step-rows +(passed|cut short)' gridjit-steps/table.txt
