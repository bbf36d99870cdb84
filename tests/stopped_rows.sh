#!/bin/bash
# Checks that the GPU bundle tells a row that only ran out of time from one that had failed by then.
set -euo pipefail
root=$(dirname "$(dirname "$(readlink -f "$0")")")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

# Runs a command, whose log must be found $1: failed or clean.
expect() {
  local expected=$1 found=clean
  shift
  "$@" >log 2>&1 || true
  if "$root/scripts/shows-failure.sh" log; then found=failed; fi
  if [[ $found != "$expected" ]]; then
    printf '%s\n' "The log of '$*' was found $found:" "$(cat log)" >&2
    exit 1
  fi
}

cat >stopped.cpp <<'END'
#define CATCH_CONFIG_MAIN
#include <catch2/catch.hpp>
TEST_CASE("right") { CHECK(1 == 1); }
TEST_CASE("wrong") { CHECK(1 == 2); }
TEST_CASE("stopped") { raise(SIGTERM); }
END
c++ stopped.cpp -o stopped
expect clean ./stopped right,stopped
expect failed ./stopped wrong,stopped

cat >test_stopped.py <<'END'
import signal
def test_right(): assert 1 == 1
def test_wrong(): assert 1 == 2
def test_unprepared(missing_fixture): pass
def test_stopped(): signal.raise_signal(signal.SIGTERM)
END
expect clean python3 -u -m pytest -v test_stopped.py::test_{right,stopped}
expect failed python3 -u -m pytest -v test_stopped.py::test_{wrong,stopped}
expect failed python3 -u -m pytest -v test_stopped.py::test_{unprepared,stopped}

# compute-sanitizer needs a GPU, so these are the first lines of its reports.
expect clean echo "========= Error: process didn't terminate successfully"
expect failed echo '========= Invalid __global__ write of size 4 bytes'
expect failed echo '========= Error: Race reported between Write access at gridjit+0x10'
expect failed echo '========= Barrier error detected. Divergent thread(s) in warp'
