"""Compares special functions with mpmath.

$GRIDJIT_TEST_SAMPLES sets the number of random points, and has the errors printed.
"""

import dataclasses
import os
import sys
from collections.abc import Callable

import mpmath
import numpy as np

SAMPLES = os.environ.get("GRIDJIT_TEST_SAMPLES")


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


def _error(subject, point, found):
    exact = subject.exact(*point)
    if exact is None or np.isnan(found):
        return 0 if exact is None and np.isnan(found) else np.inf
    if np.isinf(found):
        return 0 if complex(exact) == found or complex(exact * (1 + 1e-13)) == found else np.inf
    scale = max(abs(exact), subject.amplitude(*point), sys.float_info.min)
    return float(abs(mpmath.mpmathify(found) - exact) / scale)


def check(on, subject):
    inputs = subject.inputs()
    found = on.eval(subject.formula, None, inputs).tolist()
    points = list(zip(*(values.tolist() for values in inputs.values()), strict=True))
    with mpmath.workdps(30):
        errors = [
            _error(subject, [mpmath.mpmathify(x) for x in point], value)
            for point, value in zip(points, found, strict=True)
        ]
    worst = int(np.argmax(errors))
    if SAMPLES:
        print(f"{subject.formula:<36} {errors[worst]:.1e} at {points[worst]}")
    assert errors[worst] <= subject.bound, f"{subject} at {points[worst]} is {found[worst]}"
