#!/bin/bash
# Builds a manylinux_2_28 wheel into dist/, with conda-forge's compilers. It needs micromamba.
# Usage: wheel.sh [PYTHON_VERSION]. The tools and the build are kept in $GRIDJIT_WHEEL_BUILD or build-manylinux/.
set -euo pipefail
source "$(dirname "$(readlink -f "$0")")/common.sh"

version=${1:-3.12}
platform=manylinux_2_28_x86_64
most_bytes=25000000
work=$(readlink -m "${GRIDJIT_WHEEL_BUILD:-$root/build-manylinux}")
tools=$work/tools
runtime=$work/runtime
python=$work/python$version/bin/python
[[ $version =~ ^3\.[0-9]+$ ]] || fail "Usage: wheel.sh [PYTHON_VERSION], such as 3.12"
[[ $(uname -m) == x86_64 ]] || fail "This script builds only on x86-64. Use: pip install $root"

provide_conda_environment "$tools" "$root/packaging/wheel-environment.yml"
# It is apart from the tools, whose ncurses is too old for it.
[[ -x $python ]] || create_conda_environment "$work/python$version" "python=$version" pip
[[ -f $runtime/lib/libstdc++.so.6 ]] || create_conda_environment "$runtime" libstdcxx-ng=8.5 libgcc-ng=8.5
"$python" -m pip install --quiet --root-user-action ignore --requirement "$root/scripts/requirements-wheel.txt"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# The caller's flags, such as -march=native, must not reach the wheel.
in_tools() {
  env -u CFLAGS -u CPPFLAGS -u CXXFLAGS -u LDFLAGS -u CMAKE_ARGS -u LD_LIBRARY_PATH \
    micromamba run --prefix "$tools" "$@"
}

# - manylinux_2_28 has GCC 8's libstdc++. Each binary links that first, takes what it lacks (such as
#   std::filesystem) from the compiler's static one, and hides it. So the process has one C++ runtime.
#   With a whole one in each binary, an exception's empty string is freed by one that does not own it.
# - The shared cairo needs libX11, which auditwheel leaves out and servers lack. The static one does not.
# - In oneTBB 2021.5, a task group that is given its context is a preview.
static=("$tools"/lib/lib{cairo,fontconfig,expat}.a)
link="-static-libstdc++ -Wl,--exclude-libs,ALL"
in_tools "$python" -m pip wheel --no-deps --no-build-isolation --wheel-dir "$scratch/built" "$root" \
  -Cbuild-dir="$work/build$version" \
  -Ccmake.define.GRIDJIT_REQUIRE_NOTICES=ON \
  -Ccmake.define.GRIDJIT_CAIRO_LIBRARIES="$(printf '%s;' "${static[@]}")freetype;pixman-1;png;z;pthread" \
  -Ccmake.define.CMAKE_CXX_FLAGS_RELEASE="-DNDEBUG -fdata-sections -DTBB_PREVIEW_TASK_GROUP_EXTENSIONS" \
  -Ccmake.define.CMAKE_CXX_STANDARD_LIBRARIES="$runtime/lib/libstdc++.so.6" \
  -Ccmake.define.CMAKE_{EXE,SHARED,MODULE}_LINKER_FLAGS_RELEASE="$link" >&2

PATH=$tools/bin:$PATH LD_LIBRARY_PATH=$tools/lib \
  "$python" -m auditwheel repair --plat $platform --only-plat --strip \
  --wheel-dir "$scratch/repaired" "$scratch"/built/*.whl
"$python" -m wheel unpack --dest "$scratch/unpacked" "$scratch"/repaired/*.whl >&2
package=$(echo "$scratch"/unpacked/*/gridjit)

font=$tools/fonts/DejaVuSans.ttf
mkdir "$package/fonts"
cp "$font" "$root/packaging/fonts.conf" "$package/fonts"
carried=("${static[@]}" "$font")
for grafted in "$package".libs/*; do
  # auditwheel has put a hash into each name.
  name=$(basename "$grafted" | sed -E 's/-[0-9a-f]{8}\././')
  case $name in
    libfreetype.*) carried+=("$tools/include/freetype2/ft2build.h") ;; # Its notice is with its headers.
    *) carried+=("$tools/lib/$name") ;;
  esac
done
"$tools/bin/cmake" -DFILES="$(printf '%s;' "${carried[@]}")" -DFOLDER="$package/notices" -DREQUIRED=ON \
  -P "$root/cmake/copy_notices.cmake" >/dev/null
cp -r "$tools/share/licenses/libstdc++" "$package/notices"
"$python" -m wheel pack --dest-dir "$scratch" "$(dirname "$package")" >&2

wheel=$(echo "$scratch"/*.whl)
report=$("$python" -m auditwheel show "$wheel" | tr -s ' \n' ' ')
[[ $report =~ following\ platform\ tag:\ \"manylinux_2_([0-9]+)_ && ${BASH_REMATCH[1]} -le 28 && $wheel == *-$platform.whl ]] ||
  fail "The wheel is not fit for $platform. auditwheel says:$report"
bytes=$(stat --format %s "$wheel")
((bytes < most_bytes)) || fail "The wheel has $bytes bytes, and must stay under $most_bytes."
mkdir -p "$root/dist"
mv "$wheel" "$root/dist"
echo "The wheel has $bytes bytes." >&2
echo "$root/dist/$(basename "$wheel")"
