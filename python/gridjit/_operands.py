"""Takes in the arrays of any library, through the buffer protocol and DLPack."""

import sys
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _core, _host_arrays, _pandas
from ._device_array import DeviceArray
from ._errors import Error, type_name
from ._streams import DEFAULT_STREAM

Array: TypeAlias = NDArray[Any] | _core.Array

_DLPACK_GPUS = (2, 13)  # CUDA's device memory and managed memory.


def is_on_gpu(value: object) -> bool:
    return type(value) is _core.Array and value.device != "cpu"


def exports_from_gpu(value: Any) -> bool:
    """Of an array as it was given."""
    return hasattr(value, "__dlpack_device__") and value.__dlpack_device__()[0] in _DLPACK_GPUS


def is_list(value: object) -> bool:
    return isinstance(value, list | tuple | range)


def library_of(value: object) -> str:
    return type(value).__module__.partition(".")[0]


def _through_dlpack(value: Any, role: str, stream: int, is_written: bool) -> _core.Array:
    # PyTorch negates some views lazily, and exports them as they were.
    if hasattr(value, "resolve_neg") and (value.is_neg() or value.is_conj()):
        if is_written:
            raise Error(f"{role} is a negated or conjugated view, which cannot be written")
        value = value.resolve_conj().resolve_neg()
    torch: Any = sys.modules.get("torch")
    is_tensor = torch is not None and isinstance(value, torch.Tensor)
    if is_tensor and is_written and not value.is_inference():
        # Or a gradient would quietly be taken from the new values.
        torch.autograd.graph.increment_version(value)
    # It exports from its current GPU alone.
    if is_tensor and value.is_cuda and value.device.index != torch.cuda.current_device():
        with torch.cuda.device(value.device):
            return _through_dlpack(value, role, stream, is_written)
    try:
        ordering = {"stream": stream} if exports_from_gpu(value) else {}
        try:
            capsule = value.__dlpack__(max_version=(1, 0), **ordering)
        except TypeError:
            capsule = value.__dlpack__(**ordering)
        return _core.from_dlpack(capsule, is_written)
    except Exception as error:
        raise Error(f"{role}, a {type_name(value)}, cannot be shared: {error}") from error


def _shared(value: Any, role: str, stream: int, is_written: bool) -> Array:
    if isinstance(value, DeviceArray):
        return value._before(stream)
    if isinstance(value, np.ndarray):
        return value
    if _pandas.is_column(value):
        if is_written:
            raise Error(f"{role} is a pandas column, which may share its memory; assign the result")
        return _pandas.to_numpy(value, role)
    if hasattr(value, "__dlpack__"):
        return _through_dlpack(value, role, stream, is_written)
    if not isinstance(value, bytes | np.generic):
        try:
            return np.asarray(memoryview(value))
        except (TypeError, ValueError, BufferError):
            pass
    advice = "give a number, a list, or an array with the buffer protocol or DLPack"
    if library_of(value) in ("dask", "xarray"):
        advice = f"use gridjit.{library_of(value)}.eval"
    elif _pandas.is_frame(value):
        advice = "give one column, with a label that no other has, or for a matrix .to_numpy()"
    elif hasattr(value, "__array__") and not isinstance(value, np.generic):
        advice = "to use its bare numbers, without any labels, mask or units, pass np.asarray(...)"
    raise Error(f"{role} is a {type_name(value)}; {advice}")


def input_array(value: Any, role: str, stream: int = DEFAULT_STREAM) -> Array:
    """On a GPU, `stream` is made to wait for the work that is queued on the array."""
    if is_list(value):
        return _host_arrays.from_list(value, role)
    array = _shared(value, role, stream, is_written=False)
    return _host_arrays.from_array(array, role) if isinstance(array, np.ndarray) else array


def input_value(
    value: Any, name: str, stream: int = DEFAULT_STREAM
) -> int | float | complex | Array:
    if _host_arrays.is_scalar(value):
        return _host_arrays.scalar(value, f"the input {name}")
    return input_array(value, f"the input {name}", stream)


def output_array(value: Any, role: str, stream: int) -> Array:
    if is_list(value) or _host_arrays.is_scalar(value):
        raise Error(f"{role} is a {type_name(value)}, which cannot be written in place")
    # Its DLPack does not say so.
    if library_of(value) in ("jax", "jaxlib"):
        raise Error(f"{role} is a JAX array, which must not change; take the result instead")
    array = _shared(value, role, stream, is_written=True)
    if isinstance(array, np.ndarray):
        _host_arrays.require_bare(array, role)
        if _host_arrays.native_type(array.dtype, role) != array.dtype:
            raise Error(f"{role} holds {array.dtype}, which gridjit can read but not write")
        if not array.flags.writeable:
            raise Error(f"{role} is read-only")
    return array


def on_host(array: Array) -> NDArray[Any]:
    moved = _core.copy_to(array, "cpu")
    return np.asarray(moved.exported() if isinstance(moved, _core.Array) else moved)
