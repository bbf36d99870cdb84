"""Each row as an expression of whole arrays, which serves NumPy, numexpr, JAX and PyTorch."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from . import dialects
from .workloads import Workload

FUNCTIONS = ("exp", "log", "sin", "cos", "sqrt", "tanh", "atan2", "where")


def numpy_functions() -> dict[str, Any]:
    import scipy.special

    return {name: getattr(np, name) for name in FUNCTIONS} | {"erf": scipy.special.erf}


def operands(work: Workload, given: Mapping[str, Any]) -> dict[str, Any]:
    """The names in the row's source, as views that broadcast over its region."""
    if work.kind == "stencil":
        u, middle = given["u"], slice(1, -1)
        shifted = {"u": u[middle, middle, middle]}
        for d, names in enumerate((("west", "east"), ("south", "north"), ("down", "up"))):
            for name, part in zip(names, (slice(None, -2), slice(2, None)), strict=True):
                shifted[name] = u[tuple(part if e == d else middle for e in range(3))]
        return shifted
    found = {name: given[name] for name in work.arrays}
    for d, (name, positions) in enumerate(zip(work.axes, work.ranges, strict=False)):
        shape = [-1 if e == d else 1 for e in range(len(work.shape))]
        found[name] = given[name][positions.start : positions.stop].reshape(shape)
    return found


def commutator(given: Mapping[str, Any], is_transposed: bool = False) -> Any:
    """JAX has no Fortran order, so there the arrays come transposed, and so does the result."""

    def at(name: str, *subscripts: Any) -> Any:
        return given[name][subscripts[::-1] if is_transposed else subscripts]

    every = slice(None)
    u, xi = given["u"], given["xi"]
    s = sum(
        at("u", every, slice(j, j + 1), every) * at("xi", slice(j, j + 1), every, every)
        - at("xi", every, slice(j, j + 1), every) * at("u", slice(j, j + 1), every, every)
        for j in range(4)
    )
    shift = at("W", every, None, every) - at("W", None, every, every)
    diagonal = at("ueq", np.arange(4), np.arange(4), every)
    levels = [diagonal[:, None, :], diagonal[:, :, None] if is_transposed else diagonal[None]]
    coupled = 1j * given["G2"] * given["E"] * (s + (levels[0] - levels[1]) * xi)
    return coupled - (1j * given["G1"] * shift + at("gamma", every, every, None)) * u


def whole_result(work: Workload, xp: Any, functions: Mapping[str, Any]) -> Callable[[Any], Any]:
    """From a dict of arrays and numbers to the values in the region. `xp` is the library."""
    if work.kind == "commutator":
        return lambda given: commutator(given, work.order == "F")
    point = dialects.array_function(work.python, functions)
    extents = work.extents

    def compute(given: Any) -> Any:
        constants = {name: given[name] for name in work.constants}
        values = [xp.broadcast_to(v, extents) for v in point(operands(work, given) | constants)]
        if work.components:
            return xp.stack(values, work.component_axis)
        return values[0].sum() if work.is_sum else values[0]

    return compute
