#!/bin/bash
# Derives the constants of the maths library with Sollya: all of them, or those of the named scripts.
# Usage: coefficients.sh [core ...]
set -euo pipefail
source "$(dirname "$(readlink -f "$0")")/common.sh"

install_packages sollya
scripts=$root/scripts/coefficients
names=("$@")
((${#names[@]} > 0)) || mapfile -t names < <(basename -s .sollya "$scripts"/*.sollya | grep -vx common)
for name in "${names[@]}"; do
  derived=$(cat "$scripts/common.sollya" "$scripts/$name.sollya" <(echo 'quit;') | sollya --warnonstderr)
  printf '# Written by scripts/coefficients/%s.sollya. Polynomials start at their lowest power.\n%s\n' \
    "$name" "$derived" >"$root/engine/maths/coefficients/$name.gj"
done
