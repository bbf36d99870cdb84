#!/bin/bash
# The bundle's run.sh. It runs the tests, compute-sanitizer and the benchmark, and prints a table.
# Usage: run.sh [tests] [python] [sanitizer] [bench] [sweep]. All but the last run by default.
# Logs go to $OUT, or else to the bundle's logs/.
set -uo pipefail
bundle=$(dirname "$(readlink -f "$0")")
logs=${OUT:-$bundle/logs}
parts=" ${*:-tests python sanitizer bench} "
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mkdir -p "$logs"
export GRIDJIT_CACHE_DIR=$scratch/cache GRIDJIT_DEVICE=cuda PATH=$bundle/bin:$PATH:${CUDA_HOME:-/usr/local/cuda}/bin
failed=0

# Runs a command for at most $2 seconds, as the row $1.
row() {
  local name=$1 limit=$2 start=$SECONDS verdict=passed
  shift 2
  $has_gpu || limit=0  # No limit, since the stand-in is far slower.
  timeout "$limit" "$@" >"$logs/$name.log" 2>&1 || { verdict="FAILED ($?)" && failed=1; }
  printf '%-28s%-14s%4d s  %s\n' "$name" "$verdict" $((SECONDS - start)) \
    "$(grep . "$logs/$name.log" | tail -n 1 | cut -c 1-70)"
}

bench_arguments=(--rounds 7)
samples=300000
has_gpu=true
gridjit info | grep -q '^cuda:0' || has_gpu=false
if ! $has_gpu; then
  echo "THERE IS NO GPU. This is the stand-in driver, which shows nothing about hardware or speed."
  export LD_LIBRARY_PATH=$bundle/stand-in${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
  export GRIDJIT_DUMP_DIR=$scratch/kernels
  samples=3000
  bench_arguments=(--size 24 --rounds 1)
fi
echo "commit   $(cat "$bundle/commit")"
gridjit info | grep -E '^(cuda|driver|nvrtc)'
echo

# The sanitizer and pytest run beside the suite. The benchmark waits for all, to have the GPU to itself.
beside=()
if [[ $parts == *" sanitizer "* ]] && $has_gpu; then
  for tool in memcheck racecheck synccheck; do
    (row "$tool" 270 compute-sanitizer --tool "$tool" --error-exitcode 1 \
      --report-api-errors no --target-processes application-only \
      gridjit-tests --backend cuda '~[once] ~[heavy]' && exit "$failed") &
    beside+=($!)
  done
fi
# shellcheck disable=SC2317  # `row` runs it.
build_binding() {
  cmake -S "$1/python" -B "$2" -DCMAKE_BUILD_TYPE=Release -DCMAKE_PREFIX_PATH="$1" \
    -DPython_EXECUTABLE="$(command -v python3)" && cmake --build "$2" --parallel "$(nproc)"
}
export -f build_binding
# JAX would otherwise take most of the GPU's memory.
export PYTHONPATH=$scratch/python/package:$bundle${PYTHONPATH:+:$PYTHONPATH} XLA_PYTHON_CLIENT_PREALLOCATE=false
if [[ $parts =~ " "(python|bench|sweep)" " ]]; then
  row binding 90 bash -c 'build_binding "$@"' - "$bundle" "$scratch/python"
fi
if [[ $parts == *" python "* ]]; then
  (row python 180 python3 -m pytest -q -p no:cacheprovider "$bundle/tests/python" --device cuda \
    --examples 25 && exit "$failed") &
  beside+=($!)
fi
if [[ $parts == *" tests "* ]]; then
  (GRIDJIT_TEST_SAMPLES=$samples row accuracy 400 gridjit-tests --backend cuda '[accuracy]' && exit "$failed") &
  beside+=($!)
  row tests 400 gridjit-tests --backend cuda
  for example in "$bundle"/bin/example-*; do
    # The examples that are CUDA hosts link the toolkit's NVRTC.
    LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}${CUDA_HOME:-/usr/local/cuda}/lib64 \
      row "${example##*/}" 20 "$example"
  done
fi
for job in "${beside[@]}"; do wait "$job" || failed=1; done
if [[ $parts == *" bench "* ]]; then
  row bench 200 python3 -m bench --device cuda "${bench_arguments[@]}"
  echo && cat "$logs/bench.log"
fi
if [[ $parts == *" sweep "* ]]; then
  row sweep 480 python3 -m bench --device cuda --sweep "${bench_arguments[@]}"
  echo && cat "$logs/sweep.log"
fi
exit "$failed"
