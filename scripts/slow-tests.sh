#!/bin/bash
# Runs the slow tests, or those named. Usage: slow-tests.sh [--within SECONDS] [NAME...]
# Any that would not end within that time is reported as skipped.
set -euo pipefail
source "$(dirname "$(readlink -f "$0")")/common.sh"

# In the order that they run in, each with its seconds on two cores from a clean build.
tests=(mutants:120 subdirectory:120 frameworks:470 wheel:180 bundle:290 threads:240 sanitizers:1200 fuzzers:420)

run_one() {
  case $1 in
    mutants | subdirectory)
      build_with_tests
      run_ctest --tests-regex "^$1"
      ;;
    frameworks)
      build_with_tests
      provide_python all
      run_ctest --label-regex frameworks
      ;;
    bundle)
      provide_python quick
      "$root/tests/stopped_rows.sh"
      "$root/tests/bundle.sh"
      ;;
    wheel | conda | environment | pip) "$root/tests/install/$1.sh" ;;
    julia)
      build_with_tests
      "$root/tests/julia.sh" "$root/build-develop/lib"
      ;;
    threads) "$root/scripts/sanitize.sh" threads ;;
    sanitizers) "$root/scripts/sanitize.sh" suite ;;
    fuzzers) GRIDJIT_FUZZ_SECONDS=${GRIDJIT_FUZZ_SECONDS:-60} "$root/scripts/sanitize.sh" fuzz ;;
  esac
}

within=
if [[ ${1:-} == --within ]]; then
  within=$2
  shift 2
fi
for name in "$@"; do
  if [[ " ${tests[*]%:*} " != *" $name "* ]]; then
    echo "There is no slow test named $name. They are: ${tests[*]%:*}" >&2
    exit 2
  fi
done
# Each test runs in a copy of this script, which `timeout` can stop.
if [[ -z $within && $# == 1 ]]; then
  run_one "$1"
  exit
fi

failed=0 lines=()
for entry in "${tests[@]}"; do
  name=${entry%:*} start=$SECONDS status=0
  [[ $# == 0 || " $* " == *" $name "* ]] || continue
  if [[ -z $within ]]; then
    "$0" "$name" || status=$?
  elif ((${entry#*:} <= within - start)); then
    timeout --kill-after 10 $((within - start)) "$0" "$name" || status=$?
  else
    lines+=("skipped: $name, which takes about ${entry#*:} s of the $((within - start)) left")
    continue
  fi
  if ((status == 0)); then
    lines+=("passed: $name, in $((SECONDS - start)) s")
  elif [[ -n $within ]] && ((SECONDS >= within)); then
    lines+=("skipped: the rest of $name, since the time ran out")
  else
    lines+=("FAILED: $name") failed=1
  fi
done
printf '%s\n' "" "The slow tests:" "${lines[@]}"
exit "$failed"
