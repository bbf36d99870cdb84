#!/bin/bash
# Installs what is missing, builds everything and runs the quick tests.
# Usage: test.sh [--all] [arguments of ctest]. --all then runs the slow tests too.
set -euo pipefail
source "$(dirname "$(readlink -f "$0")")/common.sh"

runs_all=false
if [[ ${1:-} == --all ]]; then
  runs_all=true
  shift
fi
build_with_tests
status=0
run_ctest --label-exclude slow "$@" || status=$?
if $runs_all; then
  "$root/scripts/slow-tests.sh" || status=$?
else
  echo "skipped: the slow tests, which scripts/test.sh --all runs"
fi
exit "$status"
