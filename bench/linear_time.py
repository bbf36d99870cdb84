"""Whether a term of a histogram or a scatter costs the same, however many terms and cells."""

import functools
import pathlib
from collections.abc import Iterator
from typing import Any

import numpy as np

import gridjit as gj

from . import harness, report
from .array_rows import scaled
from .case import aligned

# Beyond this, a tenfold job's time for each term has grown by more than timings wander.
_MOST_GROWTH = 1.2


def _measure(kind: str, at: Any, cells: int, device: str, rounds: int) -> tuple[float, int]:
    """The nanoseconds for a term, and the rise of resident memory in the first call."""
    weights = np.random.default_rng(1).random(len(at))
    out = gj.to_device(aligned((cells,), "float64"), device)
    inputs: dict[str, Any] = {"w": gj.to_device(weights, device)}
    if kind == "histogram":
        formula, axes = "sum(w[p] for p if a[p] in x)", {"x": gj.cells(0, 1, cells)}
        inputs["a"] = gj.to_device((at + 0.5) / cells, device)
    else:
        formula, axes = "rho[cell[p]] += w[p]", None
        inputs |= {"cell": gj.to_device(at, device), "rho": out}
    engine = gj.Engine(disk_cache_bytes=0)
    run = functools.partial(engine.eval, formula, axes, inputs, out=out, device=device)
    if device == "cpu":
        pathlib.Path("/proc/self/clear_refs").write_text("5")
    before = harness.status_bytes("VmRSS")
    run()
    peak = harness.status_bytes("VmHWM") - before
    if not np.allclose(gj.to_device(out, "cpu"), np.bincount(at, weights, cells), 1e-9, 1e-12):
        raise SystemExit(f"gridjit got the {kind} of {len(at):,} terms in {cells:,} cells wrong")
    seconds = harness.medians([harness.Contender(kind, run)], rounds, harness.host_seconds)[kind]
    return 1e9 * seconds / len(at), max(peak, 0)


def table(device: str, size: int, rounds: int) -> Iterator[str]:
    terms, many = scaled(10_000_000, size), scaled(16_000_000, size)
    # The cells that there are, and those that get terms.
    layouts = {"few cells": (100, 100), "many cells": (many, many), "one cell hit": (many, 1)}
    yield f"| linear time | cells | ns a term, of {terms:,} | of ten times as many | MB | target |"
    yield "| --- | --: | --: | --: | --: | --- |"
    random = np.random.default_rng(0)
    for layout, (cells, hit) in layouts.items():
        at = random.integers(0, hit, 10 * terms)
        for kind in "histogram", "scatter":
            small, small_peak = _measure(kind, at[:terms], cells, device, rounds)
            large, large_peak = _measure(kind, at, cells, device, min(rounds, 3))
            growth, megabytes = large / small, max(small_peak, large_peak) / 1e6
            verdicts = [report.verdict(f"{growth:.2f} ≤ {_MOST_GROWTH}", growth <= _MOST_GROWTH)]
            memory = f"{megabytes:.0f}" if device == "cpu" else ""
            if memory:
                verdicts += report.memory_verdict(megabytes)
            figures = f"{cells:,} | {report.figure(small)} | {report.figure(large)} | {memory}"
            yield f"| {kind}, {layout} | {figures} | {'; '.join(verdicts)} |"
