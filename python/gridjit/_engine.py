"""Engines, and the functions that use the default one."""

import copy
import functools
import os
import uuid
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from numpy import empty, ndarray

from . import _call, _core, _keywords, _options, _sympy
from ._axes import Axes, as_axes, core_axes
from ._definitions import Definitions
from ._errors import Error, type_name
from ._function import Function
from ._host_arrays import whole_number
from ._kernel import Kernel


class Statistics(NamedTuple):
    """The modules that an engine has compiled, has read from its disk cache, and has in memory."""

    compiled: int
    from_disk: int
    resident: int


def _count(value: int | None, name: str) -> int | None:
    if value is not None and whole_number(value, name) < 0:
        raise Error(f"{name} cannot be negative")
    return None if value is None else int(value)


class Engine:
    """Owns the caches of compiled code. It is safe to use from many threads.

    Args:
        cache_dir: By default $GRIDJIT_CACHE_DIR, else $XDG_CACHE_HOME/gridjit or ~/.cache/gridjit.
        disk_cache_bytes: The cap of the disk cache, by default 256 MiB; 0 turns it off.
        memory_cache_entries: How many formulas it keeps in memory, by default 256.
        cpu_target: One of ``info()["cpu_targets"]``, by default the best.
    """

    __module__ = "gridjit"

    def __init__(
        self,
        cache_dir: str | os.PathLike[str] | None = None,
        disk_cache_bytes: int | None = None,
        memory_cache_entries: int | None = None,
        cpu_target: str | None = None,
    ) -> None:
        self._arguments = cache_dir, disk_cache_bytes, memory_cache_entries, cpu_target
        self._engine = _core.Engine(
            os.fsencode(cache_dir or ""),
            _count(disk_cache_bytes, "disk_cache_bytes"),
            _count(memory_cache_entries, "memory_cache_entries"),
            cpu_target or "",
        )
        # Set by with_definitions: the engine whose caches it shares, and what it was given.
        self._defined: tuple[Engine, Definitions] | None = None
        self._token = ""

    def with_definitions(self, definitions: Definitions) -> "Engine":
        """An engine that shares this one's caches, and knows `definitions`, as they are now, in
        place of this one's."""
        if not isinstance(definitions, Definitions):
            raise Error(f"definitions is a gridjit.Definitions, not a {type_name(definitions)}")
        made = object.__new__(Engine)
        made._arguments = self._arguments
        made._engine = self._engine.with_definitions(definitions._definitions)
        made._defined = self._defined[0] if self._defined else self, copy.copy(definitions)
        made._token = uuid.uuid4().hex
        return made

    def _without_definitions(self) -> "Engine":
        """For SymPy's expressions, whose functions no definition may hide."""
        return self._defined[0] if self._defined else self

    def eval(
        self,
        formula: str,
        axes: Axes | None = None,
        inputs: Mapping[str, Any] | None = None,
        *,
        out: Any = None,
        stream: Any = None,
        **keywords: Any,
    ) -> Any:
        """As ``gridjit.eval``, with this engine's caches."""
        try:
            result = self._engine.eval_plain(formula, axes, inputs, out, stream, keywords)
        except Error:
            self._refuse_clashes(formula, axes, inputs, out, keywords)
            raise
        if type(result) is ndarray:
            return result
        return self._finish(result, formula, axes, inputs, out, stream, keywords)

    def _refuse_clashes(
        self, formula: str, axes: Any, inputs: Any, out: Any, keywords: dict[str, Any]
    ) -> None:
        """An input that is named like an option makes a call fail, but with a misleading cause."""
        if keywords or out is not None:
            names = axes if isinstance(axes, Mapping) else ()
            try:
                _keywords.split(self._engine, formula, names, inputs, keywords, out=out)
            except Error as clash:
                raise clash from None

    def _finish(
        self,
        result: Any,
        formula: str,
        axes: Axes | None,
        inputs: Mapping[str, Any] | None,
        out: Any,
        stream: Any,
        keywords: dict[str, Any],
    ) -> Any:
        """`result` is None if the module could not take the arguments as they are."""
        if result is None:
            if _sympy.is_expression(formula):
                given = keywords | {"out": out, "stream": stream}
                return _sympy.evaluate(
                    self._without_definitions().eval, formula, axes, inputs, given
                )
            _options.require_text(formula)
            grid = {} if axes is None else core_axes(axes)
            values, options = _keywords.split(
                self._engine, formula, grid, inputs, keywords, out=out, stream=stream
            )
            result = self._engine.eval_plain(formula, grid, values, out, stream, options)
        if result is not None:
            return _call.delivered(result, out) if type(result) is dict else result
        parsed = _core.kept_options(options)
        used = self._engine.inputs_of(formula, grid, values)
        launch = functools.partial(self._engine.eval, formula, grid)
        return _call.run(launch, values, used, out, stream, parsed, options.get("device"), axes)

    def check(
        self,
        formula: str,
        axes: Axes | None = None,
        inputs: Mapping[str, Any] | None = None,
        *,
        out: Any = None,
        **keywords: Any,
    ) -> Error | None:
        """As ``gridjit.check``, with this engine's definitions."""
        try:
            if _sympy.is_expression(formula):
                check = self._without_definitions()._require_valid
                _sympy.evaluate(check, formula, axes, inputs, keywords | {"out": out})
                return None
            axes = as_axes(axes)
            given, options = _keywords.split(self._engine, formula, axes, inputs, keywords, out=out)
            return _call.check(self._engine, formula, axes, given, out, options)
        except Error as error:
            return error

    def _require_valid(self, *call: Any, **keywords: Any) -> Any:
        """Stands in for ``eval``, with a result of no points, which takes any shape."""
        if error := self.check(*call, **keywords):
            raise error
        return empty((0, 0))

    def function(self, formula: str, parameters: Iterable[str], **options: Any) -> Function:
        """As ``gridjit.function``, with this engine's caches."""
        return Function(self, formula, parameters, options)

    def compile(
        self,
        formula: str,
        axes: Axes | None = None,
        inputs: Iterable[str] | None = None,
        **options: Any,
    ) -> Kernel:
        """As ``gridjit.compile``, with this engine's caches."""
        if _sympy.is_expression(formula):
            return _sympy.ExpressionKernel(
                self._without_definitions(), formula, axes, inputs, options
            )
        return Kernel(self, formula, axes, inputs, options)

    def show(
        self,
        listing: str,
        formula: str,
        axes: Axes | None = None,
        inputs: Mapping[str, Any] | None = None,
        *,
        arch: str = "",
        **keywords: Any,
    ) -> str:
        """What ``eval`` makes of the same arguments: "plan", "cuda", "ptx", "resources", "llvm",
        "asm" or "ir". `arch` is a GPU's, such as "sm_90", or a CPU target."""
        grid = core_axes(axes)
        values, options = _keywords.split(
            self._engine, formula, grid, inputs, keywords, arch=arch or None
        )
        values = _call.converted(values, self._engine.inputs_of(formula, grid, values), axes)
        return self._engine.show(str(listing), formula, grid, values, _options.parse(options), arch)

    def statistics(self) -> Statistics:
        """Counts of modules, which show whether a call has compiled."""
        return Statistics(*self._engine.statistics())

    def clear_cache(self) -> None:
        """Empties the caches in memory and on disk. Existing kernels keep working."""
        self._engine.clear_cache()

    def __reduce__(self) -> tuple[Any, ...]:
        if self._defined is not None:
            return Engine.with_definitions, self._defined
        return (default_engine, ()) if self is default_engine() else (Engine, self._arguments)

    def __dask_tokenize__(self) -> tuple[Any, ...]:
        # Dask would compare pickles, which machine code lacks and which only name a function.
        return "gridjit.Engine", self._token


