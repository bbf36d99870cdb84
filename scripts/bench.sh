#!/bin/bash
# Installs what is missing, builds, and runs the benchmark with these arguments.
set -euo pipefail
source "$(dirname "$(readlink -f "$0")")/common.sh"

build_with_tests
provide_python all
PATH=$root/build-develop/bin:$PATH PYTHONPATH=$root/build-develop/package:$root exec python -m bench "$@"
