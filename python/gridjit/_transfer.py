"""Copies arrays between devices."""

from typing import Any

import numpy as np

from . import _core, _operands
from ._device_array import DeviceArray
from ._engine import eval


def to_device(array: Any, device: str) -> Any:
    """`array` as a NumPy array for "cpu", or a DeviceArray for "cuda" or "cuda:N".

    It is copied, unless it is that already. Calls never move arrays between devices themselves.
    """
    device = _core.resolve_device(str(device))
    if isinstance(array, DeviceArray) and array.device == device:
        return array
    source = _operands.input_array(array, "the array")
    if device == "cpu":
        is_own = isinstance(array, np.ndarray) or _operands.is_on_gpu(source)
        return _operands.on_host(source) if is_own else _operands.on_host(source).copy()
    if isinstance(source, _core.Array) and source.device == device:
        return eval("u", inputs={"u": array}, dtype=source.dtype)
    if isinstance(source, np.ndarray) and not source.flags.f_contiguous:
        source = np.ascontiguousarray(source)
    moved = _core.copy_to(source, device)
    assert isinstance(moved, _core.Array)
    return DeviceArray(moved)
