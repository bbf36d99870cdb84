"""Times the ways in from numexpr, SymPy and SciPy, each against the line that it replaces."""

import functools
import importlib.util
import math
import statistics
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import gridjit as gj
from gridjit import numexpr as ours

from . import harness
from .harness import Contender
from .report import figure

# The first five are of the kinds that pandas passes, and the others of pyFAI's. The operands are
# doubles, but for the truths m, the integers n and k, and the float32 images s and w.
NUMEXPR_FORMULAS = {
    "sum of two": "a + b",
    "mask": "where(m, a, b)",
    "eval": "((a) + ((b) * (c))) / ((2) + ((c) ** (2)))",
    "query": "(((a) > (0.5)) & ((b) < (c))) | ((n) == (3))",
    "integers": "((n) * (k)) - ((n) // (7))",
    "momentum": "4.0e-9*pi/wavelength*sin(0.5*arctan2(sqrt(a*a + b*b), c))",
    "azimuth": "arctan2(b, a) % (2*pi)",
    "polarisation": "0.5*(1.0 + cos(a)**2 - factor*cos(2.0*(b + offset))*(1.0 - cos(a)**2))",
    "error of a mean": "where(w == 0.0, 0.0, sqrt(s)/abs(w))",
    "peak": "c*exp(-(a - offset)**2/(2*factor))/sqrt(2*pi*factor)",
}


def _seconds_a_call(contender: Contender) -> float:
    """Repeats a short call for 10 ms, after the last contender's threads have stopped spinning."""
    time.sleep(0.02)
    run, calls, start = contender.run, 0, time.perf_counter()
    while (spent := time.perf_counter() - start) < 0.01:
        batch = calls // 4 + 1
        for _ in range(batch):
            run()
        calls += batch
    return spent / calls


def _agree(own: Any, theirs: Any) -> bool:
    """SymPy leaves a constant among several results as a scalar."""
    if isinstance(own, list):
        return all(_agree(*pair) for pair in zip(own, theirs, strict=True))
    return np.allclose(own, theirs, rtol=1e-7, atol=1e-9 * np.median(np.abs(own)))


def _ratio(name: str, runs: dict[str, harness.Run], rounds: int) -> tuple[float, dict[str, float]]:
    """gridjit's seconds, which is the first, and each peer's over those."""
    own, *peers = runs
    for peer in peers:
        if not _agree(runs[own](), runs[peer]()):
            raise SystemExit(f"gridjit and {peer} disagree on {name}")
    seconds = harness.medians(
        [Contender(*entry) for entry in runs.items()], rounds, _seconds_a_call
    )
    return seconds[own], {peer: seconds[peer] / seconds[own] for peer in peers}


def _numexpr_operands(count: int) -> dict[str, Any]:
    draw = np.random.default_rng(0)
    operands: dict[str, Any] = {"pi": math.pi, "wavelength": 1e-10, "factor": 0.9, "offset": 0.1}
    operands |= {name: draw.uniform(-1, 1, count) for name in "abc"}
    operands |= {name: draw.integers(0, 1000, count) for name in "nk"}
    operands |= {name: draw.random(count, np.float32) for name in "sw"}
    return operands | {"m": draw.random(count) < 0.5}


def against_numexpr(size: int, rounds: int) -> Iterator[str]:
    import numexpr

    numexpr.set_num_threads(ours.get_num_threads())
    counts = [10**digits for digits in range(3, 8) if 10**digits <= size**3]
    ratios: dict[str, list[float]] = {name: [] for name in NUMEXPR_FORMULAS}
    for count in counts:
        operands = _numexpr_operands(count)
        for name, text in NUMEXPR_FORMULAS.items():
            runs: dict[str, harness.Run] = {
                "gridjit": functools.partial(ours.evaluate, text, operands),
                "numexpr": functools.partial(numexpr.evaluate, text, operands),
            }
            ratios[name].append(_ratio(name, runs, rounds)[1]["numexpr"])
    yield f"| numexpr's time over ours | {' | '.join(f'{count:,}' for count in counts)} |"
    yield "| --- |" + " --: |" * len(counts)
    for name, row in ratios.items():
        yield f"| {name} | {' | '.join(map(figure, row))} |"
    every = [ratio for row in ratios.values() for ratio in row]
    yield (
        f"\nnumexpr: the least is {min(every):.2f} (target 1), "
        f"and the geometric mean {statistics.geometric_mean(every):.2f} (target 3)\n"
    )


