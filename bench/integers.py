"""Measures what exact int64 arithmetic costs over arithmetic that wraps."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

import gridjit as gj

from . import harness
from .harness import Contender

Arrays = dict[str, NDArray[np.int64]]

# With NumPy's form of each, which wraps. The last is proved not to overflow from its ranges.
FORMULAS: dict[str, Callable[[Arrays, Any], Any]] = {
    "a + b": lambda x, out: np.add(x["a"], x["b"], out),
    "a*b + 7": lambda x, out: np.add(np.multiply(x["a"], x["b"], out), 7, out),
    "sum(a*b)": lambda x, out: np.dot(x["a"], x["b"]),
    "a*b/3": lambda x, out: np.divide(x["a"] * x["b"], 3, out),
    "i*(i + 3)": lambda x, out: np.multiply(np.add(x["i"], 3, out), x["i"], out),
}


def cost_of_checks(device: str, size: int, rounds: int) -> Iterator[str]:
    count = size**3 // 4
    random = np.random.default_rng(0)
    host = {name: random.integers(-(10**5), 10**5, count) for name in "ab"}
    arrays = {name: gj.to_device(array, device) for name, array in host.items()}
    host["i"] = np.arange(count)
    for formula, in_numpy in FORMULAS.items():
        call = functools.partial(gj.eval, formula, {"i": gj.range(count)}, arrays, device=device)
        outs = {overflow: call(overflow=overflow) for overflow in ("error", "wrap")}
        peer = functools.partial(in_numpy, host, np.empty(outs["wrap"].shape, outs["wrap"].dtype))
        if not all(np.array_equal(gj.to_device(out, "cpu"), peer()) for out in outs.values()):
            raise SystemExit(f"gridjit and NumPy disagree on {formula}")
        contenders = [
            Contender(overflow, functools.partial(call, overflow=overflow, out=out))
            for overflow, out in outs.items()
        ]
        contenders.append(Contender("NumPy", peer))
        seconds = harness.medians(contenders, rounds, harness.host_seconds)
        yield (
            f"checked integers, {formula} on {count:,} points: {1e3 * seconds['error']:.1f} ms, "
            f"{seconds['error'] / seconds['wrap']:.2f} times the time with overflow=wrap, "
            f"and NumPy takes {seconds['NumPy'] / seconds['error']:.2f} times that"
        )
