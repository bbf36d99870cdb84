"""Converts numbers, lists and NumPy arrays, and refuses those whose meaning would be lost."""

import itertools
import numbers
import operator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._errors import Error, type_name

NATIVE_TYPES = frozenset(np.dtype(code) for code in "?bhiqBHIQfdFD")
LEAST_INTEGER, MOST_INTEGER = -(2**63), 2**64 - 1


def whole_number(value: Any, role: str, bits: int = 64) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise Error(f"{role} is a whole number, not {value!r}") from None
    if number.bit_length() >= bits:
        raise Error(f"{role} is {number}, which is too large")
    return number


def is_scalar(value: Any) -> bool:
    return isinstance(value, numbers.Complex | np.bool_) and not isinstance(value, np.timedelta64)


def scalar(value: Any, role: str) -> int | float | complex:
    """An integer stays one if 64 bits hold it, and NumPy's doubles keep their precision."""
    if isinstance(value, np.float64 | np.complex128):
        return value
    if (
        isinstance(value, numbers.Integral | np.bool_)
        and LEAST_INTEGER <= int(value) <= MOST_INTEGER
    ):
        return int(value)
    return as_float(value, role)


def as_float(value: Any, role: str) -> float | complex:
    try:
        number = float(value) if isinstance(value, numbers.Real | np.bool_) else complex(value)
    except OverflowError:
        raise Error(f"{role} is too large for a float") from None
    if isinstance(value, numbers.Integral) and number != int(value):
        raise Error(f"{role} is {value}, which a float would round; write float(...) to allow that")
    return number


def rounds_as_floats(array: NDArray[Any]) -> bool:
    """Whether it holds integers that float64 does not."""
    if array.dtype.kind not in "iu":
        return False
    return any(float(n) != n for n in array[np.abs(array.astype(float)) >= 2**53].tolist())


def native_type(dtype: np.dtype[Any], role: str) -> np.dtype[Any]:
    """The type that an input of `dtype` is read as."""
    native = dtype.newbyteorder("=") if dtype.kind in "biufc" else dtype
    if native == np.float16:
        return np.dtype(np.float32)
    if native not in NATIVE_TYPES:
        raise Error(
            f"{role} holds {dtype}, but gridjit computes with booleans, integers, and real or "
            "complex floats of up to 64 bits; convert it first"
        )
    return native


def require_bare(array: Any, role: str) -> None:
    """Refuses a subclass of ndarray that means more than its elements."""
    kind: Any = type(array)
    if kind is np.ndarray:
        return
    if isinstance(array, np.ma.MaskedArray):
        raise Error(f"{role} is a masked array, whose mask would be lost; use .filled(np.nan)")
    if (
        isinstance(array, np.matrix)
        or kind.__array_ufunc__ is not np.ndarray.__array_ufunc__
        or kind.__array_function__ is not np.ndarray.__array_function__
        or any(hasattr(array, name) for name in ("mask", "unit", "units"))
    ):
        raise Error(
            f"{role} is a {type_name(array)}, whose own arithmetic or units would be lost; "
            "to use its bare numbers, pass np.asarray(...)"
        )


def from_array(array: NDArray[Any], role: str) -> NDArray[Any]:
    require_bare(array, role)
    dtype = native_type(array.dtype, role)
    return np.asarray(array) if array.dtype == dtype else np.array(array, dtype)


def from_list(values: Any, role: str) -> NDArray[Any]:
    """Lists, tuples and ranges, nested or not."""
    try:
        array = np.array(values)
    except (TypeError, ValueError) as error:
        raise Error(f"{role} is no regular array of numbers: {error}") from None
    # NumPy has dropped any masks and units, and rounded integers that stand among floats.
    level = [] if isinstance(values, range) else list(values)
    while not set(map(type, level)) <= ({float, bool} if array.dtype.kind in "fc" else {int, bool}):
        for item in level:
            if isinstance(item, np.ndarray):
                require_bare(item, f"an element of {role}")
            elif not is_scalar(item) and not isinstance(item, list | tuple | range):
                raise Error(f"{role} has a {type_name(item)} among its elements")
            elif is_scalar(item) and array.dtype.kind in "fc":
                as_float(item, f"an element of {role}")
        level = list(itertools.chain(*(item for item in level if isinstance(item, list | tuple))))
    return from_array(array, role)
