"""Compares special functions with mpmath, and their bits with the interpreter's.

$GRIDJIT_TEST_SAMPLES sets the number of random points, and has the errors printed.
"""

import dataclasses
import os
import sys
from collections.abc import Callable

import mpmath
import numpy as np

import gridjit as gj

SAMPLES = os.environ.get("GRIDJIT_TEST_SAMPLES")
INTERPRETER = gj.Engine(cpu_target="interpreter")
# Every AArch64 has FMA.
WITHOUT_FMA = gj.Engine(cpu_target="sse2" if "sse2" in gj.info()["cpu_targets"] else "neon")


@dataclasses.dataclass(frozen=True)
class Subject:
    formula: str
    # Of the arguments in order, as mpmath's numbers. None stands for NaN.
    exact: Callable
    # From a generator and a count, an array of that length for each input of the formula.
    arguments: Callable
    # The local amplitude, where the function oscillates or passes through 0.
    amplitude: Callable = lambda *_: 0
    bound: float = 1e-13
    samples: int = 150

    def __str__(self):
        return self.formula

    def inputs(self):
        return self.arguments(np.random.default_rng(1), int(SAMPLES or self.samples))


def mixed(rng, count, *choices):
    """Each value from one of the choices, which are numbers or arrays of that length."""
    return np.choose(rng.integers(len(choices), size=count), choices)


def magnitudes(rng, count, low, high):
    return np.exp(rng.uniform(np.log(low), np.log(high), count))


def _error(exact, amplitude, found):
    if exact is None or np.isnan(found):
        return 0 if exact is None and np.isnan(found) else np.inf
    if np.isinf(found):
        return 0 if complex(exact) == found or complex(exact * (1 + 1e-13)) == found else np.inf
    scale = max(abs(exact), amplitude, sys.float_info.min)
    return float(abs(mpmath.mpmathify(found) - exact) / scale)


def check(on, subject):
    inputs = subject.inputs()
    found = on.eval(subject.formula, None, inputs)
    if {"avx2", "neon"} & set(gj.info()["cpu_targets"]):
        np.testing.assert_array_equal(found, INTERPRETER.eval(subject.formula, None, inputs))
    others = WITHOUT_FMA.eval(subject.formula, None, inputs, device="cpu")
    worst = (0, ())
    with mpmath.workdps(30):
        for *point, value, other in zip(
            *(x.tolist() for x in (*inputs.values(), found, others)), strict=True
        ):
            arguments = [mpmath.mpmathify(x) for x in point]
            exact = subject.exact(*arguments)
            amplitude = 0 if exact is None else subject.amplitude(*arguments)
            error = max(_error(exact, amplitude, x) for x in (value, other))
            assert error <= subject.bound, f"at {point} it is {value}, and without FMA {other}"
            worst = max(worst, (error, point), key=lambda entry: entry[0])
    if SAMPLES:
        print(f"{subject.formula:<36} {worst[0]:.1e} at {worst[1]}")
