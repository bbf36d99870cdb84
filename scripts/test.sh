#!/bin/bash
# Installs what is missing, builds everything and runs the tests. Arguments go to ctest.
set -euo pipefail
source "$(dirname "$(readlink -f "$0")")/common.sh"

build_with_tests
status=0
ctest --test-dir "$root/build-develop" --output-on-failure --parallel "$(nproc)" "$@" || status=$?
grep -h -e '^back end:' -e '^skipped:' "$root/build-develop/Testing/Temporary/LastTest.log" |
  sort -u || true
exit "$status"
