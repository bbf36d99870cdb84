#!/bin/bash
# Runs clang-format, clang-tidy and shellcheck on all code. It needs scripts/test.sh's build.
set -euo pipefail
source "$(dirname "$(readlink -f "$0")")/common.sh"

install_packages clang-format-19 clang-tidy-19 libomp-19-dev shellcheck
cd "$root"
folders=(include frontend engine runtime console bench examples tests)
find "${folders[@]}" -name '*.[ch]pp' -print0 | xargs -0 clang-format-19 --dry-run --Werror
find scripts tests .ci \( -name '*.sh' -o -path .ci/run \) -print0 |
  xargs -0 shellcheck --external-sources --source-path=SCRIPTDIR
# The sed drops the counts of what was suppressed in system headers.
find "${folders[@]}" -name '*.cpp' -print0 |
  xargs -0 -n 1 -P "$(nproc)" clang-tidy-19 -p build-develop --quiet 2>&1 |
  sed '/^[0-9]* warnings\? generated\.$/d'
echo "The linters found nothing."
