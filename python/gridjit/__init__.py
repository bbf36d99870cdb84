"""Compiles a formula into a kernel for an N-dimensional grid, and runs it on the CPU or a GPU.

>>> import gridjit as gj
>>> gj.eval("x*y", {"x": gj.linspace(0, 1, 3), "y": [1, 10]})
array([[ 0. ,  0. ],
       [ 0.5,  5. ],
       [ 1. , 10. ]])

``gridjit.dask.eval`` and ``gridjit.xarray.eval`` do the same for those libraries, and
``gridjit.numexpr`` stands in for numexpr.
"""

import importlib
from typing import TYPE_CHECKING

from . import _core, _machine
from ._axes import Axis, axis, cells, geomspace, linspace, periodic
from ._axes import range as range
from ._definitions import Definitions
from ._device_array import DeviceArray
from ._engine import Engine, Statistics, check, default_engine, function
from ._engine import compile as compile
from ._engine import eval as eval
from ._errors import Error, Span
from ._function import Function
from ._kernel import Kernel
from ._machine import info, release_gpu_memory
from ._sympy import Lambdified, lambdify
from ._transfer import to_device

# Without those that would hide Python's own compile, eval and range.
__all__ = [
    "Axis",
    "Definitions",
    "DeviceArray",
    "Engine",
    "Error",
    "Function",
    "Kernel",
    "Lambdified",
    "Span",
    "Statistics",
    "axis",
    "cells",
    "check",
    "default_engine",
    "function",
    "geomspace",
    "info",
    "lambdify",
    "linspace",
    "periodic",
    "release_gpu_memory",
    "to_device",
]
__version__ = _core.version()

# Pickles then name nothing private.
for _public in (axis, cells, default_engine, geomspace, linspace, periodic, range, to_device, Span):
    _public.__module__ = __name__
Axis.window.__module__ = Engine.with_definitions.__module__ = compile.__module__ = __name__

_machine.add_nvrtc_wheels()

if TYPE_CHECKING:
    from . import dask as dask
    from . import numexpr as numexpr
    from . import xarray as xarray
else:

    def __getattr__(name):
        if name in ("dask", "numexpr", "xarray"):
            return importlib.import_module(f".{name}", __name__)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
