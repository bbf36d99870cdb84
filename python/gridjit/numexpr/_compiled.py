"""NumExpr, an expression whose operands have declared types and an order."""

import functools
from collections.abc import Iterable
from typing import Any

import numpy as np

from . import _kinds, _original, _parser, _terms
from ._expression import Expression, HoldsStringsError, optimization_in

_OF_BYTECODE = ("program", "constants", "tempsig", "fullsig")
_UNTYPED = (int, float, complex, list, tuple, np.generic)


class NumExpr:
    """A function of positional operands, as in ``NumExpr("2*a + b", [("a", np.double), ...])``.

    `ex` is a string, or is built from ``E.a`` and the like. Without a `signature` the operands are
    doubles, in alphabetical order. In one, Python's ``float`` means float32, as it does to numexpr.
    """

    __module__ = "gridjit.numexpr"

    def __init__(
        self,
        ex: Any,
        signature: Iterable[tuple[str, Any]] = (),
        sanitize: bool = True,
        **kwargs: Any,
    ) -> None:
        types = dict(signature)
        self._given = ex, list(types.items()), kwargs
        if isinstance(ex, str):
            try:
                term = _parser.parse(ex)
            except SyntaxError as error:
                raise _parser.error_for(ex, error, sanitize) from None
        else:
            term = _terms.from_numexpr(ex) if hasattr(ex, "astType") else _terms.as_term(ex)
        self._expression = expression = Expression(term, optimization_in(kwargs))
        if types and sorted(types) != expression.names:
            raise ValueError(
                f"input names ({list(types)}) don't match those found in expression "
                f"({expression.names})"
            )
        expression.names = list(types or expression.names)
        self.input_names = tuple(expression.names)
        self._holds_strings = any(kind in (bytes, str) for kind in types.values())
        if not self._holds_strings:
            expression.declared = [
                _kinds.of_type(types.get(n, np.double)) for n in self.input_names
            ]
            try:
                expression.program_for([kind.dtype for kind in expression.declared], "safe")
            except HoldsStringsError:
                self._holds_strings = True
        self.signature: bytes = (
            self._twin.signature
            if self._holds_strings
            else "".join(kind.letter for kind in expression.declared or ()).encode()
        )

    @functools.cached_property
    def _twin(self) -> Any:
        ex, signature, kwargs = self._given
        compiler = _original.compiler("an expression on strings, or numexpr's bytecode,")
        return compiler.NumExpr(ex, signature, **kwargs)

    def __getattr__(self, name: str) -> Any:
        # After `install`, numexpr's own disassembler is still given these objects.
        if name in _OF_BYTECODE:
            return getattr(self._twin, name)
        raise AttributeError(f"a NumExpr has no attribute {name!r}")

    def run(
        self,
        *operands: Any,
        out: Any = None,
        order: str = "K",
        casting: str = "safe",
        ex_uses_vml: bool = False,
    ) -> Any:
        """Evaluates it. The keywords are those of ``evaluate``."""
        if self._holds_strings:
            return self._twin(*operands, out=out, order=order, casting=casting, ex_uses_vml=False)
        if len(operands) != len(self.input_names):
            raise ValueError(
                f"number of inputs doesn't match program, which takes {list(self.input_names)}"
            )
        # What has no dtype of its own takes the declared one.
        values = [
            np.asarray(value, kind.dtype) if isinstance(value, _UNTYPED) else value
            for value, kind in zip(operands, self._expression.declared or (), strict=True)
        ]
        try:
            return self._expression.evaluate(values, out, order, casting)
        except HoldsStringsError:
            raise TypeError("an operand holds strings, but its declared type is a number") from None

    __call__ = run

    def __reduce__(self) -> tuple[Any, ...]:
        ex, signature, kwargs = self._given
        return functools.partial(NumExpr, **kwargs), (ex, signature)
