#!/bin/bash
# The bundle's run.sh. Usage: run.sh check | speed | arrays | steps | sweep
# Each does its most telling rows first, prints each as it ends, and stops by itself within 8 minutes,
# or $GRIDJIT_BUNDLE_SECONDS. Its logs go into one archive in $OUT, or else in the current folder.
# shellcheck disable=SC2317  # Functions are run by their names.
set -uo pipefail
if [[ $# != 1 || ! $1 =~ ^(check|speed|arrays|steps|sweep)$ ]]; then
  echo "Usage: $0 check | speed | arrays | steps | sweep" >&2
  exit 2
fi
part=$1
bundle=$(dirname "$(readlink -f "$0")")
[[ ! -f $bundle/lib.tar.gz ]] || tar -xzf "$bundle/lib.tar.gz" -C "$bundle" || exit
# The rest is for stopping what still runs, and for packing.
deadline=$((${GRIDJIT_BUNDLE_SECONDS:-480} - 15))
archive=${OUT:-$PWD}/gridjit-$part.tar.gz
mkdir -p "${archive%/*}" || exit
scratch=$(mktemp -d)
logs=$scratch/gridjit-$part
table=$logs/table.txt
mkdir "$logs"

finish() {
  trap - EXIT
  jobs -p | xargs -r kill 2>/dev/null
  wait
  local passed failed unfinished
  passed=$(grep -cE '^\S+ +passed' "$table")
  failed=$(grep -cE '^\S+ +FAILED' "$table")
  unfinished=$(grep -cE '^\S+ +(cut short|skipped)' "$table")
  echo "$passed passed, $failed failed, $unfinished cut short or skipped, in $SECONDS s" | tee -a "$table"
  tar -czf "$archive" -C "$scratch" "${logs##*/}" || failed=1
  echo "The logs are in $archive"
  rm -rf "$scratch"
  exit $((failed > 0 || passed == 0))
}
trap finish EXIT
trap exit INT TERM

report() { printf '%-32s%-14s%4d s  %s\n' "$@" | tee -a "$table"; }

# Runs a command as the row $1, for at most $2 seconds and never past the deadline.
row() {
  local name=$1 start=$SECONDS verdict=passed status=0
  local limit=$(($2 < deadline - start ? $2 : deadline - start))
  shift 2
  if ((limit < 1)); then
    report "$name" skipped 0 "no time is left"
    return 1
  fi
  timeout --kill-after 5 "$limit" "$@" >"$logs/$name.log" 2>&1 </dev/null &
  local child=$!
  # A row that runs beside others is stopped through its subshell, which must pass that on.
  [[ $BASHPID == "$$" ]] || trap 'kill "$child"' TERM
  [[ -z ${is_benchmark:-} ]] || tail -n +1 -F -s 0.2 --pid "$child" "$logs/$name.log" 2>/dev/null &
  local follower=$!
  wait "$child" || status=$?
  wait "$follower"
  ((status == 0)) || verdict="FAILED ($status)"
  ((status == 0 || SECONDS - start < limit)) || verdict="FAILED (hung)"
  ((status == 0 || SECONDS < deadline)) || verdict="cut short"
  # The benchmark finds its own hangs, names each failure and goes on until it is stopped.
  if [[ -n ${is_benchmark:-} && $verdict == "FAILED (hung)" ]]; then verdict="cut short"; fi
  if [[ $verdict == "cut short" ]] && "$bundle/shows-failure.sh" "$logs/$name.log"; then verdict="FAILED (part)"; fi
  if ((status == 0)) && grep -qx 'No tests ran' "$logs/$name.log"; then verdict=skipped; fi
  # The stand-in cannot run what nvcc has compiled. With a GPU, the same status is a failure.
  if ((status == 77)) && [[ ${has_gpu:-} == false ]]; then verdict=skipped; fi
  report "$name" "$verdict" $((SECONDS - start)) "$(grep . "$logs/$name.log" | tail -n 1 | cut -c 1-70)"
  return "$status"
}

# Starts a command beside the others, once there is a core and about 2 GB of the GPU for it.
queue() {
  while (($(jobs -rp | wc -l) >= slots)); do wait -n; done
  "$@" &
}

export GRIDJIT_CACHE_DIR=$scratch/cache GRIDJIT_DEVICE=cuda PATH=$bundle/bin:$PATH:${CUDA_HOME:-/usr/local/cuda}/bin
export PYTHONPATH=$scratch/python/package:$bundle${PYTHONPATH:+:$PYTHONPATH} PYTHONUNBUFFERED=1
# JAX would otherwise take most of the GPU's memory.
export XLA_PYTHON_CLIENT_PREALLOCATE=false

# Python knows where its NVRTC wheel is, however it was installed. Some examples link to it.
for folder in $(timeout 20 python3 -c 'import nvidia; print(*nvidia.__path__)' 2>/dev/null); do
  for library in "$folder"/cu*/lib/libnvrtc.so.1?; do
    [[ ! -f $library ]] || LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}${library%/*}
  done
done
export LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}${CUDA_HOME:-/usr/local/cuda}/lib64

has_gpu=true side=384 samples=100000 bench=(python3 -m bench --device cuda --rounds 7)
timeout 60 gridjit info >"$logs/info.txt" 2>&1
if ! grep -q '^cuda:0' "$logs/info.txt"; then
  if [[ -e /dev/nvidiactl ]] && timeout 20 nvidia-smi -L 2>/dev/null | grep -q ^GPU; then
    cat "$logs/info.txt"
    report driver FAILED "$SECONDS" "there is a GPU, but gridjit cannot use it"
    exit
  fi
  has_gpu=false side=24 samples=3000 bench+=(--size 24 --rounds 1)
  {
    echo "THERE IS NO GPU. This is the stand-in driver, which shows nothing about hardware or speed."
    grep '^cuda' "$logs/info.txt"
  } | tee -a "$table"
  export LD_LIBRARY_PATH=$bundle/stand-in:$LD_LIBRARY_PATH GRIDJIT_DUMP_DIR=$scratch/kernels
fi
{ echo "commit   $(cat "$bundle/commit")" && timeout 60 gridjit info | grep -E '^(cuda|driver|nvrtc)' && echo; } | tee -a "$table"
slots=$(timeout 60 gridjit info | awk -v cores="$(nproc)" '/^cuda:0/ { fit = int($(NF - 1) / 2) }
  END { print (fit < 1 ? 1 : fit < cores ? fit : cores) }')

build_binding() {
  # shellcheck disable=SC2016  # The inner shell expands them.
  row binding 120 bash -c 'cmake -S "$1/python" -B "$2" -DCMAKE_BUILD_TYPE=Release -DCMAKE_PREFIX_PATH="$1" \
    -DPython_EXECUTABLE="$(command -v python3)" && cmake --build "$2" --parallel "$(nproc)"' - "$bundle" "$scratch/python"
}

python_tests() {
  local pytest=(python3 -m pytest -v -rfEs -p no:cacheprovider --device cuda --examples 25)
  if ! build_binding; then
    report python skipped 0 "there is no binding"
    return
  fi
  row python 240 "${pytest[@]}" "$bundle/tests/python" -m 'not slow'
  if $has_gpu; then
    row frameworks 180 "${pytest[@]}" "$bundle/tests/python" -m slow --slow
  else
    report frameworks skipped 0 "it needs a GPU"
  fi
}

# Runs compute-sanitizer's tool $1 on the suite's file $2. The pool would hide overruns from it.
sanitize() {
  $can_sanitize || return 0
  GRIDJIT_GPU_POOL_BYTES=0 row "$1-$2" 200 compute-sanitizer --tool "$1" --error-exitcode 1 --report-api-errors no \
    --target-processes application-only gridjit-tests --backend cuda "[#$2] ~[once] ~[heavy]"
}

check() {
  local file tool example files first=(grids reductions differential cuda_driver gpu_memory gpu_choice arrays indexing accuracy)
  # shellcheck disable=SC2016  # The inner shell expands them.
  row gaussian 60 bash -c 'gridjit eval "$1" "$2" --verbose -o "$3" &&
    gridjit eval --device cpu "max(abs(u/$1 - 1)) < 1e-15" "$2" "u=@$3" | grep -x 1' \
    - 'exp(-(x^2+y^2+z^2))' "x,y,z=-3..3:$side" "$scratch/gauss.npy"
  # Some sandboxes have the tool, but do not let it reach the GPU.
  local can_sanitize=true
  if ! $has_gpu || ! timeout 40 compute-sanitizer gridjit eval 'sum(x)' 'x=range(99)' >"$logs/sanitizer.log" 2>&1 ||
    grep -q 'Device not supported' "$logs/sanitizer.log"; then
    can_sanitize=false
    report compute-sanitizer skipped 0 "it does not run here"
  fi
  # One process for each file of the suite, so that a crash or a hang costs only that file.
  mapfile -t files < <(timeout 60 gridjit-tests --backend cuda --list-tags | grep -oP '\[#\K\w+' |
    grep -vxF "$(printf '%s\n' "${first[@]}")")
  ((${#files[@]} > 0)) || report suite "FAILED (list)" 0 "it lists no tests"
  queue python_tests
  for file in "${first[@]}"; do queue row "suite-$file" 300 gridjit-tests --backend cuda "[#$file] ~[once]"; done
  for file in grids reductions; do
    for tool in memcheck racecheck synccheck; do queue sanitize "$tool" "$file"; done
  done
  [[ -f $bundle/bin/example-nvcc ]] || report example-nvcc skipped 0 "the bundle was packed without nvcc"
  for example in "$bundle"/bin/example-*; do queue row "${example##*/}" 60 "$bundle/tests/on_cuda.sh" "$example"; done
  for file in "${files[@]}"; do queue row "suite-$file" 300 gridjit-tests --backend cuda "[#$file] ~[once]"; done
  queue row errors-of-functions 300 env GRIDJIT_TEST_SAMPLES=$samples gridjit-tests --backend cuda '[accuracy]'
  for file in "${first[@]:2}" "${files[@]}"; do queue sanitize memcheck "$file"; done
  wait
}