def against_lambdify(size: int, rounds: int) -> Iterator[str]:
    import sympy

    from .physics import EXPRESSIONS

    count = round(1e6 * (min(size, 384) / 384) ** 3)
    has_symengine = importlib.util.find_spec("symengine") is not None
    ratios = []
    yield f"| lambdify, on {count:,} points | ns a point | SymPy | SymEngine |"
    yield "| --- | --: | --: | --: |"
    for name, symbols, given, ranges in EXPRESSIONS:
        # SymPy cannot broadcast a matrix that has a constant element.
        expression = list(given) if isinstance(given, list | sympy.MatrixBase) else [given]
        draw = np.random.default_rng(0)
        columns = [draw.uniform(low, high, count) for low, high in ranges]
        runs: dict[str, harness.Run] = {
            "gridjit": functools.partial(gj.lambdify(symbols, expression), *columns),
            "SymPy": functools.partial(sympy.lambdify(symbols, expression, cse=True), *columns),
        }
        if has_symengine and (compiled := _with_symengine(symbols, expression, columns)):
            runs["SymEngine"] = compiled
        seconds, peers = _ratio(name, runs, rounds)
        ratios.append(min(peers.values()))
        cells = [figure(peers[peer]) if peer in peers else "" for peer in ("SymPy", "SymEngine")]
        yield f"| {name} | {figure(1e9 * seconds / count)} | {' | '.join(cells)} |"
    yield (
        f"\nlambdify: over the faster peer, the least is {min(ratios):.2f}, "
        f"and the geometric mean {statistics.geometric_mean(ratios):.2f} (target 3)"
        + ("\n" if has_symengine else "; SymEngine is not installed\n")
    )


def _with_symengine(symbols: Any, expression: Any, columns: list[Any]) -> harness.Run | None:
    """It is given its points in the layout that it wants. None if it cannot compile this."""
    import symengine

    try:
        function = symengine.Lambdify(symbols, expression, backend="llvm", cse=True)
    except (RuntimeError, NotImplementedError, TypeError):
        return None
    points = np.stack(columns, axis=-1)
    return lambda: function(points).T


def against_lambda(rounds: int) -> Iterator[str]:
    from scipy import integrate

    own = gj.function("a*sin(x)*exp(-x*x)", ["x", "a"])
    plain = lambda x, a: a * math.sin(x) * math.exp(-x * x)  # noqa: E731

    def calls(function: Callable[[float, float], Any]) -> float:
        for _ in range(999):
            function(0.7, 2.0)
        return float(function(0.7, 2.0))

    def integral(function: Any) -> float:
        return float(integrate.quad(function, 0, 20, args=(2.0,))[0])

    yield "| on scalars | ns | a lambda of `math` calls | target |"
    yield "| --- | --: | --: | --: |"
    for name, work, function, count, target in (
        ("A call", calls, own, 1000, "0.5"),
        ("`quad`", integral, own, 1, ""),
        ("`quad` with `.lowlevel`", integral, own.lowlevel, 1, "3"),
    ):
        runs: dict[str, harness.Run] = {
            "gridjit": functools.partial(work, function),
            "lambda": functools.partial(work, plain),
        }
        seconds, peers = _ratio(name, runs, rounds)
        yield f"| {name} | {figure(1e9 * seconds / count)} | {figure(peers['lambda'])} | {target} |"
    yield ""
