"""The grid that DataArrays span, and the coordinates that results take over from them."""

import itertools
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import xarray as xr

from . import _axes, _core
from ._device_array import DeviceArray
from ._errors import Error
from ._host_arrays import rounds_as_floats
from ._label_indices import Names

_RESERVED = frozenset(("and", "or", "not", "for", "in", "repeat", "while"))


def is_name(key: Hashable) -> bool:
    return isinstance(key, str) and key.isidentifier() and key not in _RESERVED


class LabelledGrid:
    def __init__(self, axes: _axes.Axes | None) -> None:
        self._coordinates: dict[Hashable, xr.Variable] = {}
        self._disputed: set[Hashable] = set()
        # The axes whose coordinates are dates, say, or integers that an axis would round.
        self.without_numbers: set[str] = set()
        bare: Any = axes
        if isinstance(axes, Mapping):
            bare = dict(axes)
            for name, value in axes.items():
                if isinstance(value, xr.DataArray) and value.ndim == 1:
                    self._coordinates[name] = xr.Variable(name, value.values, value.attrs)
                    bare[name] = self._numbers(name, self._coordinates[name])
        self.axes = _axes.as_axes(bare)
        self.declared = set(self.axes)
        self._dimensions: dict[str, Hashable] = {name: name for name in self.axes}
        for name, axis in self.axes.items():
            self._coordinates.setdefault(name, xr.Variable(name, np.asarray(axis)))

    def _numbers(self, name: str, coordinates: xr.Variable) -> Any:
        if coordinates.dtype.kind in "biuf" and not rounds_as_floats(coordinates.values):
            return coordinates.values
        self.without_numbers.add(name)
        # Positions, since any others could be taken for subscripts in u[time].
        return np.arange(float(coordinates.size))

    def _axis_name(self, key: Hashable) -> str:
        for name, known in self._dimensions.items():
            if known == key:
                return name
        name = str(key) if is_name(key) else f"_dimension_{len(self._dimensions)}"
        self._dimensions[name] = key
        return name

    def add(self, role: str, array: xr.DataArray) -> None:
        for key, size in array.sizes.items():
            name = self._axis_name(key)
            own = array.coords[key].variable if key in array.coords else None
            known = self._coordinates.get(key)
            if name in self.axes and len(self.axes[name]) != size:
                raise Error(
                    f"{role} has {size} points along {key}, not {len(self.axes[name])}", "extent"
                )
            if own is None:
                self.axes.setdefault(name, _axes.range(size))
            elif known is None:
                self._coordinates[key] = own
                self.axes[name] = _axes.axis(self._numbers(name, own))
            elif not own.equals(known):
                raise Error(f"{role} has other coordinates along {key}; align it first", "extent")
        for key, other in array.coords.items():
            if key in array.dims or key in self.axes:
                continue
            if not self._coordinates.setdefault(key, other.variable).equals(other.variable):
                self._disputed.add(key)

    def other_coordinates(self) -> dict[str, xr.Variable]:
        """Those that are no axes, such as the latitudes of a curved grid."""
        return {
            str(key): variable
            for key, variable in self._coordinates.items()
            if is_name(key) and key not in self.axes
        }

    def require_agreed(self, name: str) -> None:
        if name in self._disputed:
            raise Error(f"the inputs disagree on the coordinate {name}; give it as an input")

    def in_order(self, array: xr.DataArray | xr.Variable) -> Any:
        """Its elements, with a dimension for each axis from its own first on."""
        keys = self.order_of(array)
        data = array.transpose(*(key for key in keys if key is not None)).data
        places = [None if key is None else slice(None) for key in keys]
        return data[tuple(places)] if places else data

    def order_of(self, array: xr.DataArray | xr.Variable) -> tuple[Hashable | None, ...]:
        """The dimensions that `in_order` gives it, with None for those that it adds."""
        keys = (self._dimensions[name] for name in self.axes)
        from_first = itertools.dropwhile(lambda key: key not in array.dims, keys)
        return tuple(key if key in array.dims else None for key in from_first)

    def dimensions(self) -> dict[str, Hashable]:
        """By axis."""
        return dict(self._dimensions)

    def _axes_of(self, result: _core.ResultInfo, found: Names) -> list[str]:
        """For each dimension the axis that it lies along, or else its own name."""
        names = [each.name for each in result.dimensions]
        keys = [found.get((result.name, d)) for d in range(len(names))]
        for d, each in enumerate(result.dimensions):
            if keys[d] is None or keys.count(keys[d]) > 1:
                continue
            axis = self._axis_name(keys[d])
            # The last point of v[i] = u[i-1] has no coordinate.
            if each.first + each.extent <= len(self.axes[axis]):
                names[d] = axis
        return names

    def label(self, values: Any, result: _core.ResultInfo, found: Names) -> xr.DataArray:
        keys: list[Hashable] = []
        parts: dict[Hashable, slice] = {}
        coordinates: dict[Hashable, Any] = {}
        for each, name in zip(result.dimensions, self._axes_of(result, found), strict=True):
            unnamed = "component" if each.holds_components else f"dim_{len(keys)}"
            keys.append(self._dimensions.get(name, name or unnamed))
            if name not in self.axes and name:
                coordinates[keys[-1]] = np.arange(each.first, each.first + each.extent)
            elif name and each.first + each.extent <= len(self.axes[name]):
                parts[keys[-1]] = slice(each.first, each.first + each.extent)
        for key, variable in self._coordinates.items():
            if key not in self._disputed and all(each in parts for each in variable.dims):
                coordinates[key] = variable.isel(parts, missing_dims="ignore")
        array = xr.DataArray(
            values.to_numpy() if isinstance(values, DeviceArray) else values, coordinates, keys
        )
        array.name = result.name or None
        return array
