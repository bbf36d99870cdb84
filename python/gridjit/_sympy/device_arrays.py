"""Takes a DeviceArray apart, and reshapes one. It has no views, so each takes a copy on its GPU."""

import math
from collections.abc import Sequence
from typing import Any

import gridjit

from .._device_array import DeviceArray


def _gathered(array: DeviceArray, leading: Sequence[str], shape: Sequence[int], rank: int) -> Any:
    """Reads with the `leading` subscripts, in which the first `rank` indices of `shape` stand."""
    axes = {f"i{dimension}": range(extent) for dimension, extent in enumerate(shape)}
    subscripts = ", ".join([*leading, *list(axes)[rank:]])
    return gridjit.eval(f"u[{subscripts}]", axes, {"u": array}, dtype=array.dtype)


def element(array: DeviceArray, subscripts: Sequence[int]) -> Any:
    """``array[subscripts]``."""
    if len(subscripts) > array.ndim or not all(
        -extent <= at < extent for at, extent in zip(subscripts, array.shape, strict=False)
    ):
        raise IndexError(f"the array has the shape {array.shape}")
    return _gathered(array, [str(at) for at in subscripts], array.shape[len(subscripts) :], 0)


def unflattened(array: DeviceArray, shape: tuple[int, ...]) -> Any:
    """With its first dimension split into those of `shape`."""
    row = " + ".join(f"{math.prod(shape[at + 1 :])}*i{at}" for at in range(len(shape)))
    return _gathered(array, [row], shape + array.shape[1:], len(shape))
