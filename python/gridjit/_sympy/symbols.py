"""Matches the symbols of an expression to the keys that a user gives values for."""

from collections.abc import Iterable, Sequence
from typing import Any

import sympy

from .._errors import Error

_NAMED = sympy.Symbol | sympy.IndexedBase | sympy.MatrixSymbol | sympy.Idx


def label(key: Any) -> str:
    """Its name. One that has none, such as f(t), goes by its text."""
    return str(key.name if isinstance(key, _NAMED) else key)


def canonical(key: Any) -> Any:
    return key.label if isinstance(key, sympy.Idx) else key


def compound_keys(keys: Iterable[Any]) -> set[Any]:
    """Those that stand for a whole subexpression, such as f(t) or A[0]."""
    return {key for key in keys if isinstance(key, sympy.Basic) and not isinstance(key, _NAMED)}


def match(symbols: Iterable[Any], keys: Sequence[Any]) -> dict[Any, int]:
    """The position among `keys` of each symbol that has one.

    A symbol takes the key that is equal to it, and else the only one of its name, since people
    often write Symbol("x") for Symbol("x", real=True). A Dummy has its name in common only with a
    string. No key serves two symbols.
    """
    exact: dict[Any, int] = {}
    named: dict[str, list[int]] = {}
    for position, key in enumerate(keys):
        if exact.setdefault(canonical(key), position) != position:
            raise Error(f"{label(key)} is given twice")
        if not isinstance(key, sympy.Dummy):
            named.setdefault(label(key), []).append(position)
    owners: dict[int, Any] = {}
    for symbol in symbols:
        name = label(symbol)
        found = named.get(name, [])
        if isinstance(symbol, sympy.Dummy):
            found = [position for position in found if isinstance(keys[position], str)]
        if symbol in exact:
            if any(isinstance(keys[position], str) for position in found):
                raise Error(f"{name} is given both as a symbol and by its name")
            found = [exact[symbol]]
        if len(found) > 1 or (found and found[0] in owners):
            raise Error(
                f"several symbols have the name {name}, such as a Dummy or one with other "
                "assumptions; give each its own value, with the symbol itself and not its name",
                "name",
                subject=name,
            )
        if found:
            owners[found[0]] = symbol
    return {symbol: position for position, symbol in owners.items()}


def missing(symbol: Any, place: str) -> Error:
    name = label(symbol)
    cause = f"the expression has the symbol {name}, which is not among the {place}"
    return Error(cause, "name", code="unknown_name", subject=name)
