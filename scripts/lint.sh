#!/bin/bash
# Runs clang-format, clang-tidy, shellcheck and ruff on all code, and mypy on Python outside the tests.
set -euo pipefail
source "$(dirname "$(readlink -f "$0")")/common.sh"

install_packages "${build_packages[@]}" "${test_packages[@]}" \
  clang-19 clang-format-19 clang-tidy-19 libomp-19-dev shellcheck
provide_cuda
provide_python quick
cd "$root"
folders=(include frontend engine runtime capi console python bench examples tests)
find "${folders[@]}" \( -name '*.[ch]pp' -o -name '*.[ch]' -o \( -name '*.cu' ! -name prelude.cu \) \) -print0 | xargs -0 clang-format-19 --dry-run --Werror
find scripts tests .ci \( -name '*.sh' -o -path .ci/run \) -print0 |
  xargs -0 shellcheck --external-sources --source-path=SCRIPTDIR
ruff check --quiet
ruff format --check --quiet
mypy --no-error-summary
cmake --preset lint >/dev/null
cmake --build build-lint --target gridjit-maths-text >/dev/null
# The last sed drops the counts of what was suppressed in system headers.
sed -n 's/^ *"file": "\(.*\)".*/\1/p' build-lint/compile_commands.json | grep -v -e nanobind -e '\.f90$' |
  xargs -d '\n' -n 1 -P "$(nproc)" clang-tidy-19 -p build-lint --quiet 2>&1 |
  sed '/^[0-9]* warnings\? generated\.$/d'
echo "The linters found nothing."
