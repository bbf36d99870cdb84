"""Whether the time and the memory of a formula grow as its job does. Times include compiling."""

import math
import os
import pathlib
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import gridjit as gj

from . import harness

POINTS = np.linspace(-0.9, 0.9, 16)


def _require(result: Any, expected: Any, case: str) -> None:
    if not np.allclose(gj.to_device(result, "cpu"), expected, rtol=1e-8, atol=1e-9):
        raise SystemExit(f"gridjit got {case} wrong")


def _first_call(formula: str, expected: Any, device: str) -> float:
    engine = gj.Engine(disk_cache_bytes=0)
    start = time.perf_counter()
    result = engine.eval(formula, {"x": POINTS}, device=device)
    seconds = time.perf_counter() - start
    _require(result, expected, formula[:40])
    return seconds


def _tenfold(seconds: Callable[[int], float], size: int) -> str:
    small, large = seconds(size // 10), seconds(size)
    return f"{large:.2f} s, {large / small:.1f} times that of a tenth (≤ 20)"


def _chebyshev(degree: int, device: str) -> float:
    steps = (f"T{n}(t) = 2*t*T{n - 1}(t) - T{n - 2}(t)" for n in range(2, degree + 1))
    formula = f"T0(t) = 1; T1(t) = t; {'; '.join(steps)}; T{degree}(x)"
    return _first_call(formula, np.cos(degree * np.arccos(POINTS)), device)


def polynomial(operations: int) -> tuple[str, Any]:
    """As SymPy prints an expanded one, with 7 operations in a term; and its values."""
    k = np.arange(operations // 7)
    factors, powers = k + 2, [2 + k % 31, 2 + k // 31 % 29, 2 + k // 899 % 23]
    terms = (f"{f}*x**{a}*y**{b}*z**{c}" for f, a, b, c in zip(factors, *powers, strict=True))
    x = POINTS[:, None]
    values = factors * x ** powers[0] * (1 - x * x) ** powers[1] * np.cos(x) ** powers[2]
    return "y = 1 - x*x; z = cos(x); " + " + ".join(terms), values.sum(axis=1)


def _eighth_derivative(device: str) -> float:
    """Checked by Cauchy's integral, on a circle round each point."""
    circle = 0.25 * np.exp(2j * np.pi * np.arange(64) / 64)
    s = POINTS[:, None] + circle
    for _ in range(10):
        s = np.cos(s)
    expected = math.factorial(8) * (s / circle**8).mean(axis=1).real
    formula = "s = x; repeat 10 { s = cos(s) }; " + "diff(" * 8 + "s" + ", x)" * 8
    engine = gj.Engine(disk_cache_bytes=0)
    start = time.perf_counter()
    result = gj.to_device(engine.eval(formula, {"x": POINTS}, device=device), "cpu")
    seconds = time.perf_counter() - start
    _require(result / 1e4, expected / 1e4, "the 8th derivative")
    return seconds


def _temporaries(length: int) -> float:
    """The rise of resident memory, in arrays."""
    smooth = "a[i] = (a[wrap(i+1)] + a[wrap(i-1)])/2; "
    formula = f"a[i] = u[i]; {100 * smooth} sum(a[i] for i)"
    u = np.arange(float(length))
    gj.eval(formula, inputs={"u": u[:4096]})
    pathlib.Path("/proc/self/clear_refs").write_text("5")
    before = harness.status_bytes("VmRSS")
    _require(gj.eval(formula, inputs={"u": u}), u.sum(), "the smoothed array")
    return (harness.status_bytes("VmHWM") - before) / u.nbytes


def _loop_over_unrolled(device: str, rounds: int) -> float:
    u = np.linspace(-1, 3, 400_000) ** 2
    expected = 0.5
    for _ in range(20):
        expected += np.tanh(u - expected).mean()
    given = gj.to_device(u, device)

    def contender(name: str, formula: str) -> harness.Contender:
        _require(gj.eval(formula, inputs={"u": given}), expected, name)
        return harness.Contender(
            name, lambda: gj.to_device(gj.eval(formula, inputs={"u": given}), "cpu")
        )

    step = "m = m + mean(tanh(u[j] - m) for j)"
    forms = {"loop": f"m = 0.5; repeat 20 {{ {step} }}; m", "flat": "m = 0.5" + 20 * f"; {step}"}
    contenders = [contender(name, formula) for name, formula in forms.items()]
    times = harness.medians(contenders, rounds, harness.host_seconds)
    return times["loop"] / times["flat"]


def _console_chain(length: int) -> float:
    lines = ["x = linspace(0, 1, 4)", "f0 = x"]
    lines += [f"f{n + 1} = f{n} + 1" for n in range(length)] + [f"sum(f{length})"]
    start = time.perf_counter()
    said = subprocess.run(
        ["gridjit"], input="\n".join(lines), capture_output=True, text=True, check=True
    ).stdout
    seconds = time.perf_counter() - start
    _require(np.array(float(said.split()[-1])), 4 * length + 2, "the chain of definitions")
    return seconds


def _interrupt(formula: str, points: int, delay: float) -> float:
    """The seconds from a SIGINT, sent `delay` seconds into the call, until the call ends."""
    engine = gj.Engine(disk_cache_bytes=0)
    sent = []

    def send() -> None:
        sent.append(time.perf_counter())
        os.kill(os.getpid(), signal.SIGINT)

    threading.Timer(delay, send).start()
    try:
        engine.eval(formula, {"x": gj.linspace(1e5, 2e6, points)})
    except KeyboardInterrupt:
        return time.perf_counter() - sent[0]
    raise SystemExit(f"{formula[:40]} ended before it was interrupted")


def _interruptions() -> str:
    sines = "+".join(f"sin({k}*x)*cos(x + {k})" for k in range(20_000))
    cases = {
        "the passes": (polynomial(1_900_000)[0], 4, (0.05, 0.4, 1, 2, 4)),
        "the compiler": (sines, 4, (0.7, 1.5)),
        "jn(1000000, x)": ("jn(1000000, x)", 100_000, (0.3, 0.7)),
    }
    worst = {
        name: max(harness.in_new_process(_interrupt, text, points, delay) for delay in delays)
        for name, (text, points, delays) in cases.items()
    }
    return ", ".join(f"{name} {seconds:.2f} s" for name, seconds in worst.items())


def table(device: str, size: int, rounds: int) -> Iterator[str]:
    """On a GPU, or below the benchmark's usual size, the large cases shrink or are left out."""
    is_full = device == "cpu" and size >= 384
    _first_call("x", POINTS, device)
    yield "Chebyshev, degree 1,000: " + _tenfold(lambda n: _chebyshev(n, device), 1000)
    for operations in (108_000, 1_900_000) if is_full else (10_000,):
        times = _tenfold(lambda n: _first_call(*polynomial(n), device), operations)
        yield f"polynomial of {operations:,} operations: {times}"
    yield f"8th derivative of a loop: {_eighth_derivative(device):.2f} s (≤ 2)"
    yield f"loop of means over its unrolled form: {_loop_over_unrolled(device, rounds):.2f} (≤ 2)"
    sums = " + ".join(f"sum(x*n{k} for n{k} in range({k}))" for k in range(1, 71))
    yield f"70 sums: {_first_call(sums, POINTS * math.comb(71, 3), device):.2f} s"
    loops = "s = x; " + 200 * "repeat 3 { s = s + 1 }; " + "s"
    yield f"200 loops: {_first_call(loops, POINTS + 600, device):.2f} s"
    if is_full:
        arrays = harness.in_new_process(_temporaries, 5_000_000)
        yield f"100 statements on 40 MB: {arrays:.2f} temporaries (2)"
        yield f"1,000 console definitions (≤ 1 s): {_tenfold(_console_chain, 1000)}"
        yield f"Ctrl-C (≤ 1 s): {_interruptions()}"
