"""Evaluates a formula into a DataArray, with the axes as its named coordinates."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

import gridjit

from . import _call, _core
from ._axes import Axes, Axis, as_axes
from ._errors import Error
from ._outline import is_lazy, outline, used_inputs

try:
    import xarray as xr
except ImportError as error:
    raise ImportError("gridjit.xarray needs xarray: pip install 'gridjit[xarray]'") from error

__all__ = ["eval"]


def eval(
    formula: str,
    axes: Axes | None = None,
    inputs: Mapping[Any, Any] | None = None,
    *,
    chunks: Any = None,
    **options: Any,
) -> Any:
    """As ``gridjit.eval``, but returns an ``xarray.DataArray``, or a ``Dataset`` of several.

    Inputs may be DataArrays, or `inputs` a Dataset. They broadcast by the names of their
    dimensions, which become axes after those in `axes`, and their coordinates must agree exactly.
    A dimension without coordinates is a ``range`` axis. One whose coordinates are no numbers, such
    as dates, can be reduced over, but is NaN as a number.

    With `chunks`, or an input that Dask holds, the result is lazy, as from ``gridjit.dask.eval``.
    A result from a GPU is copied to the host.
    """
    values = _call.as_dict(inputs)
    grid = _Grid(axes)
    values = used_inputs(formula, None, values)
    labelled = {name: value for name, value in values.items() if isinstance(value, xr.DataArray)}
    for name, array in labelled.items():
        grid.add(name, array)
    values |= {name: grid.in_order(array) for name, array in labelled.items()}

    description = outline(formula, grid.axes, values, options)[0].describe()
    for name in description.subscripted:
        if name in labelled and labelled[name].dims != tuple(grid.axes):
            raise Error(
                f"the DataArray {name} broadcasts by the names of its dimensions, which are not "
                f"those of the grid, {tuple(grid.axes)}; to subscript it, pass its .data"
            )
    if chunks is not None or any(map(is_lazy, values.values())):
        results = gridjit.dask.eval(formula, grid.axes, values, chunks=chunks, **options)
    else:
        results = gridjit.eval(formula, grid.axes, values, **options)
    if not isinstance(results, dict):
        return grid.label(results, description.results[0])
    arrays = {each.name: grid.label(results[each.name], each) for each in description.results}
    try:
        xr.align(*arrays.values(), join="exact", copy=False)
    except ValueError as error:
        raise Error(
            f"the results differ in range, so no Dataset holds them; ask for each alone: {error}"
        ) from None
    return xr.Dataset(arrays)


class _Grid:
    """The axes of a call, and the coordinates that its results take over."""

    def __init__(self, axes: Axes | None) -> None:
        self._coordinates: dict[Hashable, xr.Variable] = {}
        self._disputed: set[Hashable] = set()
        bare: Any = axes
        if isinstance(axes, Mapping):
            bare = dict(axes)
            for name, value in axes.items():
                if isinstance(value, xr.DataArray) and value.ndim == 1:
                    self._coordinates[name] = xr.Variable(name, value.values, value.attrs)
                    bare[name] = _numbers(self._coordinates[name])
        self.axes: dict[str, Axis] = as_axes(bare)
        for name, axis in self.axes.items():
            self._coordinates.setdefault(name, xr.Variable(name, np.asarray(axis)))

    def add(self, name: str, array: xr.DataArray) -> None:
        for key, size in array.sizes.items():
            dimension = str(key)
            own = array.coords[key].variable if key in array.coords else None
            known = self._coordinates.get(key)
            if dimension in self.axes and len(self.axes[dimension]) != size:
                raise Error(
                    f"{name} has {size} points along {key}, not {len(self.axes[dimension])}",
                    "extent",
                )
            if own is None:
                self.axes.setdefault(dimension, gridjit.range(size))
            elif known is None:
                self._coordinates[key] = own
                self.axes[dimension] = gridjit.axis(_numbers(own))
            elif not own.equals(known):
                raise Error(f"{name} has other coordinates along {key}; align it first", "extent")
        for key, other in array.coords.items():
            if key in array.dims or key in self.axes:
                continue
            if not self._coordinates.setdefault(key, other.variable).equals(other.variable):
                self._disputed.add(key)

    def in_order(self, array: xr.DataArray) -> Any:
        """Its elements, with a dimension for each axis."""
        data = array.transpose(*(name for name in self.axes if name in array.dims)).data
        places = [slice(None) if name in array.dims else None for name in self.axes]
        return data[tuple(places)] if places else data

    def label(self, values: Any, result: _core.ResultInfo) -> xr.DataArray:
        names = [
            each.name or ("component" if each.holds_components else f"dim_{d}")
            for d, each in enumerate(result.dimensions)
        ]
        parts: dict[Hashable, slice] = {}
        coordinates: dict[Hashable, Any] = {}
        for name, each in zip(names, result.dimensions, strict=True):
            if name not in self.axes and each.name:
                coordinates[name] = np.arange(each.first, each.first + each.extent)
            elif name in self.axes and each.first + each.extent <= len(self.axes[name]):
                parts[name] = slice(each.first, each.first + each.extent)
        for key, variable in self._coordinates.items():
            if key not in self._disputed and all(name in parts for name in variable.dims):
                coordinates[key] = variable.isel(parts, missing_dims="ignore")
        if isinstance(values, gridjit.DeviceArray):
            values = values.to_numpy()
        array = xr.DataArray(values, coordinates, names)
        array.name = result.name or None
        return array


def _numbers(coordinates: xr.Variable) -> Any:
    if coordinates.dtype.kind in "biuf":
        return coordinates.values
    return np.full(coordinates.shape, np.nan)
