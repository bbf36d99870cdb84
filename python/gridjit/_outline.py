"""A call with the types and shapes of its arrays in place of their elements."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np

from . import _call, _core, _host_arrays, _operands, _options, _pandas
from ._axes import Axes, Axis, as_axes, core_axes, indexes_of
from ._engine import Engine, default_engine
from ._errors import Error


@dataclasses.dataclass(frozen=True)
class Outline:
    """It is small and pickles, so it can go to each worker."""

    formula: str
    axes: dict[str, Axis]
    scalars: dict[str, int | float | complex]
    arrays: dict[str, tuple[str, tuple[int, ...]]]
    options: dict[str, Any]
    # The engine refuses `phase = 1` beside an unread array `phase` only if it is shown that.
    unread: tuple[str, ...]
    # The inputs and dimensions that reductions over an index cross the chunks of.
    cuts: tuple[tuple[str, int], ...] = ()
    # None for the default one.
    engine: Engine | None = None

    def describe(self) -> _core.Description:
        return core_engine(self.engine).describe(*self._arguments())

    def split(self) -> _core.Split:
        split = core_engine(self.engine).split(*self._arguments())
        return split.across(list(self.cuts)) if self.cuts else split

    def _arguments(self) -> tuple[str, dict[str, _core.Axis], dict[str, Any], _core.Options]:
        stand_ins = {
            name: np.broadcast_to(np.zeros((), dtype), shape)
            for name, (dtype, shape) in self.arrays.items()
        }
        inputs = {**self.scalars, **stand_ins, **dict.fromkeys(self.unread, np.empty(0))}
        return self.formula, core_axes(self.axes), inputs, _options.parse(self.options)


def core_engine(engine: Engine | None) -> _core.Engine:
    if not isinstance(engine, Engine | None):
        raise Error("engine is an option; for the input, write inputs={'engine': ...}")
    return (engine or default_engine())._engine


def is_lazy(value: object) -> bool:
    return hasattr(value, "__dask_graph__") and hasattr(value, "numblocks")


def used_inputs(
    formula: str, axes: Axes | None, inputs: dict[str, Any], engine: Engine | None
) -> dict[str, Any]:
    """In the order of their first use."""
    _options.require_text(formula)
    used = core_engine(engine).inputs_of(formula, core_axes(axes), inputs)
    return {name: inputs[name] for name in used if name in inputs}


def outline(
    formula: str,
    axes: Axes | None,
    inputs: Mapping[str, Any] | None,
    options: dict[str, Any],
    engine: Engine | None = None,
) -> tuple[Outline, dict[str, Any]]:
    """Also returns the arrays that the formula uses: Dask's as they are, and others converted."""
    grid = as_axes(axes)
    scalars: dict[str, int | float | complex] = {}
    arrays: dict[str, Any] = {}
    types = {}
    given = _call.as_dict(inputs, formula)
    used = used_inputs(formula, grid, given, engine)
    _pandas.require_one_index(used, indexes_of(grid))
    for name, value in used.items():
        if not is_lazy(value):
            value = _operands.input_value(value, name)
        if isinstance(value, int | float | complex):
            scalars[name] = value
            continue
        if np.isnan(value.shape).any():
            raise Error(f"the input {name} has unknown chunk sizes; call compute_chunk_sizes()")
        arrays[name] = value
        dtype = _host_arrays.native_type(np.dtype(value.dtype), f"the input {name}")
        types[name] = dtype.name, tuple(value.shape)
    unread = tuple(
        name
        for name, value in given.items()
        if name not in used
        and name in formula
        and not _host_arrays.is_scalar(value)
        and not _pandas.is_text(value)
    )
    return Outline(formula, grid, scalars, types, options, unread, engine=engine), arrays
