"""Takes in numexpr's operands, on the host or on a GPU, and lays its results out."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _operands
from .._device_array import DeviceArray
from .._engine import default_engine
from .._host_arrays import NATIVE_TYPES, require_bare
from . import _kinds
from ._kinds import Kind


class Array(NamedTuple):
    data: Any  # A NumPy array, or as it was given if it is on a GPU.
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    device: str | None = None

    @property
    def is_fortran(self) -> bool:
        """Whether its memory runs faster along its first dimension than along its last."""
        steps = [abs(s) for s, extent in zip(self.strides, self.shape, strict=True) if extent > 1]
        return len(steps) > 1 and steps[0] < steps[-1]


def _means_more(array: NDArray[Any]) -> bool:
    """numexpr would sum the masked elements too, and add metres to kilometres."""
    return bool(np.ma.is_masked(array)) or hasattr(array, "unit") or hasattr(array, "units")


def take(value: Any, role: str) -> Array:
    if not isinstance(value, np.ndarray) and _operands.exports_from_gpu(value):
        shared: Any = (
            value if isinstance(value, DeviceArray) else _operands.input_array(value, role)
        )
        shape, strides = tuple(shared.shape), tuple(shared.strides)
        return Array(value, np.dtype(shared.dtype), shape, strides, shared.device)
    if isinstance(value, np.ndarray) and type(value) is not np.ndarray and _means_more(value):
        require_bare(value, role)
    array = np.asarray(value)
    return Array(array, array.dtype, array.shape, array.strides)


def require_cast(source: np.dtype[Any], target: np.dtype[Any], casting: Any, role: str) -> None:
    if not np.can_cast(source, target, casting):
        raise TypeError(
            f"{role} could not be cast from {source!r} to {target!r} according to the rule "
            f"{casting!r}"
        )


def held_as(dtype: np.dtype[Any], declared: Kind) -> Kind | None:
    """The kind of an operand that the formula can read as it is."""
    kind = _kinds.of_dtype(dtype)
    return kind if dtype in NATIVE_TYPES and dtype != np.uint64 and kind <= declared else None


def converted(array: Array, kind: Kind) -> Any:
    if array.device is None:
        return array.data.astype(kind.dtype)
    return default_engine().eval("v", inputs={"v": array.data}, dtype=kind.dtype, overflow="wrap")


def allocate_like(arrays: list[Array], dtype: np.dtype[Any], order: Any) -> NDArray[Any]:
    """With the layout that NumPy's iterator gives a result, which is how numexpr gets it."""
    flags: Any = [["readonly"]] * len(arrays) + [["writeonly", "allocate"]]
    dtypes: Any = [None] * len(arrays) + [dtype]
    operands: Any = [*(array.data for array in arrays), None]
    return np.nditer(operands, ["zerosize_ok"], flags, dtypes, order).operands[-1]


def store(result: Any, out: Array) -> None:
    """Broadcasts it, and converts it as C would."""
    if out.device is None:
        np.copyto(
            out.data, np.asarray(result).reshape(()) if result.size == 1 else result, "unsafe"
        )
        return
    part = "v" if out.dtype.kind == "c" else "v != 0" if out.dtype.kind == "b" else "real(v)"
    default_engine().eval(
        f"o == o ? {part} : {part}",
        inputs={"v": result, "o": out.data},
        out=out.data,
        dtype=out.dtype,
        overflow="wrap",
        precision="double",
    )
