"""Results that stay on a GPU."""

import math
import sys
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _core
from ._streams import DEFAULT_STREAM

_DLPACK_CPU = (1, 0)
_DLPACK_CUDA = 2


class DeviceArray:
    """An array on a GPU. ``torch.from_dlpack``, ``cupy.from_dlpack`` and ``jax.dlpack.from_dlpack``
    take it without a copy, and it can be an input or ``out`` of a later call."""

    __module__ = "gridjit"
    __slots__ = ("__weakref__", "_array", "_uses")

    def __init__(self, array: _core.Array) -> None:
        self._array = array
        # By stream: the end of the last call there that reads or writes it.
        self._uses: dict[int, _core.Event] = {}

    @property
    def shape(self) -> tuple[int, ...]:
        """Its extents."""
        return tuple(self._array.shape)

    @property
    def strides(self) -> tuple[int, ...]:
        """In bytes, as NumPy's are."""
        return tuple(self._array.strides)

    @property
    def ndim(self) -> int:
        """The number of dimensions."""
        return len(self.shape)

    @property
    def size(self) -> int:
        """The number of elements."""
        return math.prod(self.shape)

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of its elements."""
        return np.dtype(self._array.dtype)

    @property
    def device(self) -> str:
        """Such as "cuda:0"."""
        return self._array.device

    def synchronize(self) -> None:
        """Waits for the calls that gridjit has queued on it."""
        for event in list(self._uses.values()):
            event.wait()

    def to_numpy(self) -> NDArray[Any]:
        """A copy on the host, made once the work queued on it is done."""
        return np.asarray(_core.copy_to(self._array, "cpu"))

    def item(self) -> Any:
        """Its one element, as a Python number."""
        return self.to_numpy().item()

    def __float__(self) -> float:
        return float(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("an array of rank 0 has no length")
        return self.shape[0]

    def __reduce__(self) -> tuple[Any, ...]:
        return sys.modules["gridjit"].to_device, (self.to_numpy(), self.device)

    def __complex__(self) -> complex:
        return complex(self.item())

    def __bool__(self) -> bool:
        return bool(self.item())

    def __eq__(self, other: object) -> bool:
        raise TypeError("a DeviceArray has no operators; compare its to_numpy(), or use a formula")

    def __hash__(self) -> int:
        return id(self)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError(f"the array is on {self.device}, so NumPy needs a copy")
        return np.asarray(self.to_numpy(), dtype)

    def __repr__(self) -> str:
        return f"DeviceArray(shape={self.shape}, dtype={self.dtype}, device={self.device!r})"

    def __dlpack_device__(self) -> tuple[int, int]:
        return _DLPACK_CUDA, int(self.device.removeprefix("cuda:"))

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        """A DLPack capsule. `stream` is made to wait for the calls queued on this array."""
        if dl_device == _DLPACK_CPU and copy is not False:
            return self.to_numpy().__dlpack__()
        if dl_device not in (None, self.__dlpack_device__()) or copy:
            raise BufferError(f"the array can be shared on {self.device}, or copied to the CPU")
        if stream != -1:
            self._before(stream or DEFAULT_STREAM)
        return self._array.exported().__dlpack__(max_version=max_version)

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        # PyTorch and older consumers ignore the stream that this names.
        self.synchronize()
        return {
            "version": 3,
            "shape": self.shape,
            "strides": self.strides,
            "typestr": self.dtype.str,
            "data": (self._array.address if self.size else 0, False),
            "stream": None,
        }

    def _before(self, stream: int) -> _core.Array:
        """Makes `stream` wait for its uses."""
        for event in list(self._uses.values()):
            event.precede(stream)
        return self._array
