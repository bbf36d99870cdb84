"""A loop, a table and a derivative, against C++."""

import ctypes
import functools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

import gridjit as gj

from . import harness, native_peers
from .case import aligned
from .harness import Contender

_MANDELBROT = (
    "z = 0i; n = 0; repeat 200 while abs2(z) < 4 { z = z^2 + complex(x, y); n = n + 1 }; n"
)


def compare(size: int, rounds: int) -> Iterator[str]:
    n = math.isqrt(size**3 // 8)
    axis = gj.linspace(-2, 2, n)
    xs = np.sort(np.random.default_rng(0).uniform(-4, 4, 1000))
    ys = np.sin(xs)
    rows: list[tuple[str, str, tuple[Any, ...]]] = [
        ("mandelbrot", _MANDELBROT, (ctypes.c_size_t(200),)),
        ("table", "interp(x*y, xs, ys)", (xs.ctypes, ys.ctypes, ctypes.c_size_t(xs.size))),
        ("laplacian", "laplacian(exp(-x*x - y*y)*sin(x*y))", ()),
    ]
    coordinates = np.asarray(axis)
    ours, theirs = aligned((2, n, n), "float64")
    for name, formula, operands in rows:
        peer = getattr(native_peers.library(), name)
        given = coordinates.ctypes, ctypes.c_size_t(n), theirs.ctypes, *operands
        call = formula, {"x": axis, "y": axis}, {"xs": xs, "ys": ys}
        contenders = [
            Contender("gridjit", functools.partial(gj.eval, *call, out=ours)),
            Contender("C++", functools.partial(peer, *given)),
        ]
        for contender in contenders:
            contender.run()
        # The peer fuses, which changes the turn in which a few points at the set's edge escape.
        if np.mean(np.isclose(ours, theirs, rtol=1e-9, atol=1e-9)) < 0.9999:
            raise SystemExit(f"gridjit and C++ disagree on {name}")
        seconds = harness.medians(contenders, rounds, harness.host_seconds)
        yield (
            f"{name} on {n} x {n} points: {1000 * seconds['gridjit']:.3g} ms, "
            f"and C++ takes {seconds['C++'] / seconds['gridjit']:.2f} times that"
        )
