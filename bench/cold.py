"""Contenders whose time includes compiling: each turn is a new process with empty caches."""

import ctypes
import functools
import os
import signal
import tempfile
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import gridjit as gj

from . import cuda_driver, harness
from .case import Case, Work
from .harness import Contender

Maker = Callable[[Case], Iterator[Contender]]
_PR_SET_PDEATHSIG = 1
_CACHES = "NUMBA_CACHE_DIR TORCHINDUCTOR_CACHE_DIR TRITON_CACHE_DIR CUPY_CACHE_DIR CUDA_CACHE_PATH"


def _first_call(make: Maker, way: int, work: Work, device: str, folder: str) -> tuple[float, Any]:
    """Imports, the inputs and a GPU's context come before the clock starts."""
    # The supervisor kills a worker that waits too long, and this must not go on beside later rows.
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, int(signal.SIGKILL))
    os.environ.update(dict.fromkeys(_CACHES.split(), folder))
    os.environ["JAX_ENABLE_COMPILATION_CACHE"] = "false"
    case = Case(work, device)
    contender = list(make(case))[way]
    start = time.perf_counter()
    returned = contender.run()
    if device != "cpu":
        cuda_driver.driver()("cuCtxSynchronize")
    seconds = time.perf_counter() - start
    result = contender.result(returned) if contender.result else gj.to_device(case.out, "cpu")
    return seconds, np.array(result)


def contenders(make: Maker, case: Case) -> Iterator[Contender]:
    """Turns are slow, so the one that is checked is also the first that counts."""

    def apart(way: int, name: str) -> Contender:
        unused: list[float] = []

        def run() -> Any:
            with tempfile.TemporaryDirectory() as folder:
                call = functools.partial(_first_call, make, way, case.work, case.device, folder)
                seconds, result = harness.in_new_process(call)
            unused.append(seconds)
            return result

        def seconds() -> float:
            if not unused:
                run()
            return unused.pop()

        return Contender(name, run, np.asarray, own_seconds=seconds)

    for way, contender in enumerate(make(case)):
        yield apart(way, contender.name)
