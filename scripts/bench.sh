#!/bin/bash
# Installs what is missing, builds, and runs the benchmark with these arguments.
set -euo pipefail
source "$(dirname "$(readlink -f "$0")")/common.sh"

build_with_tests
provide_python all
# The benchmark reports a peer that is missing as skipped, so it can run without these.
provide_packages all peers || echo "Some peers could not be installed" >&2
provide_packages devito devito || echo "Devito could not be installed" >&2
PATH=$root/build-develop/bin:$PATH PYTHONPATH=$root/build-develop/package:$root exec python -m bench "$@"