# One after the other, so that each has the GPU to itself.
speed() {
  build_binding || return
  local is_benchmark=1
  local main=(gauss stencil integral arrays 'commutator C' 'matrix product' 'single axis' 'fresh result' 'long sum')
  local calls=('warm call' 'first call')
  row main-rows "$deadline" "${bench[@]}" --peers "$1" --patience 60 "${main[@]}"
  row calls 90 "${bench[@]}" --peers CUDA "${calls[@]}"
  if $has_gpu; then
    row compilers 200 "${bench[@]}" --peers torch.compile,JAX --patience 75 gauss stencil 'integral f32' arrays
  fi
  row other-rows "$deadline" "${bench[@]}" --peers "$1" --patience 60 --only grids,others \
    --skip "${main[@]}" "${calls[@]}"
}

case $part in
  check) check ;;
  speed) speed "$($has_gpu && echo CUDA,cuBLAS,CuPy || echo CUDA)" ;;
  arrays) build_binding && is_benchmark=1 row array-rows "$deadline" "${bench[@]}" --only arrays --patience 75 ;;
  steps) build_binding && is_benchmark=1 row step-rows "$deadline" "${bench[@]}" --only steps --patience 75 ;;
  sweep) build_binding && is_benchmark=1 row sweep "$deadline" "${bench[@]}" --sweep ;;
esac
