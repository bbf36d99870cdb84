"""Numba, with parallel loops and fastmath."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from . import dialects
from .case import Case
from .harness import Contender
from .workloads import Workload

_STENCIL = """
for i in prange(1, len(u) - 1):
    for j in range(1, len(u) - 1):
        for k in range(len(u) - 2):
            out[i,j,k+1] = (u[i-1,j,k+1] + u[i+1,j,k+1] + u[i,j-1,k+1] + u[i,j+1,k+1]
                            + u[i,j,k] + u[i,j,k+2] - 6*u[i,j,k+1])
"""
_ELEMENT = """
s = (ueq[n,n,k] - ueq[m,m,k])*xi[n,m,k]
for j in range(4):
    s += u[n,j,k]*xi[j,m,k] - xi[n,j,k]*u[j,m,k]
out[n,m,k] = 1j*G2*E*s - (1j*G1*(W[n,k] - W[m,k]) + gamma[n,m])*u[n,m,k]
"""


def _nested(loops: list[str], body: list[str]) -> list[str]:
    lines = [f"{'    ' * depth}for {loop}:" for depth, loop in enumerate(loops)]
    return lines + ["    " * len(loops) + line for line in body]


def _commutator(work: Workload) -> list[str]:
    loops = ["k in prange(u.shape[2])", "m in range(4)", "n in range(4)"]
    if work.order == "C":
        loops = ["block in prange((u.shape[2] + 511) // 512)", "n in range(4)", "m in range(4)"]
        loops.append("k in range(512*block, min(512*block + 512, u.shape[2]))")
    return _nested(loops, _ELEMENT.strip().splitlines())


def _point(work: Workload) -> list[str]:
    patterns = {"number": "Real({})", "where": "({1} if {0} else {2})", "square": "({0}*{0})"}
    definitions, results = dialects.statements(work.python)
    at = ", ".join(f"i{d}" for d in range(len(work.shape)))
    body = [f"{x} = all_{x}[i{d}]" for d, x in enumerate(work.axes)]
    body += [f"{name} = all_{name}[{at}]" for name in work.arrays]
    body += [f"{name} = {dialects.spell(value, patterns)}" for name, value in definitions]
    for c, result in enumerate(results):
        place = {"first": f"{c}, {at}", "last": f"{at}, {c}", None: at}[work.components]
        left = "total +=" if work.is_sum else f"out[{place}] ="
        body.append(f"{left} {dialects.spell(result, patterns)}")
    widest = next((d for d, r in enumerate(work.ranges) if len(r) > 3), 0)
    loops = [
        f"i{d} in {'prange' if d == widest else 'range'}({r.start}, {r.stop})"
        for d, r in enumerate(work.ranges)
    ]
    lines = _nested(loops, body)
    return ["total = 0.0", *lines, "out[()] = total"] if work.is_sum else lines


def compiled_loop(work: Workload) -> Any:
    """It takes `out`, the axes or arrays, and the constants."""
    import numba

    parameters = [*work.axes, *work.arrays]
    if work.kind == "point":
        lines, parameters = _point(work), [f"all_{name}" for name in parameters]
    else:
        lines = _STENCIL.strip().splitlines() if work.kind == "stencil" else _commutator(work)
    names = vars(math) | {"prange": numba.prange, "Real": np.dtype(work.dtype).type}
    signature = ", ".join(["out", *parameters, *work.constants])
    loop = dialects.define(signature, [*lines, "return out"], names)
    return numba.njit(parallel=True, fastmath=True, error_model="numpy")(loop)


def numba_peer(case: Case) -> Iterator[Contender]:
    work = case.work
    loop = compiled_loop(work)
    arguments = [*case.coordinates.values(), *case.arrays.values(), *work.constants.values()]
    if work.is_fresh:
        yield Contender("Numba", lambda: loop(np.empty(work.shape), *arguments), lambda r: r)
    else:
        yield Contender("Numba", lambda: loop(case.out, *arguments))
