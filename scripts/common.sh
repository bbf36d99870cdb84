# shellcheck shell=bash
# Sourced by the other scripts: it installs what a machine lacks, and builds.
# All of it reports on the standard error, which leaves the standard output to the program.

root=$(dirname "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")")

build_packages=(g++ cmake ninja-build pkg-config llvm-19-dev libtbb-dev libfmt-dev
  libcli11-dev libxxhash-dev libutf8proc-dev libzstd-dev zlib1g-dev libedit-dev libpng-dev
  libcairo2-dev libzip-dev fonts-dejavu-core)
test_packages=(catch2 libmpfr-dev libmuparser-dev nlohmann-json3-dev libboost-context-dev
  libopenmpi-dev openmpi-bin gfortran python3-dev python3-venv git locales poppler-utils)

fail() {
  echo "$1" >&2
  exit 1
}

# Makes the conda environment $1 of the packages that follow.
create_conda_environment() {
  command -v micromamba >/dev/null || fail "This needs micromamba, which is not on the PATH."
  echo "Installing conda packages into $1" >&2
  micromamba create --quiet --yes --override-channels --channel conda-forge --prefix "$@" >&2
}

# Makes the conda environment $1 from the file $2, unless it is made of that already.
provide_conda_environment() {
  ! cmp -s "$2" "$1/environment.yml" || return 0
  create_conda_environment "$1" --file "$2"
  cp "$2" "$1/environment.yml"
}

# Whether the active conda environment is one to build in, as that of environment.yml is.
# Many shells start in `base`, which is not.
builds_in_conda() {
  [[ -n ${CONDA_PREFIX:-} && -d $CONDA_PREFIX/lib/cmake/llvm ]]
}

# Checkouts share Python's environments, so they lie outside them all.
venvs=${GRIDJIT_VENV:-${XDG_CACHE_HOME:-$HOME/.cache}/gridjit-develop}
configure_options=()
if builds_in_conda; then
  # What is built here needs conda's libstdc++, which only conda's Python is sure to load.
  venvs=${GRIDJIT_VENV:-$CONDA_PREFIX/share/gridjit-develop}
  # The sources are kept free of the warnings of Debian's compilers alone.
  configure_options=(-DCMAKE_COMPILE_WARNING_AS_ERROR=OFF)
fi

