#!/bin/bash
# Installs the Debian packages that building the library, or `pip install`, needs.
# In the conda environment of environment.yml it has nothing to do.
set -euo pipefail
source "$(dirname "$(readlink -f "$0")")/common.sh"

install_packages "${build_packages[@]}" python3-dev python3-venv
