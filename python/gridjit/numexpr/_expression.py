"""A parsed expression, with a program for each combination of types that it has met."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._errors import Error
from . import _operands
from ._kinds import Kind
from ._parser import parse
from ._program import Program
from ._terms import Term

_ORDERS = ("K", "C", "F", "A", "k", "c", "f", "a", None)
_FLOAT, _COMPLEX, _INT = np.dtype(float), np.dtype(complex), np.dtype(int)


class HoldsStringsError(Exception):
    """The call is one for the real numexpr."""


class Expression:
    def __init__(self, term: Term, optimization: str) -> None:
        self.term = term
        self.names = sorted({part.value for part in term.walk() if part.operation == "variable"})
        self.declared: Sequence[Kind] | None = None
        self.optimization = optimization
        self._programs: dict[tuple[Any, ...], Program] = {}

    def program_for(self, dtypes: list[np.dtype[Any]], casting: str) -> Program:
        key = (casting, *dtypes)
        if key not in self._programs:
            constants = (part.value for part in self.term.walk() if part.operation == "constant")
            if any(dtype.kind == "S" for dtype in dtypes) or any(
                isinstance(constant, str | bytes) for constant in constants
            ):
                raise HoldsStringsError
            named = dict(zip(self.names, dtypes, strict=True))
            self._programs[key] = Program(
                self.term, named, self.declared, self.optimization, casting
            )
        return self._programs[key]

    def take(self, values: Sequence[Any]) -> list[_operands.Array]:
        named = zip(self.names, values, strict=True)
        return [_operands.take(value, f"the operand {name}") for name, value in named]

    def evaluate(self, values: list[Any], out: Any, order: Any, casting: str) -> Any:
        if order == "K" and (program := self._plain_program(values, casting)):
            try:
                result = program.run_plain(values, out)
            except Error:
                # Shapes that differ. The long way has numexpr's errors, and broadcasts into `out`.
                result = None
            if result is not None:
                return result
        if order not in _ORDERS:
            raise ValueError(f"order must be one of 'C', 'F', 'A', or 'K' (got {order!r})")
        arrays = self.take(values)
        program = self.program_for([array.dtype for array in arrays], casting)
        return program.run(arrays, out, (order or "K").upper())

    def _plain_program(self, values: list[Any], casting: str) -> Program | None:
        """If it is known, and the engine can take the values as they are."""
        key: list[Any] = [casting]
        for value in values:
            kind = type(value)
            if kind is np.ndarray and (value.ndim == 1 or value.flags.c_contiguous):
                key.append(value.dtype)
            elif kind is float or kind is np.float64:
                key.append(_FLOAT)
            elif kind is int and value.bit_length() < 64:
                key.append(_INT)
            elif kind is complex:
                key.append(_COMPLEX)
            else:
                return None
        return self._programs.get(tuple(key))


def optimization_in(options: dict[str, Any]) -> str:
    """`truediv` is checked, and makes no difference in Python 3."""
    allowed = {
        "optimization": ("none", "moderate", "aggressive"),
        "truediv": (False, True, "auto"),
    }
    for name, value in options.items():
        if name not in allowed:
            raise ValueError(f"Unknown keyword argument '{name}'; give operands in local_dict")
        if value not in allowed[name]:
            raise ValueError(f"'{name}' must be one of {allowed[name]}")
    return str(options.get("optimization", "aggressive"))


@functools.lru_cache(maxsize=256)
def of_text(text: str, optimization: str) -> Expression:
    return Expression(parse(text), optimization)
