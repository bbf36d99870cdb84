"""Turns what has no symbol into a literal, which is rounded once."""

import math
import sys
from collections.abc import Collection
from typing import Any

import sympy
from sympy.core.function import AppliedUndef

from .._errors import Error
from .program import refusal

# SymPy evaluates a tree and not a DAG, so a larger constant is computed from its parts.
_MOST_NODES = 100
_DIGITS = 30
_NOT_FINITE = {sympy.oo: "inf", -sympy.oo: "(-inf)", sympy.nan: "nan", sympy.zoo: "nan"}


class Constants:
    """Knows which nodes are constants. Those of the types `opaque` may be arguments, so are not."""

    def __init__(self, opaque: Collection[type]) -> None:
        self._opaque = opaque
        # By identity, since to compare two nodes walks their trees. The node keeps its id taken.
        self._sizes: dict[int, tuple[Any, float]] = {}

    def __contains__(self, root: Any) -> bool:
        sizes, pending = self._sizes, [root]
        while pending:
            node = pending.pop()
            if id(node) in sizes:
                continue
            if not self._may_be_constant(node):
                sizes[id(node)] = node, math.inf
            elif isinstance(node, sympy.CRootOf):
                sizes[id(node)] = node, 1
            elif unseen := [part for part in node.args if id(part) not in sizes]:
                pending += [node, *unseen]
            else:
                sizes[id(node)] = node, 1 + sum(sizes[id(part)][1] for part in node.args)
        return sizes[id(root)][1] <= _MOST_NODES

    def may_be_argument(self, node: Any) -> bool:
        return type(node) in self._opaque

    def _may_be_constant(self, node: Any) -> bool:
        if not isinstance(node, sympy.Expr) or isinstance(node, AppliedUndef | sympy.MatrixExpr):
            return False
        return not self.may_be_argument(node) and bool(
            node.args or (node.is_Atom and node.is_number)
        )


def literal(constant: Any) -> str | None:
    """Fit to be an operand. None if SymPy finds no number for it."""
    if constant.is_Integer and abs(constant.p) <= sys.float_info.max:
        # Whole, so that it stays exact among integers.
        return _bracketed(str(constant.p))
    if constant.is_Number or constant is sympy.zoo:
        return _real(constant)
    value = constant.evalf(_DIGITS)
    if value.is_Number or value is sympy.zoo:
        return _real(value)
    real, imaginary = value.as_coeff_Add()
    imaginary, unit = imaginary.as_coeff_Mul()
    if unit is not sympy.I:
        return None
    if real == 0 and imaginary.is_finite:
        return _bracketed(f"{_rounded(imaginary)!r}im")
    return f"complex({_real(real)}, {_real(imaginary)})"


def factor(constant: Any) -> str | None:
    """Refuses one that underflows, as in x**200/200!, since the product may not."""
    text = literal(constant)
    if text and constant.is_finite and 0 < abs(constant.evalf(3)) < sys.float_info.min:
        raise _out_of_range(constant)
    return text


def _out_of_range(constant: Any) -> Error:
    return refusal(str(constant.evalf(3)), ", since it is beyond the range of a double")


def _bracketed(text: str) -> str:
    return f"({text})" if text.startswith("-") or text.endswith("im") else text


def _real(number: Any) -> str:
    return _NOT_FINITE.get(number) or _bracketed(repr(_rounded(number)))


def _rounded(number: Any) -> float:
    try:
        # Python rounds a quotient of integers correctly, however long they are.
        value: float = number.p / number.q if number.is_Rational else float(number)
    except OverflowError:
        value = math.inf
    if math.isinf(value):
        raise _out_of_range(number)
    return value
