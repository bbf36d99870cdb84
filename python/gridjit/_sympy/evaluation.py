"""``eval`` and ``compile`` of SymPy's expressions."""

import functools
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any

from .. import _call, _options, _pandas
from .._axes import as_axes
from .._errors import Error
from .._kernel import Kernel
from .program import with_precision

if TYPE_CHECKING:
    from .._engine import Engine

_KEYWORDS = _options.NAMES | {"out", "stream", "axes", "chunks"}


class _Translation:
    """An expression as a formula, with its axes, inputs and options under the formula's names."""

    def __init__(self, expression: Any, axes: Any, keys: Iterable[Any]) -> None:
        from . import symbols, translator

        self._symbols = symbols
        self._grid = as_axes(axes)
        writer = translator.Translator([*self._grid, *keys])
        self.program = writer.program(expression)
        if isinstance(self.program.results, tuple):
            raise Error("several expressions are a Matrix or an Array here, or go to lambdify")
        found = symbols.match(writer.inputs, list(self._grid))
        names = {position: writer.inputs[symbol] for symbol, position in found.items()}
        self._axis_names = [names.get(at, f"axis{at}") for at in range(len(self._grid))]
        self.program.labels.update(
            zip(self._axis_names, map(symbols.label, self._grid), strict=True)
        )
        self.axes = dict(zip(self._axis_names, self._grid.values(), strict=True))
        self._names = writer.inputs
        self._positions = functools.lru_cache(8)(self._match)
        self.free = {symbol: name for symbol, name in writer.inputs.items() if symbol not in found}

    def _match(self, keys: tuple[Any, ...]) -> dict[str, int]:
        # With the axes, so that it finds a symbol that is both, and a name that fits several.
        found = self._symbols.match(self._names, [*self._grid, *keys])
        for symbol in self.free:
            if symbol not in found:
                raise self._symbols.missing(symbol, "axes and inputs")
        return {name: found[symbol] - len(self._grid) for symbol, name in self.free.items()}

    def inputs(self, given: Mapping[Any, Any]) -> dict[str, Any]:
        values = list(given.values())
        inputs = {name: values[at] for name, at in self._positions(tuple(given)).items()}
        self.program.check_arrays(inputs)
        return inputs

    def by_axis(self, given: Mapping[Any, Any]) -> dict[Any, Any]:
        """With the formula's names for those keys that are axes."""
        keys = list(given)
        found = self._symbols.match(self._grid, keys)
        for key, name in zip(self._grid, self._axis_names, strict=True):
            if key in found:
                keys[found[key]] = name
        return dict(zip(keys, given.values(), strict=True))

    def options(self, given: Mapping[str, Any]) -> dict[str, Any]:
        options = {name: value for name, value in given.items() if value is not None}
        is_matrix = len(self.program.shapes[self.program.results]) > 1
        for name in ("results", "out", "components") if is_matrix else ("results",):
            if name in options:
                raise Error(f"a SymPy {'matrix' if is_matrix else 'expression'} takes no {name}")
        if "aligned" in options:
            keys = options["aligned"]
            keys = list(keys) if isinstance(keys, list | tuple | set) else [keys]
            options["aligned"] = [self.free[each] for each in self._symbols.match(self.free, keys)]
        for name in ("axes", "chunks"):
            if isinstance(options.get(name), Mapping):
                options[name] = self.by_axis(options[name])
        return options

    def run(self, call: Callable[[], Any]) -> Any:
        try:
            return call()
        except Error as error:
            raise self.program.relabelled(error) from None

    def result(self, call: Callable[[], Any]) -> Any:
        return self.program.shaped(self.program.results, self.run(call))


def _with_keywords(inputs: Any, keywords: dict[str, Any]) -> dict[Any, Any]:
    """Moves the keywords that are no options to the inputs."""
    if _pandas.is_frame(inputs):
        if not inputs.columns.is_unique:
            raise Error("the DataFrame has several columns of one name")
        inputs = dict(inputs.items())
    given = _call.as_dict(inputs, "")
    for name in keywords.keys() - _KEYWORDS:
        if name in given:
            raise Error(f"the input '{name}' is given twice")
        given[name] = keywords.pop(name)
    return given


def _check_keywords(translation: _Translation, keywords: Iterable[str]) -> None:
    """A dict of inputs may hold extras, whereas a keyword that names nothing is a mistake."""
    labels = [translation.program.labels[name] for name in translation.free.values()]
    for name in keywords:
        if name not in _KEYWORDS and name not in labels:
            raise _options.unknown(name, labels)


def evaluate(
    run: Callable[..., Any], expression: Any, axes: Any, inputs: Any, options: dict[str, Any]
) -> Any:
    """`run` is the ``eval`` that takes text."""
    keywords = list(options)
    given = _with_keywords(inputs, options)
    translation = _Translation(expression, axes, given)
    _check_keywords(translation, keywords)
    formula, values = translation.program.formula, translation.inputs(given)
    options = with_precision(translation.options(options))
    return translation.result(functools.partial(run, formula, translation.axes, values, **options))


class ExpressionKernel(Kernel):
    """A Kernel whose inputs and axes go by the names of symbols, or by the symbols themselves."""

    def __init__(
        self, engine: "Engine", expression: Any, axes: Any, inputs: Any, options: dict[str, Any]
    ) -> None:
        if isinstance(inputs, Mapping):
            raise Error("compile takes a list of the inputs' names, and the kernel their values")
        keys = [] if inputs is None else list(inputs) if isinstance(inputs, Iterable) else [inputs]
        if hasattr(expression, "as_immutable"):
            expression = expression.as_immutable()
        axes = as_axes(axes)
        self._source = functools.partial(engine.compile, **options), (expression, axes, keys)
        translation = self._translation = _Translation(expression, axes, keys)
        formula, given = translation.program.formula, with_precision(translation.options(options))
        translation.run(
            functools.partial(super().__init__, engine, formula, translation.axes, None, given)
        )

    @property
    def inputs(self) -> tuple[str, ...]:
        """The names of the symbols that it needs values for."""
        return tuple(self._translation.program.labels[name] for name in super().inputs)

    @property
    def results(self) -> tuple[str, ...]:
        """One empty name, as for a bare expression."""
        return ("",)

    def __call__(self, /, *, out: Any = None, **keywords: Any) -> Any:
        translation, named = self._translation, keywords.pop("inputs", None)
        _check_keywords(translation, keywords)
        inputs = translation.inputs(_with_keywords(named, keywords))
        options = translation.options(keywords | {"out": out})
        return translation.result(functools.partial(super().__call__, inputs=inputs, **options))

    def __reduce__(self) -> tuple[Any, ...]:
        super().__reduce__()  # It refuses an out or a stream.
        return self._source

    def __repr__(self) -> str:
        axes = [self._translation.program.labels[name] for name in self._axes]
        return f"Kernel(<SymPy expression>, axes={axes}, inputs={list(self.inputs)})"
