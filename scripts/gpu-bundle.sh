#!/bin/bash
# Packs the tests, the examples, the Python package and the GPU benchmark into gpu-bundle/, for a
# machine that has a GPU and the CUDA toolkit but none of gridjit's other dependencies.
# There, run `gpu-bundle/run.sh` with `check`, `speed`, `arrays` and `steps`.
set -euo pipefail
source "$(dirname "$(readlink -f "$0")")/common.sh"

build_with_tests
install_packages patchelf
built=$root/build-develop
bundle=$root/gpu-bundle
most_megabytes=55

rm -rf "$bundle"
mkdir -p "$bundle"/{bin,lib,stand-in}
cp "$built"/bin/{gridjit,gridjit-tests,gridjit-warm-call,example-*} "$bundle/bin"
rm "$bundle"/bin/example-{c,fortran}  # They use no GPU.
cp "$built/stand-in/libcuda.so.1" "$bundle/stand-in"
cp -r "$built/share" "$bundle"
# The Python module is built on that machine, for its Python, against the headers and the library.
cmake --install "$built" --prefix "$bundle" >/dev/null
git -C "$root" ls-files -z --cached --others --exclude-standard python tests/{python,released,on_cuda.sh} bench |
  (cd "$root" && xargs -0 cp --parents --target-directory "$bundle")
cp "$root/scripts/gpu-bundle-run.sh" "$bundle/run.sh"
cp "$root/scripts/shows-failure.sh" "$bundle"
git -C "$root" describe --always --dirty >"$bundle/commit" || echo unknown >"$bundle/commit"

# The C and C++ runtimes stay behind: the driver needs that machine's own.
ldd "$built"/bin/{gridjit,gridjit-tests} "$built/stand-in/libcuda.so.1" |
  awk '$2 == "=>" && $1 !~ /^lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+)\.so/ { print $3 }' | sort -u |
  while read -r library; do cp --no-clobber "$library" "$bundle/lib" || true; done
for file in "$bundle"/{bin,stand-in}/* "$bundle"/lib/*.so*; do
  [[ ! -L $file ]] || continue
  strip "$file"
  # shellcheck disable=SC2016  # The loader expands it.
  patchelf --set-rpath '$ORIGIN/../lib' "$file"
done
# They are most of it, and run.sh unpacks them.
tar -czf "$bundle/lib.tar.gz" -C "$bundle" --remove-files lib

megabytes=$(($(du -sb "$bundle" | cut -f1) / 1000000))
if ((megabytes >= most_megabytes)); then
  echo "The bundle has $megabytes MB, and must stay under $most_megabytes." >&2
  exit 1
fi
echo "Packed $megabytes MB into $bundle"
