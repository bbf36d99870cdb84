"""Numba, with parallel loops and fastmath."""

import functools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from . import dialects, loops
from .array_rows import ArrayRow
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


def _nested(heads: list[str], body: list[str]) -> list[str]:
    lines = [f"{'    ' * depth}for {head}:" for depth, head in enumerate(heads)]
    return lines + ["    " * len(heads) + line for line in body]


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
    heads = [
        f"i{d} in {'prange' if d == widest else 'range'}({r.start}, {r.stop})"
        for d, r in enumerate(work.ranges)
    ]
    lines = _nested(heads, body)
    return ["total = 0.0", *lines, "out[()] = total"] if work.is_sum else lines


def _compiled(parameters: list[str], lines: list[str], dtype: str) -> Any:
    import numba

    names = vars(math) | {"prange": numba.prange, "simd": range, "unrolled": range}
    names |= {"Real": np.dtype(dtype).type, "float32": np.float32, "uint64": np.uint64}
    loop = dialects.define(", ".join(parameters), lines, names | {"empty": np.empty})
    is_parallel = any("prange" in line for line in lines)
    return numba.njit(parallel=is_parallel, fastmath=True, error_model="numpy")(loop)


def numba_peer(case: Case) -> Iterator[Contender]:
    work = case.work
    if isinstance(work, ArrayRow):
        flat = [a.reshape(-1, order="A") for a in (case.out, *case.arrays.values())]
        for source in work.loops:
            loop = _compiled(["out", *work.arrays], loops.for_numba(work, source), work.dtype)
            yield Contender("Numba", functools.partial(loop, *flat))
        return
    if work.is_stencil:
        lines, parameters = _STENCIL.strip().splitlines(), list(work.arrays)
    else:
        lines, parameters = _point(work), [f"all_{name}" for name in (*work.axes, *work.arrays)]
    loop = _compiled(["out", *parameters, *work.constants], [*lines, "return out"], work.dtype)
    arguments = [*case.coordinates.values(), *case.arrays.values(), *work.constants.values()]
    if work.is_fresh:
        yield Contender("Numba", lambda: loop(np.empty(work.shape), *arguments), lambda r: r)
    else:
        yield Contender("Numba", lambda: loop(case.out, *arguments))
