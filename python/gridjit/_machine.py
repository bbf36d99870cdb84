"""What this machine offers."""

import os
import sys
from typing import Any

from . import _core


def info() -> dict[str, Any]:
    """The CPU, GPUs and compilers found. "cuda_problem" says why CUDA is not usable, or is ""."""
    return _core.info()


def release_gpu_memory() -> None:
    """Gives the GPU memory that gridjit keeps for its next calls back to the driver."""
    _core.release_gpu_memory()


def add_nvrtc_wheels() -> None:
    """NVIDIA's wheels lie on Python's path, where the loader does not look."""
    for entry in sys.path:
        nvidia = os.path.abspath(os.path.join(entry, "nvidia"))
        if os.path.isdir(nvidia):
            for wheel in ("cu13", "cuda_nvrtc"):
                _core.add_nvrtc_folder(os.fsencode(os.path.join(nvidia, wheel, "lib")))
