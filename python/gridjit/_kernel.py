"""Compiled formulas."""

import functools
from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Any

from . import _call, _core, _keywords, _options
from ._axes import Axes, as_axes, core_axes
from ._errors import Error

if TYPE_CHECKING:
    from ._engine import Engine

_OWN_KEYWORDS = _options.NAMES | {"axes", "inputs", "out", "stream"}
_NOTHING: dict[str, Any] = {}


class Kernel:
    """A compiled formula, from ``compile``. It is safe to call from many threads, and pickles."""

    __module__ = "gridjit"

    def __init__(
        self,
        engine: "Engine",
        formula: str,
        axes: Axes | None,
        inputs: Any,
        options: dict[str, Any],
    ) -> None:
        _options.require_text(formula)
        self._engine = engine
        self._formula = formula
        self._axes = as_axes(axes)
        self._declared = [] if inputs is None else _options.names_in(inputs, "inputs")
        if isinstance(inputs, Mapping):
            raise Error("compile takes a list of the inputs' names, and the kernel their values")
        self._given = dict(options)
        self._out = self._given.pop("out", None)
        self._stream = self._given.pop("stream", None)
        self._options = _options.parse(self._given)
        self._kernel = engine._engine.compile(
            formula, core_axes(self._axes), self._declared, self._options
        )
        self._inputs = tuple(self._kernel.inputs)
        names = frozenset([*self._inputs, *self._declared])
        # No function is an input and no number is that option, so neither can pass for the other.
        self._own_keywords = _OWN_KEYWORDS - (names & {"progress"})
        self._input_keywords = names - self._own_keywords

    @property
    def formula(self) -> str:
        """Its text."""
        return self._formula

    @property
    def inputs(self) -> tuple[str, ...]:
        """The names that it needs values for, in order of first use."""
        return self._inputs

    @property
    def results(self) -> tuple[str, ...]:
        """The names of its results, of which a bare expression's is empty."""
        return tuple(self._kernel.results)

    def __call__(self, /, *, out: Any = None, **keywords: Any) -> Any:
        """Runs it, and returns what ``eval`` would.

        Keywords are its inputs, as in ``wave(c=2, t=0.1, out=g)``, except for:

        * ``inputs``: a dict of more, for names such as ``lambda``, or an option's, as ``order``.
          It may also hold extras, whereas a keyword that the formula lacks is an error.
        * ``axes``: a dict that replaces axes by name, without compiling again.
        * The options of ``eval``, which replace those given to ``compile``.
        """
        axes, stream, given, options = _NOTHING, self._stream, self._given, self._options
        replaced = _NOTHING
        if not self._input_keywords.issuperset(keywords):
            own = {name: keywords.pop(name) for name in self._own_keywords & keywords.keys()}
            if unlisted := [name for name in keywords if name not in self._input_keywords]:
                _keywords.refuse_unknown(self._formula, unlisted, self._inputs)
            named = _call.as_dict(own.pop("inputs", None), self._formula)
            _keywords.refuse_clashes(keywords, named, own, self._inputs)
            keywords |= named
            replaced = own.pop("axes", None) or {}
            axes = core_axes(replaced)
            stream = own.pop("stream", stream)
            if own:
                given = given | own
                options = _core.kept_options(given)
        if out is None:
            out = self._out
        if stream is None:
            result = self._kernel.run_plain(axes, keywords, out, options, options is self._options)
            if result is not None:
                return _call.delivered(result, out) if type(result) is dict else result
        launch = functools.partial(self._kernel.run, axes)
        used = self._used_among(keywords)
        grid = {**self._axes, **replaced}
        return _call.run(launch, keywords, used, out, stream, options, given.get("device"), grid)

    def _used_among(self, inputs: dict[str, Any]) -> Collection[str]:
        """One that it does not need may yet be used, since it hides a constant."""
        if len(inputs) == len(self._inputs):
            return self._inputs
        given = dict.fromkeys(self._declared) | inputs
        return self._engine._engine.inputs_of(self._formula, core_axes(self._axes), given)

    def __reduce__(self) -> tuple[Any, ...]:
        if self._out is not None or self._stream is not None:
            raise Error("a kernel that has an out or a stream cannot leave its process")
        again = functools.partial(self._engine.compile, **self._given)
        return again, (self._formula, self._axes, self._declared)

    def __repr__(self) -> str:
        return f"Kernel({self._formula!r}, axes={list(self._axes)}, inputs={list(self._inputs)})"
