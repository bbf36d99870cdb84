"""CUDA streams: how they are named, and what must outlive the work on them."""

import sys
import threading
import time
from typing import Any

from . import _core
from ._errors import Error
from ._host_arrays import whole_number

# CUDA's handle of the default stream, and DLPack's number for it. DLPack forbids 0.
DEFAULT_STREAM = 1


def stream_handle(stream: Any) -> int:
    if hasattr(stream, "__cuda_stream__"):
        protocol = stream.__cuda_stream__
        stream = (protocol() if callable(protocol) else protocol)[1]
    else:
        stream = getattr(stream, "cuda_stream", getattr(stream, "ptr", stream))
    handle = whole_number(stream, "a stream that is none of CuPy's or PyTorch's")
    if handle < 0 or isinstance(stream, bool):
        raise Error(f"{stream} is no handle of a stream")
    return handle or DEFAULT_STREAM


def current_stream_of(array: Any) -> int | None:
    """Where the library of `array` will use it next, if it tells. DLPack has no way to."""
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(array, torch.Tensor):
        return stream_handle(torch.cuda.current_stream(array.device))
    stream: int | None = getattr(array, "__cuda_array_interface__", {}).get("stream")
    return stream


class _InFlight:
    """Holds objects until their events are done, since their owners would reuse the memory."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._added: list[tuple[_core.Event, object]] = []
        self._is_watching = False

    def hold(self, event: _core.Event, objects: object) -> None:
        with self._lock:
            self._added.append((event, objects))
            if not self._is_watching:
                threading.Thread(target=self._watch, name="gridjit-streams", daemon=True).start()
                self._is_watching = True

    def _watch(self) -> None:
        held: list[tuple[_core.Event, object]] = []
        while True:
            time.sleep(0.002)
            with self._lock:
                held += self._added
                self._added = []
                if not held:
                    self._is_watching = False
                    return
            held = [entry for entry in held if not _is_over(entry[0])]


def _is_over(event: _core.Event) -> bool:
    try:
        return event.is_done()
    except Error:
        # The context is lost, and nothing runs in it. The next call reports why.
        return True


hold_until = _InFlight().hold
