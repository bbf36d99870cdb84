#!/bin/bash
# Cross-builds for AArch64 and tests that build under qemu. Usage: aarch64.sh [bits | suite]...
# `bits` compares it with the x86-64 build, and `suite` runs the suite. The default is both.
set -euo pipefail
source "$(dirname "$(readlink -f "$0")")/../scripts/common.sh"

folder=$root/build-aarch64
sysroot=$folder/sysroot
nvidia=$folder/wheels/nvidia/cu13

# apt keeps its state in a folder of its own, so the machine's packages stay as they are.
unpack_sysroot() {
  local state=$folder/apt wanted=(libpython3-dev catch2 nlohmann-json3-dev) package link
  for package in "${build_packages[@]}" "${test_packages[@]}"; do
    [[ $package == python3-dev || $package == libopenmpi-dev || $package != *-dev ]] || wanted+=("$package")
  done
  [[ ${wanted[*]} != "$(cat "$sysroot/packages" 2>/dev/null)" ]] || return 0
  echo "Unpacking Debian's arm64 packages into $sysroot" >&2
  rm -rf "$sysroot" "$state"
  mkdir -p "$sysroot" "$state"/{lists,cache/archives}/partial
  touch "$state/status"
  local apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Debug::NoLocking=1
    -o "Dir::State::Lists=$state/lists" -o "Dir::State::status=$state/status" -o "Dir::Cache=$state/cache")
  "${apt[@]}" update
  "${apt[@]}" install --yes --download-only --no-install-recommends "${wanted[@]}"
  for package in "$state"/cache/archives/*.deb; do
    dpkg -x "$package" "$sysroot"
  done
  rm -r "$state"
  # Absolute paths would lead out of it.
  find "$sysroot" -type l -lname '/*' | while read -r link; do
    ln -sfnr "$sysroot$(readlink "$link")" "$link"
  done
  sed -i -E "s|([\";])(/usr/lib/aarch64-linux-gnu/)|\1$sysroot\2|g" \
    "$sysroot"/usr/lib/llvm-*/lib/cmake/llvm/LLVMExports.cmake
  echo "${wanted[*]}" >"$sysroot/packages"
}

cross_build() {
  [[ -f $folder/build.ninja ]] || env -u CONDA_PREFIX cmake -S "$root" -B "$folder" -G Ninja \
    --toolchain "$root/cmake/aarch64.cmake" -DCMAKE_SYSROOT="$sysroot" -DGRIDJIT_BUILD_TESTS=ON \
    -DCMAKE_COMPILE_WARNING_AS_ERROR=ON -DGRIDJIT_CUDA_INCLUDE_DIR="$nvidia/include" \
    -DGRIDJIT_KERNEL_COMPILER="$(command -v aarch64-linux-gnu-g++)"
  cmake --build "$folder" --parallel "$(nproc)" --target "$@"
}

compare_bits() {
  build_with_tests
  build develop gridjit-bits
  cross_build gridjit-bits
  export GRIDJIT_TEST_BITS=$folder/bits
  local pair
  for pair in avx2:neon interpreter:interpreter; do
    rm -rf "$GRIDJIT_TEST_BITS"
    "$root/build-develop/bin/gridjit-bits" --backend "${pair%:*}"
    # Pages have 64 kB on Grace.
    qemu-aarch64 -p 65536 "$folder/bin/gridjit-bits" --backend "${pair#*:}"
  done
}

run_suite() {
  cross_build gridjit-tests
  export GRIDJIT_NVRTC=$nvidia/lib/libnvrtc.so.13
  echo "skipped: the tests tagged [capped] on AArch64, since qemu ignores limits on memory"
  qemu-aarch64 "$folder/bin/gridjit-tests" --backend neon '~[once]' '~[capped]'
  qemu-aarch64 "$folder/bin/gridjit-tests" '[once]' '~[capped]'
}

install_packages cmake ninja-build pkg-config locales python3-pip g++-aarch64-linux-gnu qemu-user
unpack_sysroot
[[ -d $nvidia ]] || python3 -m pip install --quiet --target "$folder/wheels" --only-binary :all: \
  --platform manylinux2014_aarch64 'nvidia-cuda-nvrtc==13.0.*' 'nvidia-cuda-runtime==13.0.*'
# The core of Graviton 2. On qemu's default one, glibc would use SVE, which is slow to emulate.
export QEMU_CPU=neoverse-n1 QEMU_LD_PREFIX=$sysroot
(($# > 0)) || set -- bits suite
for part in "$@"; do
  case $part in
    bits) (compare_bits) ;;
    suite) GRIDJIT_TEST_EMULATOR=qemu-aarch64 run_suite ;;
    *)
      echo "Usage: aarch64.sh [bits | suite]..." >&2
      exit 2
      ;;
  esac
done