@functools.cache
def default_engine() -> Engine:
    """The engine of ``eval`` and ``compile``, which reads the environment when it is first used."""
    return Engine()


def eval(
    formula: str,
    axes: Axes | None = None,
    inputs: Mapping[str, Any] | None = None,
    *,
    out: Any = None,
    stream: Any = None,
    **keywords: Any,
) -> Any:
    """Evaluates `formula` at every point of a grid.

    Args:
        formula: Such as "a*exp(-x^2) + u", statements in index notation, or a SymPy expression.
        axes: By name, in the order of the result's dimensions: an Axis or any 1-D array.
        inputs: By name: numbers, lists, pandas columns, and arrays of NumPy, PyTorch, JAX or CuPy,
            which are not copied. It may be a DataFrame. Those that go unused are ignored.

    Any keyword but the following is an input too, as in ``eval("a*u", u=u, a=2)``, and is an error
    if the formula lacks it.

    Keyword Args:
        out: An array to write into, or a dict of them by the names of the results.
        region: The points to compute, such as ``np.s_[1:-1, 2:-1]``.
        dtype: Of the result. It only rounds what is stored, and an integer type truncates reals.
        order: "C" or "F".
        components: Whether a vector's dimension is "first" or "last".
        precision: "double" or "single". By default double, unless all that varies is arrays which
            float32 holds exactly, and one of them is float32.
        overflow: "error", or "wrap" to let integers wrap round, as hashes need.
        math: "precise", or "fast", which may fuse, reassociate and factor.
        device: "cpu", "cuda" for the current GPU, "cuda:N", or "auto" for the one that suits the
            work. By default that of the arrays given, and the CPU with none.
        stream: A CUDA stream of CuPy or PyTorch, or its handle. The call then returns once queued.
        results: The locals or assigned arrays to return.
        threads: By default $GRIDJIT_NUM_THREADS, else $OMP_NUM_THREADS, else all that the
            process's affinity and CPU quota allow.
        seed: Chooses the numbers of ``rand`` and ``randn``. Without one, each call draws afresh.
        aligned: The inputs that do lie along the last axes, even where they would fit elsewhere.
        progress: A function that is told the share that is done, about every 50 ms, and lastly 1.
            What it raises stops the call, and comes out of it.

    Returns:
        `out`, a NumPy array, or on a GPU a DeviceArray. Several results come as a dict of those.

    Raises:
        Error: For a bad formula or argument, or a failure of the device.
    """
    # As Engine.eval, whose frame would add a tenth to a small call.
    engine = default_engine()
    try:
        result = engine._engine.eval_plain(formula, axes, inputs, out, stream, keywords)
    except Error:
        engine._refuse_clashes(formula, axes, inputs, out, keywords)
        raise
    if type(result) is ndarray:
        return result
    return engine._finish(result, formula, axes, inputs, out, stream, keywords)


def check(
    formula: str, axes: Axes | None = None, inputs: Mapping[str, Any] | None = None, **keywords: Any
) -> Error | None:
    """The error with which ``eval`` would refuse these arguments, or None.

    It compiles and runs nothing, so it misses what depends on the elements, such as an overflow.
    """
    return default_engine().check(formula, axes, inputs, **keywords)


def function(formula: str, parameters: Iterable[str], **options: Any) -> Function:
    """Makes `formula` a Function of `parameters`, as in ``function("a*sin(x)", ["x", "a"])``.

    SciPy's integrators, solvers and fitters take it as it is. The options are `math`, `threads`
    and `precision`, which is "double" whatever the arguments are.
    """
    return default_engine().function(formula, parameters, **options)


def compile(
    formula: str, axes: Axes | None = None, inputs: Iterable[str] | None = None, **options: Any
) -> Kernel:
    """Compiles `formula` into a Kernel, to call with its inputs as keywords.

    Any name that the formula leaves undefined is an input. Those listed in `inputs` also hide
    constants such as ``e``. The options are those of ``eval``.
    """
    return default_engine().compile(formula, axes, inputs, **options)
