"""Formulas that are called as Python's functions are, which is how SciPy calls them."""

import contextlib
import functools
import inspect
import keyword
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _core, _options
from ._errors import Error
from ._evaluator import REAL, Evaluator

if TYPE_CHECKING:
    from ._engine import Engine

_OPTIONS = ("math", "precision", "threads")
_MOST_TRIED = 32


class Function(_core.Dispatcher):
    """A formula with positional parameters, from ``function``. It is safe to call from many
    threads, and pickles.

    It takes numbers and arrays, by position or by name. It returns a Python number, or an array
    on the device of its arguments.
    """

    __module__ = "gridjit"

    def __init__(
        self,
        engine: "Engine",
        formula: str,
        parameters: Iterable[str],
        options: dict[str, Any],
        by: tuple[tuple[str, ...], ...] = (),
    ) -> None:
        _options.require_text(formula)
        for name in options:
            if name not in _OPTIONS:
                cause = f"a function has no option named {name}, only {', '.join(_OPTIONS)}"
                raise Error(cause, code="unknown_option", subject=name)
        names = _distinct_names(parameters, "parameters")
        self._evaluator = Evaluator(engine, formula, names, options, by)
        self._tried: set[tuple[int, ...]] = set()
        self.__name__ = formula
        # curve_fit counts the parameters in it.
        self.__signature__ = _signature(names)

    @property
    def formula(self) -> str:
        """Its text, or for a Jacobian that of the function."""
        return self._evaluator.formula

    @property
    def parameters(self) -> tuple[str, ...]:
        """The names of its arguments, in order."""
        return self._evaluator.parameters

    def jacobian(self, parameters: str | Iterable[str]) -> "Function":
        """The exact derivatives by these parameters, as a function of the same arguments.

        Its result has the shape of this one's and a last dimension more, with an entry for each
        number among `parameters` and for each element of a vector. That is what SciPy takes as
        `jac`. The Jacobian of a Jacobian is `hess`.
        """
        own = self._evaluator
        names = _distinct_names(parameters, "the variables of a Jacobian")
        if not names or not set(names) <= set(own.parameters):
            raise Error(f"a Jacobian is by some of {list(own.parameters)}, not by {list(names)}")
        return Function(own.engine, own.formula, own.parameters, own.options, (*own.by, names))

    @functools.cached_property
    def lowlevel(self) -> Any:
        """A ``scipy.LowLevelCallable`` for ``quad``, ``dblquad`` and ``nquad``, which then make no
        Python call. Its parameters and its one value are real."""
        from scipy import LowLevelCallable

        point = self._evaluator.point((REAL,) * len(self.parameters))
        return LowLevelCallable(point.function.integrand(self._evaluator))

    def _call(self, /, *arguments: Any, **keywords: Any) -> Any:
        """The base class comes here with any call that none of its points has served."""
        if keywords:
            return self(*self._in_order(arguments, keywords))
        self._evaluator.require_count(len(arguments))
        kinds = self._kinds_of(arguments)
        if kinds is None or kinds in self._tried or len(self._tried) >= _MOST_TRIED:
            return self._evaluator(arguments)
        # A kernel then serves such calls, or says what is wrong with them.
        with contextlib.suppress(Error):
            function, dtype, shape = self._evaluator.point(kinds)
            function.serve(self, kinds, dtype, shape)
        self._tried.add(kinds)
        return self(*arguments)

    def _kinds_of(self, arguments: tuple[Any, ...]) -> tuple[int, ...] | None:
        # Each bit costs time. One count for all of the integers keeps the kinds of call few.
        is_small = all(-128 <= x < 128 for x in arguments if type(x) in (int, np.int64))
        kinds = []
        for name, value in zip(self.parameters, arguments, strict=True):
            is_vector = type(value) is np.ndarray and value.ndim == 1 and value.dtype == float
            if type(value) in (float, np.float64):
                kinds.append(REAL)
            elif type(value) in (int, np.int64):
                kinds.append(-8 if is_small else -32)
            elif is_vector and name in self._evaluator.measured and len(value):
                kinds.append(len(value))
            else:
                return None
        return tuple(kinds)

    def _in_order(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> list[Any]:
        rest = self.parameters[len(arguments) :]
        for name in keywords:
            if name not in self.parameters:
                raise Error(f"there is no parameter {name} among ({', '.join(self.parameters)})")
            if name not in rest:
                raise Error(f"the argument {name} is given twice")
        for name in rest:
            if name not in keywords:
                raise Error(f"the argument {name} is missing")
        return [*arguments, *(keywords[name] for name in rest)]

    def __reduce__(self) -> tuple[Any, ...]:
        own = self._evaluator
        return Function, (own.engine, own.formula, own.parameters, own.options, own.by)

    def __repr__(self) -> str:
        jacobians = "".join(f".jacobian({list(names)})" for names in self._evaluator.by)
        return f"function({self.formula!r}, {list(self.parameters)}){jacobians}"


def _distinct_names(given: Any, role: str) -> tuple[str, ...]:
    if isinstance(given, set | frozenset):
        raise Error(f"{role} need an order, which a set lacks")
    names = _options.names_in(given, role)
    if len(set(names)) != len(names):
        raise Error(f"{role} have a name twice: {names}")
    return tuple(names)


def _signature(names: tuple[str, ...]) -> inspect.Signature:
    parameter = inspect.Parameter
    if all(name.isidentifier() and not keyword.iskeyword(name) for name in names):
        return inspect.Signature([parameter(x, parameter.POSITIONAL_OR_KEYWORD) for x in names])
    places = range(len(names))
    return inspect.Signature([parameter(f"p{n}", parameter.POSITIONAL_ONLY) for n in places])