install_packages() {
  ! builds_in_conda || return 0
  if ! command -v apt-get >/dev/null; then
    echo "This is not Debian, so nothing is installed. Activate the conda environment of" \
      "$root/environment.yml, or install the likes of: $*" >&2
    return
  fi
  local missing=() as_root=() package
  for package in "$@"; do
    # pkg-config and others may be installed under a name with an architecture.
    if [[ $(dpkg-query -W -f '${db:Status-Status} ' "$package" 2>/dev/null) != installed* ]]; then
      missing+=("$package")
    fi
  done
  ((${#missing[@]} > 0)) || return 0
  if ((EUID != 0)); then
    if ! command -v sudo >/dev/null; then
      echo "There is no sudo. As root, run: apt-get install ${missing[*]}" >&2
      return 1
    fi
    as_root=(sudo)
  fi
  echo "Installing Debian packages: ${missing[*]}" >&2
  "${as_root[@]}" apt-get update -qq >&2
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

# The tests need NVRTC and CUDA's headers. Without a toolkit, NVIDIA's wheels have both.
provide_cuda() {
  local toolkit
  for toolkit in "${CUDA_HOME:-}" "${CUDA_PATH:-}" /usr/local/cuda /opt/cuda; do
    if [[ -n $toolkit && -f $toolkit/include/nvrtc.h && -f $toolkit/include/cuda.h ]]; then
      export CUDA_HOME=$toolkit
      return
    fi
  done
  export CUDA_HOME=$root/build-wheels/nvidia/cu13
  [[ ! -f $CUDA_HOME/include/nvrtc.h || ! -f $CUDA_HOME/include/cuda.h ]] || return 0
  install_packages python3-pip
  echo "There is no CUDA toolkit, so installing NVIDIA's wheels into $root/build-wheels" >&2
  python3 -m pip install --quiet --upgrade --target "$root/build-wheels" \
    'nvidia-cuda-nvrtc==13.0.*' 'nvidia-cuda-runtime==13.0.*' >&2
}

# Debian's muparser is 2.3.3. The tests also take 2.3.5, which can restore bytecode, where there is micromamba.
provide_newer_muparser() {
  [[ ! -f $root/build-muparser/lib/libmuparser.so ]] && command -v micromamba >/dev/null || return 0
  echo "Installing muparser 2.3.5 into $root/build-muparser" >&2
  micromamba create --quiet --yes --prefix "$root/build-muparser" --override-channels \
    --channel conda-forge muparser=2.3.5 >&2 || echo "That failed, so its tests will be skipped" >&2
}

# A machine that has a GPU may lack NVRTC. The program $1 says which wheel suits its driver.
provide_nvrtc() {
  local folder=$root/build-wheels/for-driver info library
  [[ -z ${GRIDJIT_NVRTC:-} ]] || return 0
  if [[ ! -d $folder ]]; then
    info=$("$1" info) || return 0
    if [[ $info =~ \(pip\ install\ \'?(nvidia-cuda-nvrtc[-=.*[:alnum:]]*) ]]; then
      local wheel=${BASH_REMATCH[1]}
      echo "The GPU has no NVRTC, so installing $wheel into $folder" >&2
      # The CPU still works without it.
      install_packages python3-pip || return 0
      python3 -m pip install --quiet --target "$folder" "$wheel" >&2 || return 0
    elif [[ $info == *cuda:0* ]]; then
      mkdir -p "$folder"  # To ask again would start the driver at each run.
    fi
  fi
  for library in "$folder"/nvidia/cu*/lib/libnvrtc.so.1?; do
    [[ ! -f $library ]] || export GRIDJIT_NVRTC=$library
  done
}

# Enters the environment $1: `quick`, or `all`, which has PyTorch, JAX and VTK too.
provide_python() {
  local requirements=$root/scripts/requirements-$1.txt wanted
  local venv=$venvs/$1
  wanted=$(cat "$root/scripts/requirements-quick.txt" "$requirements")
  if [[ $wanted != "$(cat "$venv/requirements.txt" 2>/dev/null)" ]]; then
    echo "Installing Python packages into $venv" >&2
    [[ -x $venv/bin/pip ]] || python3 -m venv "$venv" >&2
    "$venv/bin/python" -m pip install --quiet --disable-pip-version-check --no-compile \
      --requirement "$requirements" >&2
    echo "$wanted" >"$venv/requirements.txt"
  fi
  export VIRTUAL_ENV=$venv PATH=$venv/bin:$PATH
}

# Adds requirements-$2.txt to the environment $1, which it makes if need be and does not enter.
provide_packages() {
  local requirements=$root/scripts/requirements-$2.txt
  local venv=$venvs/$1
  ! cmp -s "$requirements" "$venv/requirements-$2.txt" || return 0
  echo "Installing Python packages into $venv" >&2
  [[ -x $venv/bin/pip ]] || python3 -m venv "$venv" >&2 || return
  "$venv/bin/python" -m pip install --quiet --disable-pip-version-check --no-compile \
    --requirement "$requirements" >&2 || return
  cp "$requirements" "$venv"
}

# Builds the preset $1 into build-$1: all of it, or the targets that follow.
# It says nothing when there is nothing to do.
build() {
  local folder=$root/build-$1
  [[ -f $folder/build.ninja ]] || cmake -S "$root" --preset "$1" "${configure_options[@]}" >&2
  # Ninja's default of two jobs more than cores can exhaust a small machine's memory.
  cmake --build "$folder" --parallel "$(nproc)" ${2:+--target} "${@:2}" |
    sed -u -e '/Re-checking globbed directories/d' -e '/^ninja: no work to do/d' >&2
}

build_with_tests() {
  install_packages "${build_packages[@]}" "${test_packages[@]}"
  provide_cuda
  provide_newer_muparser
  provide_python quick
  build develop
}

# Runs ctest with these arguments. It then repeats what the tests that passed said they had skipped.
run_ctest() {
  local status=0
  ctest --test-dir "$root/build-develop" --output-on-failure --no-tests=error --parallel "$(nproc)" "$@" || status=$?
  sed -n -e '/^\(back end\|skipped\|noticed\):/p' -e 's/^SKIPPED /skipped: /p' \
    "$root/build-develop/Testing/Temporary/LastTest.log" | sort -u
  return "$status"
}
