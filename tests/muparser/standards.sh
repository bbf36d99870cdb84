#!/bin/bash
# muparser.hpp compiles as C++17, and as C++14 gives one error that says why.
# Usage: standards.sh COMPILER [MUPARSER'S FLAGS]. It tries clang++ and nvcc too, if they are there.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
flags=("-I$here/../../include" "${@:2}")

check() {
  "$@" -std=c++17 "${flags[@]}" "$here/in_cpp17.cpp"
  local report
  if report=$(LC_ALL=C "$@" -std=c++14 "${flags[@]}" "$here/in_cpp17.cpp" 2>&1); then return 1; fi
  echo "$report" >&2
  [[ $(grep -c 'error:' <<<"$report") == 1 && $report == *'needs C++17'* ]]
}

check "$1" -fsyntax-only -pedantic-errors
if command -v clang++; then
  check clang++ -fsyntax-only -pedantic-errors
else
  echo "skipped: muparser.hpp with clang++, which is not installed"
fi
if command -v nvcc; then
  check nvcc -x cu -c -o /dev/null
else
  echo "skipped: muparser.hpp with nvcc, which is not installed"
fi
