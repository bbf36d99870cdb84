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
    yield f"first call: {1000 * own:.1f} ms"
    yield f"first call from the disk cache: {1000 * statistics.median(cached):.2f} ms"
    for peer in peers:
        if peer in ("JAX", "Numba"):
            yield f"first call of {peer}: {first(peer, device, '') / own:.1f} times gridjit's"


def warm_call(device: str, rounds: int) -> Iterator[str]:
    def microseconds(call: harness.Run, expected: float) -> str:
        contender = Contender("gridjit", call)
        seconds = statistics.median(harness.warm_seconds(contender) for _ in range(rounds))
        if not math.isclose(gj.to_device(call(), "cpu").flat[-1], expected):
            raise SystemExit("gridjit got the warm call wrong")
        return f"{1e6 * seconds:.1f} µs"

    axes = dict.fromkeys("xy", gj.linspace(0, 1, 4))
    out = gj.eval("0", axes, device=device)
    wave = gj.compile("sin(x - c*t)*y", axes, device=device)
    own = microseconds(lambda: wave(c=2.0, t=0.1, out=out), math.sin(0.8))
    native = float(subprocess.check_output(["gridjit-warm-call", device]))
    yield f"warm call on 4 x 4 points: {own} from Python, {native:.1f} from C++"
    tabled = gj.compile("x*y", axes | {"x": [1.0, 2.0, 4.0, 8.0]}, device=device)
    total = gj.compile("sum(x)", {"x": gj.range(100)}, device=device)
    yield f"with a fresh result and a tabled axis: {microseconds(tabled, 8)}"
    yield f"a sum of 100 terms: {microseconds(total, 4950)}"
    if device != "cpu":
        queued = microseconds(lambda: wave(c=2.0, t=0.1, out=out, stream=0), math.sin(0.8))
        native = float(subprocess.check_output(["gridjit-warm-call", device, "stream"]))
        yield f"only queued, on a stream: {queued} from Python, {native:.1f} from C++"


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
