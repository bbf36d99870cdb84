import enum
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ._errors import Error

_Axes: TypeAlias = dict[str, Axis]
_Values: TypeAlias = dict[str, Any]
_Memory: TypeAlias = NDArray[Any] | Array

class Axis:
    def __len__(self) -> int: ...
    def at(self, position: int, /) -> float: ...
    def window(self, lo: int, hi: int, /) -> Axis: ...
    def coordinates(self) -> NDArray[np.float64]: ...

def linspace(a: float, b: float, n: int, /) -> Axis: ...
def cells(a: float, b: float, n: int, /) -> Axis: ...
def periodic(a: float, b: float, n: int, /) -> Axis: ...
def geomspace(a: float, b: float, n: int, /) -> Axis: ...
def range(n: int, /) -> Axis: ...
def table(coordinates: NDArray[np.float64], /) -> Axis: ...
def version() -> str: ...
def info() -> dict[str, Any]: ...
def cpu_threads() -> int: ...
def release_gpu_memory() -> None: ...
def add_nvrtc_folder(folder: bytes, /) -> None: ...

class Array:
    shape: list[int]
    strides: list[int]
    dtype: str
    device: str
    address: int
    def exported(self) -> Any: ...
    def restrided(self, offset: int, shape: Sequence[int], strides: Sequence[int], /) -> Array: ...

def from_dlpack(capsule: object, is_written: bool, /) -> Array: ...
def copy_to(source: _Memory, device: str, /) -> _Memory: ...
def resolve_device(device: str, /) -> str: ...

class Event:
    def __init__(self, device: str, stream: int, /) -> None: ...
    def is_done(self) -> bool: ...
    def wait(self) -> None: ...
    def precede(self, stream: int, /) -> None: ...

def option_names() -> list[str]: ...
def kept_options(given: _Values, /) -> Options: ...

class Options:
    aligned: list[str]
    results: list[str]
    def copy(self) -> Options: ...
    def set(self, name: str, value: str, /) -> None: ...
    def set_progress(self, callback: Callable[[float], object], /) -> None: ...
    def set_region(self, slices: list[tuple[int | None, int | None]], /) -> None: ...

class Kernel:
    inputs: list[str]
    results: list[str]
    def run_plain(
        self, axes: _Axes, inputs: _Values, out: Any, options: Options, are_own: bool
    ) -> Any: ...
    def run(
        self, axes: _Axes, inputs: _Values, out: Any, stream: int | None, options: Options
    ) -> _Values: ...

def result_names(formula: str, /) -> list[str]: ...
def is_name(text: str, /) -> bool: ...
def is_in_library(address: int, /) -> bool: ...

class Definitions:
    def add_constant(self, name: str, value: complex, /) -> None: ...
    def add_functions(self, text: str, /) -> None: ...
    def add_native(
        self,
        name: str,
        arity: int,
        owner: object,
        address: int,
        is_numba: bool,
        cuda_source: str,
        cuda_name: str,
        /,
    ) -> None: ...

class Dispatcher:
    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any: ...

class Function:
    def __init__(
        self, engine: Engine, formula: str, parameters: list[str], options: Options, /
    ) -> None: ...
    def integrand(self, checked: Callable[[list[float]], object], /) -> object: ...
    def serve(
        self, dispatcher: Dispatcher, kinds: Sequence[int], dtype: str, shape: Sequence[int], /
    ) -> None: ...

class Engine:
    def __init__(
        self,
        cache_dir: bytes,
        disk_cache_bytes: int | None,
        memory_cache_entries: int | None,
        cpu_target: str,
    ) -> None: ...
    def with_definitions(self, definitions: Definitions, /) -> Engine: ...
    def check(
        self, formula: str, axes: _Axes, inputs: _Values, out: Any, options: Options
    ) -> Error | None: ...
    def eval_plain(
        self, formula: str, axes: Any, inputs: Any, out: Any, stream: Any, options: _Values, /
    ) -> Any: ...
    def eval(
        self,
        formula: str,
        axes: _Axes,
        inputs: _Values,
        out: Any,
        stream: int | None,
        options: Options,
    ) -> _Values: ...
    def compile(
        self, formula: str, axes: _Axes, inputs: list[str], options: Options, /
    ) -> Kernel: ...
    def inputs_of(self, formula: str, axes: _Axes, inputs: _Values, /) -> list[str]: ...
    def show(
        self,
        listing: str,
        formula: str,
        axes: _Axes,
        inputs: _Values,
        options: Options,
        arch: str,
        /,
    ) -> str: ...
    def describe(
        self, formula: str, axes: _Axes, inputs: _Values, options: Options, /
    ) -> Description: ...
    def split(self, formula: str, axes: _Axes, inputs: _Values, options: Options, /) -> Split: ...
    def statistics(self) -> tuple[int, int, int]: ...
    def clear_cache(self) -> None: ...

class DimensionInfo:
    name: str
    first: int
    extent: int
    holds_components: bool

class ResultInfo:
    name: str
    dtype: str
    dimensions: list[DimensionInfo]

class Role(enum.Enum):
    INPUT = 0
    BARE_INPUT = 1
    AXIS = 2
    ASSIGNED = 3
    TARGET = 4

class SubscriptInfo:
    role: Role
    array: str
    dimension: int
    index: str
    binding: int
    factor: int
    is_alone: bool

class Description:
    results: list[ResultInfo]
    subscripted: list[str]
    axes_read: list[str]
    axes_repeated: list[str]
    subscripts: list[SubscriptInfo]
    axes_unused: list[list[str]]

class Loop:
    name: str
    extent: int
    is_reduced: bool

class Dimension:
    loop: int | None
    first: int
    extent: int

class Operand:
    input: str
    stage: int | None
    dimensions: list[Dimension]

class Stage:
    loops: list[Loop]
    operands: list[Operand]
    output: list[Dimension]
    result: int | None

class Split:
    description: Description
    stages: list[Stage]
    def across(self, cuts: list[tuple[str, int]], /) -> Split: ...
    def reach(
        self, stage: int, block: list[tuple[int, int]], operand: int, /
    ) -> list[tuple[int, int]]: ...
    def run(
        self, stage: int, block: list[tuple[int, int]], operands: list[_Memory], /
    ) -> _Memory: ...
    def combine(self, stage: int, parts: NDArray[np.int64], /) -> NDArray[np.int64]: ...
