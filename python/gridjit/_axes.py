"""The axes that span a grid."""

import builtins
import numbers
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _core, _pandas
from ._errors import Error, type_name
from ._host_arrays import is_scalar, rounds_as_floats, whole_number
from ._operands import input_array, on_host


class Axis:
    """An immutable sequence of coordinates, from linspace, cells, periodic, geomspace, range or
    axis. Uniform axes store none, so they may be of any length."""

    __module__ = "gridjit"
    __slots__ = ("_arguments", "_axis", "_index", "_maker")

    def __init__(self, axis: _core.Axis, maker: Callable[..., "Axis"], *arguments: Any) -> None:
        self._axis = axis
        self._maker = maker
        self._arguments = arguments
        # That of the pandas Series that it was made from.
        self._index: Any = None

    def window(self, lo: int, hi: int) -> "Axis":
        """Positions `lo` to `hi` - 1, for one block of a decomposed domain.

        Uniform axes extend beyond their ends, for ghost cells, and periodic ones wrap. Coordinates
        and ``index`` stay those of this axis.
        """
        lo, hi = whole_number(lo, "lo"), whole_number(hi, "hi")
        return Axis(self._axis.window(lo, hi), Axis.window, self, lo, hi)

    def __len__(self) -> int:
        return len(self._axis)

    def __getitem__(self, position: int) -> float:
        position = whole_number(position, "a position (for a slice, call window)")
        return self._axis.at(builtins.range(len(self))[position])

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("the coordinates of an axis are always a copy")
        whole = self
        while whole._maker is Axis.window:
            whole = whole._arguments[0]
        own = np.int64 if whole._maker is range else np.float64
        return np.asarray(self._axis.coordinates(), own if dtype is None else dtype)

    def __reduce__(self) -> tuple[Any, ...]:
        return self._maker, self._arguments or (self._axis.coordinates(),)

    def __repr__(self) -> str:
        if self._maker is Axis.window:
            return "{}.window({}, {})".format(*self._arguments)
        return f"{self._maker.__name__}({', '.join(map(repr, self.__reduce__()[1]))})"


Axes: TypeAlias = Mapping[str, Axis | ArrayLike]


def _between(maker: Callable[..., Axis], a: float, b: float, n: int) -> Axis:
    for end in (a, b):
        if not is_scalar(end) or not isinstance(end, numbers.Real):
            raise Error(f"the ends of {maker.__name__} are real numbers, not {end!r}")
    arguments = float(a), float(b), whole_number(n, "the number of points")
    return Axis(getattr(_core, maker.__name__)(*arguments), maker, *arguments)


def linspace(a: float, b: float, n: int) -> Axis:
    """`n` points from `a` to `b`, with the bits of numpy.linspace."""
    return _between(linspace, a, b, n)


def cells(a: float, b: float, n: int) -> Axis:
    """The centres of `n` equal cells between `a` and `b`."""
    return _between(cells, a, b, n)


def periodic(a: float, b: float, n: int) -> Axis:
    """`n` points from `a`, with `b` left out."""
    return _between(periodic, a, b, n)


def geomspace(a: float, b: float, n: int) -> Axis:
    """`n` points from `a` to `b` in equal ratios."""
    return _between(geomspace, a, b, n)


def range(n: int) -> Axis:
    """The integers from 0 to `n` - 1. Unlike other axes, it can be a subscript."""
    n = whole_number(n, "the number of points")
    return Axis(_core.range(n), range, n)


def axis(coordinates: Axis | ArrayLike) -> Axis:
    """An axis with a copy of these coordinates. Calls do this to any array in their `axes`."""
    return _as_axis(coordinates, "an axis")


def _as_axis(value: Any, role: str) -> Axis:
    if isinstance(value, Axis):
        return value
    if isinstance(value, builtins.range) and value.start == 0 and value.step == 1:
        return range(len(value))
    if is_scalar(value):
        raise Error(f"{role} is the number {value}; give it as an input, or write [{value}]")
    array = on_host(input_array(value, role))
    if array.ndim != 1 or array.dtype.kind == "c":
        raise Error(f"{role} is a 1-D real array, not one of {array.dtype} of shape {array.shape}")
    if rounds_as_floats(array):
        raise Error(
            f"{role} has integers that float64 would round; give it as an input, which keeps them "
            "exact, or write .astype(float)"
        )
    made = Axis(_core.table(np.require(array, np.float64, ["C", "A"])), axis)
    made._index = _pandas.index_of(value)
    return made


def as_axes(axes: Axes | None) -> dict[str, Axis]:
    if axes is None:
        return {}
    if not isinstance(axes, Mapping):
        raise Error(f"axes is a dict from names to axes, not a {type_name(axes)}")
    return {name: _as_axis(value, f"the axis {name}") for name, value in axes.items()}


def core_axes(axes: Any) -> dict[str, _core.Axis]:
    try:
        return {name: value._axis for name, value in axes.items()}
    except AttributeError:
        return {name: value._axis for name, value in as_axes(axes).items()}


def indexes_of(axes: Axes | None) -> dict[str, Any]:
    """By axis: the index of the pandas Series that it is or was made from, or None."""
    return {
        name: value._index if isinstance(value, Axis) else _pandas.index_of(value)
        for name, value in (axes or {}).items()
    }
