#!/bin/bash
# Installs what is missing, builds the gridjit program and runs it with these arguments.
set -euo pipefail
source "$(dirname "$(readlink -f "$0")")/common.sh"

install_packages "${build_packages[@]}"
build release
provide_nvrtc "$root/build-release/bin/gridjit"
exec "$root/build-release/bin/gridjit" "$@"
