"""Each row as an expression of whole arrays, which serves NumPy, numexpr, JAX and PyTorch."""

import ast
import textwrap
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from . import dialects
from .array_rows import ArrayRow
from .workloads import Workload

FUNCTIONS = ("exp", "log", "sin", "cos", "sqrt", "tanh", "atan2", "where")


def numpy_functions() -> dict[str, Any]:
    import scipy.special

    return {name: getattr(np, name) for name in FUNCTIONS} | {"erf": scipy.special.erf}


def operands(work: Workload, given: Mapping[str, Any]) -> dict[str, Any]:
    """The names in the row's source, as views that broadcast over its region."""
    if work.is_stencil:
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


def turned(work: Workload | ArrayRow, array: Any) -> Any:
    """JAX has no Fortran order, so for every library such arrays are transposed."""
    return array.T if work.order == "F" else array


def _pair(real: Any, imag: Any) -> Any:
    return real + 1j * imag


def defined(work: ArrayRow, source: str, xp: Any, pair: Any = _pair) -> Callable[..., Any]:
    """Takes the turned arrays, and `part` or `out`, by name. It returns its last expression."""
    tree = ast.parse(textwrap.dedent(source))
    for node in ast.walk(tree):
        match node:
            case ast.Subscript(slice=ast.Tuple(indices)) if work.order == "F":
                indices.reverse()
    if isinstance(last := tree.body[-1], ast.Expr):
        tree.body[-1] = ast.Return(last.value)
    parameters = ", ".join([*work.arrays, "part=slice(None)", "out=None"])
    function: Callable[..., Any] = dialects.define(
        parameters, ast.unparse(tree).splitlines(), work.numbers | {"xp": xp, "pair": pair}
    )
    return function


def parts(work: ArrayRow, blocks: int = 1) -> list[slice]:
    """Slices of the result's batch axis that cover it, each of that many blocks."""
    if not work.block:
        return [slice(None)]
    step = work.block * blocks
    return [slice(first, first + step) for first in range(0, work.shape[work.batch], step)]


def whole_result(work: Workload, xp: Any, functions: Mapping[str, Any]) -> Callable[[Any], Any]:
    """From a dict of arrays and numbers to the values in the region. `xp` is the library."""
    point = dialects.array_function(work.python, functions)
    extents = work.extents

    def compute(given: Any) -> Any:
        constants = {name: given[name] for name in work.constants}
        values = [xp.broadcast_to(v, extents) for v in point(operands(work, given) | constants)]
        if work.components:
            return xp.stack(values, work.component_axis)
        return values[0].sum() if work.is_sum else values[0]

    return compute
