"""A row's operands, and its right answer."""

import functools
import math
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

import gridjit as gj

from . import array_forms, dialects, step_forms
from .array_rows import ArrayRow
from .row import Input
from .step_rows import StepRow
from .workloads import Workload

Work: TypeAlias = Workload | ArrayRow
# Places in the result, by dimension, and NumPy's values there.
Sample: TypeAlias = tuple[tuple[NDArray[Any], ...], NDArray[Any]]


def aligned(shape: tuple[int, ...], dtype: str, order: Any = "C") -> NDArray[Any]:
    """Zeros that start at a cache line, as every peer's expert would have them."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    memory = np.empty(size + 64, np.uint8)
    memory[:] = 0
    start = -memory.ctypes.data % 64
    return memory[start : start + size].view(dtype).reshape(shape, order=order)


def written_bytes(work: Work) -> int:
    count = len(work.shape) if isinstance(work, Workload) and work.components else 1
    return count * work.points * np.dtype(work.dtype).itemsize


def traffic(work: Work) -> int:
    """The bytes that must be read and written."""
    read = (math.prod(a.shape) * np.dtype(a.dtype).itemsize for a in work.arrays.values())
    return written_bytes(work) + sum(read)


def axes_of(work: Work) -> dict[str, gj.Axis]:
    if isinstance(work, StepRow):
        return {x: make(*arguments) for x, (make, *arguments) in work.axes.items()}
    names = work.axes if isinstance(work, Workload) else ""
    return {x: gj.linspace(-3, 3, n) for x, n in zip(names, work.shape, strict=False)}


def options_of(work: Work) -> dict[str, Any]:
    """Those of gridjit's options that the row needs."""
    options: dict[str, Any] = {"precision": "single" if work.dtype == "float32" else None}
    if isinstance(work, Workload):
        options |= {"components": work.components, "region": work.region}
    if isinstance(work, StepRow) and work.result:
        options["results"] = [work.result]
    return {name: value for name, value in options.items() if value}


def _filled(kind: Input, order: str, seed: int) -> NDArray[Any]:
    array, random = aligned(kind.shape, kind.dtype, order), np.random.default_rng(seed)
    flat = array.reshape(-1, order="A")
    if kind.limit:
        flat[:] = random.integers(0, kind.limit, flat.size, flat.dtype)
    else:
        random.random(out=flat.view(np.float64))
    return array


def _places(shape: tuple[int, ...], count: int) -> tuple[NDArray[Any], ...]:
    """The first and last corners are among them."""
    random = np.random.default_rng(0)
    return tuple(np.r_[0, n - 1, random.integers(0, n, count)] for n in shape)


def _array_sample(work: ArrayRow, arrays: dict[str, Any]) -> Sample:
    """From up to 32 of the row's blocks, since all would take NumPy seconds."""
    form = array_forms.defined(work, work.forms[0], np)
    given = {x: array_forms.turned(work, array) for x, array in arrays.items()}
    if not work.shape:
        return (), np.array(form(**given))
    parts = array_forms.parts(work)
    chosen = np.linspace(0, len(parts) - 1, min(len(parts), 32), dtype=int)
    places, expected = [], []
    for part in (parts[number] for number in chosen):
        values = array_forms.turned(work, form(**given, part=part))
        own = list(_places(values.shape, min(8 * values.size, 100_000 // len(chosen))))
        expected.append(values[tuple(own)])
        own[work.batch] += part.start or 0
        places.append(own)
    return tuple(np.concatenate(places, axis=1)), np.concatenate(expected)


def _point_sample(work: Workload, given: dict[str, Any]) -> Sample:
    meaning = dialects.array_function(work.python, array_forms.numpy_functions())
    operands = array_forms.operands(work, given)
    if work.is_sum:
        planes = (meaning(operands | {"x": x})[0].sum() for x in operands["x"])
        return (), np.array(work.known_sum or np.sum(list(planes)))
    places = _places(work.out_shape, 100_000)
    grid = list(places)
    component = grid.pop(work.component_axis) if work.components else 0
    pairs = list(zip(grid, work.ranges, strict=True))
    inside = np.all([(r.start <= at) & (at < r.stop) for at, r in pairs], axis=0)
    within = tuple(np.clip(at - r.start, 0, len(r) - 1) for at, r in pairs)
    some = {x: np.broadcast_to(a, work.extents)[within].astype(float) for x, a in operands.items()}
    return places, np.where(inside, np.choose(component, meaning(some | work.constants)), 0)


class Case:
    def __init__(self, work: Work, device: str) -> None:
        self.work = work
        self.device = device
        self.axes = axes_of(work)
        self.coordinates = {x: np.asarray(axis, work.dtype) for x, axis in self.axes.items()}
        self.host_arrays = {
            name: _filled(kind, work.order, seed)
            for seed, (name, kind) in enumerate(work.arrays.items())
        }
        if isinstance(work, StepRow) and work.prepare:
            work.prepare(**self.host_arrays)
        self.arrays = {name: gj.to_device(a, device) for name, a in self.host_arrays.items()}
        if device == "cpu":
            self.out: Any = aligned(work.out_shape, work.dtype, work.order)
        else:
            self.out = gj.eval("0", self._grid(), device=device, dtype=work.dtype, order=work.order)

    def _grid(self) -> dict[str, gj.Axis]:
        return {f"i{d}": gj.range(n) for d, n in enumerate(self.work.out_shape)}

    def spoil(self) -> None:
        """So that no stale result passes, nor one that is only added to."""
        gj.eval("-1" if isinstance(self.work, ArrayRow) else "0", self._grid(), out=self.out)

    def is_right(self, result: Any) -> bool:
        if isinstance(self.work, StepRow):
            # Any cell, or any seam between tiles, could be the wrong one, so all are compared.
            whole, tolerance = gj.to_device(result, "cpu"), self.work.tolerance
            is_alike = whole.shape == self.work.shape
            return is_alike and bool(np.allclose(whole, self._whole, tolerance, tolerance))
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
    def _whole(self) -> Any:
        assert isinstance(self.work, StepRow)
        form = array_forms.defined(self.work, self.work.forms[0], step_forms.NumPy())
        return form(**self.host_arrays)

    @functools.cached_property
    def _sample(self) -> Sample:
        if isinstance(self.work, ArrayRow):
            return _array_sample(self.work, self.host_arrays)
        return _point_sample(self.work, self.coordinates | self.host_arrays)
