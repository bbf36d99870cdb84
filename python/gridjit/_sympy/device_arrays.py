"""Views of a DeviceArray, which has no subscripts or reshape of its own."""

import math
from collections.abc import Sequence

from .._device_array import DeviceArray


def _view(
    array: DeviceArray, offset: int, shape: Sequence[int], strides: Sequence[int]
) -> DeviceArray:
    view = DeviceArray(array._array.restrided(offset if array.size else 0, shape, strides))
    view._uses = array._uses  # So that it waits for the same calls.
    return view


def element(array: DeviceArray, subscripts: Sequence[int]) -> DeviceArray:
    """``array[subscripts]``."""
    rank = len(subscripts)
    if rank > array.ndim:
        raise IndexError(f"the array has the shape {array.shape}")
    offset = sum(
        range(array.shape[dimension])[at] * array.strides[dimension]
        for dimension, at in enumerate(subscripts)
    )
    return _view(array, offset, array.shape[rank:], array.strides[rank:])


def unflattened(array: DeviceArray, shape: tuple[int, ...]) -> DeviceArray:
    """With its first dimension split into those of `shape`."""
    step, *others = array.strides
    steps = [step * math.prod(shape[at + 1 :]) for at in range(len(shape))]
    return _view(array, 0, shape + array.shape[1:], steps + others)
