#!/bin/bash
# Runs a command with CUDA as its default device, and fails unless it loaded a kernel there.
set -euo pipefail
GRIDJIT_DUMP_DIR=$(mktemp -d)
trap 'rm -rf "$GRIDJIT_DUMP_DIR"' EXIT
export GRIDJIT_DUMP_DIR GRIDJIT_DEVICE=cuda
"$@"
if ! compgen -G "$GRIDJIT_DUMP_DIR/*.cu" >/dev/null; then
  echo "It never ran on CUDA." >&2
  exit 1
fi
