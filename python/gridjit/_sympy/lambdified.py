"""Functions with the calling convention of ``sympy.lambdify``."""

import functools
import inspect
import keyword
import operator
from typing import Any

import numpy as np

import gridjit

from .. import _core, _operands
from .._device_array import DeviceArray
from .._errors import Error, type_name
from . import device_arrays
from .program import Program, with_precision

_OPTIONS = ("precision", "math", "device", "threads", "dtype")
_NO_AXES: dict[str, Any] = {}


def lambdify(
    args: Any,
    expr: Any,
    modules: Any = None,
    printer: Any = None,
    use_imps: bool = True,
    dummify: bool = False,
    cse: Any = False,
    docstring_limit: int | None = 1000,
    *,
    engine: "gridjit.Engine | None" = None,
    **options: Any,
) -> "Lambdified":
    """Compiles SymPy's expressions into a function, as ``sympy.lambdify`` does.

    Args:
        args: A symbol, or nested lists of them. Also names, calls of undefined functions,
            derivatives, IndexedBase, Indexed, MatrixSymbol and DeferredVector.
        expr: An expression or a matrix, or nested lists and tuples of those.
        modules: May name numpy, scipy, math, cmath, numexpr and cupy, to no effect.
        printer: Is refused.
        use_imps, dummify, cse, docstring_limit: Have no effect. Equal terms are always shared.

    Keyword Args:
        engine: By default, the default engine.
        precision, math, device, threads, dtype: As for ``eval``, but the precision is double by
            default, whatever the arrays.

    Returns:
        A function of numbers or arrays, which broadcast as in NumPy. Its results are nested as
        `expr` is, and a matrix is an array whose first dimensions are the matrix's.

    Raises:
        Error: For what it cannot translate, which is the error's `subject`.
    """
    from . import parameters

    parameters.check_keywords(modules, printer)
    for name in options.keys() - _OPTIONS:
        cause = f"lambdify has no option named {name}; it has {', '.join(_OPTIONS)}"
        raise Error(cause, code="unknown_option", subject=name)
    engine = (engine or gridjit.default_engine())._without_definitions()
    return Lambdified(engine, with_precision(options), *parameters.translate(args, expr))


class Lambdified:
    """A function from ``lambdify``. It is safe to call from many threads, and pickles."""

    __module__ = "gridjit"

    def __init__(
        self,
        engine: "gridjit.Engine",
        options: dict[str, Any],
        fields: tuple[Any, ...],
        inputs: list[Any],
        names: list[str],
        elements: dict[str, tuple[str, tuple[int, ...]]],
    ) -> None:
        program = Program(*fields)
        self._arguments = engine, options, tuple(program), inputs, names, elements
        self._program, self._inputs, self._names, self._elements = program, inputs, names, elements
        self.__name__ = "lambdified"
        results = list(program.shapes)
        try:
            self._kernel = engine.compile(program.formula or "0", results=results, **options)
        except Error as error:
            raise program.relabelled(error) from None
        self._run_plain, self._options = self._kernel._kernel.run_plain, self._kernel._options
        is_flat = all(isinstance(name, str) for name in inputs) and not (
            elements or program.extents
        )
        self._flat_count = len(inputs) if is_flat else -1
        self._is_single = isinstance(program.results, str) and not program.shapes[results[0]]

    @property
    def formula(self) -> str:
        """The text that the expressions were translated to."""
        return self._program.formula

    @property
    def __signature__(self) -> inspect.Signature:
        """From which ``curve_fit`` counts the parameters."""
        kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
        return inspect.Signature([inspect.Parameter(name, kind) for name in self._identifiers])

    @functools.cached_property
    def _identifiers(self) -> list[str]:
        """Each parameter's name if Python allows it, and else one such as arg_0."""
        identifiers = []
        for position, name in enumerate(self._names):
            if not name.isidentifier() or keyword.iskeyword(name) or self._names.count(name) > 1:
                name = f"arg_{position}"
                while name in self._names:
                    name += "_"
            identifiers.append(name)
        return identifiers

    def __call__(self, /, *values: Any, **keywords: Any) -> Any:
        if len(values) == self._flat_count and not keywords:
            inputs = dict(zip(self._inputs, values))  # noqa: B905 (a keyword would double its time)
        else:
            inputs = self._bound(values, keywords)
        try:
            found = self._run_plain(_NO_AXES, inputs, None, self._options, True)
            if type(found) is np.ndarray:
                if self._is_single:
                    return found if found.ndim else found[()]
            elif found is None:
                found = self._kernel(inputs={name: inputs[name] for name in self._kernel.inputs})
        except Error as error:
            raise self._program.relabelled(error) from None
        return self._nested(self._program.results, found)

    def _nested(self, results: Any, found: Any) -> Any:
        """`found` is a dict of arrays by name, or the only one."""
        if type(results) is not str:
            return type(results)([self._nested(part, found) for part in results])
        array = found[results] if type(found) is dict else found
        if type(array) is _core.Array:
            array = DeviceArray(array)
        return self._program.shaped(results, array) if array.ndim else np.asarray(array)[()]

    def _bound(self, values: tuple[Any, ...], keywords: dict[str, Any]) -> dict[str, Any]:
        if keywords or len(values) != len(self._inputs):
            spelled: dict[str, Any] = {}
            for name, value in keywords.items():
                if self._names.count(name) == 1:
                    name = self._identifiers[self._names.index(name)]
                if name in spelled:
                    raise TypeError(f"multiple values for argument {name!r}")
                spelled[name] = value
            values = self.__signature__.bind(*values, **spelled).args
        inputs: dict[str, Any] = {}
        _unpack(self._inputs, values, inputs)
        self._program.check_arrays(inputs)
        try:
            for name, (array, subscripts) in self._elements.items():
                inputs[name] = _element(inputs[array], subscripts)
        except (LookupError, TypeError) as error:
            cause = f"{self._program.labels[name]} is not in its argument: {error}"
            raise Error(cause, "bounds") from None
        return inputs

    def __reduce__(self) -> tuple[Any, ...]:
        return Lambdified, self._arguments

    def __repr__(self) -> str:
        return f"<gridjit function lambdified{self.__signature__}>"


def _element(array: Any, subscripts: tuple[int, ...]) -> Any:
    if isinstance(array, DeviceArray):
        return device_arrays.element(array, subscripts)
    if _operands.is_list(array):
        return functools.reduce(operator.getitem, subscripts, array)
    return array[subscripts if len(subscripts) > 1 else subscripts[0]]


def _unpack(names: list[Any], values: Any, inputs: dict[str, Any]) -> None:
    if isinstance(values, DeviceArray) and values.ndim:
        values = [device_arrays.element(values, [at]) for at in range(len(values))]
    try:
        parts = list(values)
    except TypeError:
        raise Error(f"an argument is a list of {len(names)}, not a {type_name(values)}") from None
    if len(parts) != len(names):
        raise Error(f"an argument is a list of {len(names)}, but has {len(parts)} values", "extent")
    for name, part in zip(names, parts, strict=True):
        if type(name) is str:
            inputs[name] = part
        else:
            _unpack(name, part, inputs)
