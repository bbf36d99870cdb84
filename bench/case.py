"""A row's operands, and its right answer."""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

import gridjit as gj

from . import array_forms, dialects
from .workloads import Workload


def aligned(shape: tuple[int, ...], dtype: str, order: Any = "C") -> NDArray[Any]:
    """Zeros that start at a cache line, as every peer's expert would have them."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    memory = np.empty(size + 64, np.uint8)
    memory[:] = 0
    start = -memory.ctypes.data % 64
    return memory[start : start + size].view(dtype).reshape(shape, order=order)


class Case:
    def __init__(self, work: Workload, device: str) -> None:
        self.work = work
        self.device = device
        self.axes = {x: gj.linspace(-3, 3, n) for x, n in zip(work.axes, work.shape, strict=False)}
        self.coordinates = {x: np.asarray(axis, work.dtype) for x, axis in self.axes.items()}
        self.host_arrays = {name: self._input(i, name) for i, name in enumerate(work.arrays)}
        self.arrays = {name: gj.to_device(a, device) for name, a in self.host_arrays.items()}
        if device == "cpu":
            self.out: Any = aligned(work.out_shape, work.dtype, work.order)
        else:
            self.out = gj.eval("0", self._grid(), device=device, dtype=work.dtype, order=work.order)

    def _grid(self) -> dict[str, gj.Axis]:
        return {f"i{d}": gj.range(n) for d, n in enumerate(self.work.out_shape)}

    def _input(self, number: int, name: str) -> NDArray[Any]:
        array = aligned(*self.work.array_type(name), self.work.order)
        reals = array.reshape(-1, order="A").view(np.float64)
        pattern = np.random.default_rng(number).random(100_003)
        for first in range(0, reals.size, pattern.size):
            reals[first : first + pattern.size] = pattern[: reals.size - first]
        return array

    def spoil(self) -> None:
        """So that no stale result passes."""
        gj.eval("0", self._grid(), out=self.out)

    def is_right(self, result: Any) -> bool:
        places, expected = self._sample
        if self.device == "cpu":
            actual = np.asarray(result)[places]
        else:
            inputs = {f"i{d}": gj.to_device(at, self.device) for d, at in enumerate(places)}
            formula = "v[n] = u[{}]".format(", ".join(f"{i}[n]" for i in inputs)) if inputs else "u"
            actual = gj.eval(formula, inputs=inputs | {"u": result}).to_numpy()
        # Rounding its argument to a single moves the ripple's sin(8*r) by 2e-6.
        relative, absolute = (1e-4, 1e-5) if self.work.dtype == "float32" else (1e-10, 1e-12)
        return bool(np.allclose(actual, expected, rtol=relative, atol=absolute))

    @functools.cached_property
    def _sample(self) -> tuple[tuple[NDArray[Any], ...], NDArray[Any]]:
        """Some 100,000 places in the result, its corners among them, and NumPy's values there."""
        work = self.work
        if work.is_sum:
            return (), np.array(work.known_sum or self._sum())
        random = np.random.default_rng(0)
        places = tuple(np.r_[0, n - 1, random.integers(0, n, 100_000)] for n in work.out_shape)
        if work.kind == "commutator":
            n, m, k = places
            some = {x: a if x == "gamma" else a[..., k] for x, a in self.host_arrays.items()}
            return places, array_forms.commutator(some | work.constants)[n, m, np.arange(k.size)]
        grid = list(places)
        component = grid.pop(work.component_axis) if work.components else 0
        pairs = list(zip(grid, work.ranges, strict=True))
        inside = np.all([(r.start <= at) & (at < r.stop) for at, r in pairs], axis=0)
        within = tuple(np.clip(at - r.start, 0, len(r) - 1) for at, r in pairs)
        operands = array_forms.operands(work, self.coordinates | self.host_arrays)
        extents = work.extents
        given = {x: np.broadcast_to(a, extents)[within].astype(float) for x, a in operands.items()}
        values = self._meaning(given | work.constants)
        return places, np.where(inside, np.choose(component, values), 0)

    @functools.cached_property
    def _meaning(self) -> Any:
        return dialects.array_function(self.work.python, array_forms.numpy_functions())

    def _sum(self) -> float:
        operands = array_forms.operands(self.work, self.coordinates)
        return float(np.sum([self._meaning(operands | {"x": x})[0].sum() for x in operands["x"]]))
