"""What a call costs beyond its points: the first one, and a warm one on a tiny grid."""

import functools
import math
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator

import gridjit as gj

from . import harness, rows, workloads
from .case import Case
from .harness import Contender


def _first_beyond_warm(contender_name: str, device: str, cache: str) -> float:
    case = Case(workloads.gauss(32), device)
    if contender_name == "gridjit":
        engine = gj.Engine(cache)
        contender = Contender(
            "gridjit", lambda: engine.eval(case.work.formula, case.axes, out=case.out)
        )
    else:
        contender = next(rows.PEERS[contender_name](case))
    first = harness.host_seconds(contender)
    harness.check(case, contender)
    return first - harness.host_seconds(contender)


def first_call(device: str, peers: list[str], rounds: int) -> Iterator[str]:
    first = functools.partial(harness.in_new_process, _first_beyond_warm)
    compiling, cached = [], []
    for _ in range(min(rounds, 7 if device == "cpu" else 3)):
        with tempfile.TemporaryDirectory() as cache:
            compiling.append(first("gridjit", device, cache))
            cached.append(first("gridjit", device, cache))
    own = statistics.median(compiling)
    others = [
        f"; {peer} {first(peer, device, '') / own:.1f} times that"
        for peer in peers
        if peer in ("JAX", "Numba")
    ]
    yield f"first call: {1000 * own:.1f} ms{''.join(others)}"
    yield f"first call from the disk cache: {1000 * statistics.median(cached):.2f} ms"


def warm_call(device: str, rounds: int) -> Iterator[str]:
    axes = dict.fromkeys("xy", gj.linspace(0, 1, 4))
    out = gj.eval("0", axes, device=device)
    wave = gj.compile("sin(x - c*t)*y", axes, stream=None if device == "cpu" else 0)
    contender = Contender("gridjit", lambda: wave(c=2.0, t=0.1, out=out))
    seconds = statistics.median(harness.warm_seconds(contender) for _ in range(rounds))
    if not math.isclose(gj.to_device(out, "cpu")[-1, -1], math.sin(0.8)):
        raise SystemExit("gridjit got the warm call wrong")
    native = float(subprocess.check_output(["gridjit-warm-call", device]))
    yield f"warm call on 4 x 4 points: {1e6 * seconds:.1f} µs from Python, {native:.1f} from C++"


def factored_integral(device: str) -> Iterator[str]:
    axes = dict.fromkeys("xyzuvwpq", gj.cells(-6, 6, 100))
    engine = gj.Engine(disk_cache_bytes=0)
    times = []
    for _ in range(2):
        start = time.perf_counter()
        value = float(
            engine.eval("integrate(exp(-sum(coords^2)))", axes, math="fast", device=device)
        )
        times.append(1000 * (time.perf_counter() - start))
        if not math.isclose(value, math.pi**4, rel_tol=1e-12):
            raise SystemExit("gridjit got the 8-D integral wrong")
    yield f"8-D integral on 100^8 points: {times[0]:.1f} ms with compiling, then {times[1]:.2f}"
