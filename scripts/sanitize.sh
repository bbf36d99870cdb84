#!/bin/bash
# The checks that are too slow for every change. Usage: sanitize.sh [suite] [threads] [fuzz].
# All run by default. $GRIDJIT_FUZZ_SECONDS is the time for each fuzzer.
set -euo pipefail
source "$(dirname "$(readlink -f "$0")")/common.sh"

install_packages "${build_packages[@]}" "${test_packages[@]}" clang-19 libclang-rt-19-dev llvm-19
provide_cuda
provide_python quick
parts=" ${*:-suite threads fuzz} "
# LLVM's headers poison memory that its library, which has no sanitizer, then uses.
export ASAN_OPTIONS=allow_user_poisoning=0:allocator_may_return_null=1:protect_shadow_gap=0
export UBSAN_OPTIONS=print_stacktrace=1
export LSAN_OPTIONS=suppressions=$root/tests/leaks.supp:print_suppressions=0
export TSAN_OPTIONS=suppressions=$root/tests/races.supp:ignore_noninstrumented_modules=1:halt_on_error=1

if [[ $parts == *" suite "* ]]; then
  build sanitize gridjit-tests
  # The sanitizers need more address space and stack than the tests that cap those allow.
  "$root/build-sanitize/bin/gridjit-tests" '~[capped]'
  for backend in interpreter cuda; do
    "$root/build-sanitize/bin/gridjit-tests" --backend "$backend" '~[capped] ~[once]'
  done
fi
if [[ $parts == *" threads "* ]]; then
  build threads gridjit-tests
  "$root/build-threads/bin/gridjit-tests" '[threads]'
fi
if [[ $parts == *" fuzz "* ]]; then
  build sanitize fuzz-formula fuzz-data gridjit-console
  inputs=$root/build-sanitize/fuzz
  python "$root/tests/fuzz/seeds.py" "$inputs" "$root/build-sanitize/bin/gridjit"
  for name in formula data; do
    "$root/build-sanitize/bin/fuzz-$name" "$inputs/$name" -dict="$inputs/$name.dict" -max_len=400 -timeout=120 \
      -rss_limit_mb=4096 -max_total_time="${GRIDJIT_FUZZ_SECONDS:-900}" -artifact_prefix="$inputs/$name-"
  done
fi
