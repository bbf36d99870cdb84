"""numexpr's expressions as trees, which have no types yet.

Python's operators build them, so constants fold by Python's own arithmetic, as in numexpr:
``2**40 + a`` has one constant, and ``1/0 + a`` raises ZeroDivisionError.
"""

import operator
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

import numpy as np

REDUCTIONS = frozenset({"sum", "prod", "min", "max"})
_OF_ONE = """copy ones_like sqrt sin cos tan arcsin arccos arctan sinh cosh tanh arcsinh arccosh
    arctanh log log1p log10 log2 exp expm1 abs ceil floor round trunc sign real imag conj isnan
    isfinite isinf signbit"""
_OF_TWO = "fmod arctan2 hypot nextafter copysign maximum minimum complex contains"
ARITIES = dict.fromkeys(_OF_ONE.split(), 1) | dict.fromkeys(_OF_TWO.split(), 2) | {"where": 3}
_CONSTANTS = (int, float, complex, str, bytes, np.number, np.bool_)


class Term:
    """An operation, or a "variable" or "constant", whose name or number is its `value`. That of a
    reduction is its axis."""

    __slots__ = ("operands", "operation", "value")

    def __init__(self, operation: str, operands: tuple["Term", ...] = (), value: Any = None):
        self.operation = operation
        self.operands = operands
        self.value = value

    @property
    def real(self) -> "Term":
        return Term("real", (self,))

    @property
    def imag(self) -> "Term":
        return Term("imag", (self,))

    def __neg__(self) -> "Term":
        return Term("neg", (self,))

    def __pos__(self) -> "Term":
        return self

    def __invert__(self) -> "Term":
        return Term("invert", (self,))

    def __bool__(self) -> NoReturn:
        raise TypeError(
            "an array has no one truth, as 'and', 'or', 'not', 'if' and a < b < c would need; "
            "write &, |, ~, where(c, a, b) and (a < b) & (b < c)"
        )

    def walk(self) -> Iterator["Term"]:
        """Each term once, after its operands."""
        seen: set[int] = set()
        path = [self]
        while path:
            waiting = next((term for term in path[-1].operands if id(term) not in seen), None)
            if waiting is None:
                seen.add(id(path[-1]))
                yield path.pop()
            else:
                path.append(waiting)


def _binary(name: str, is_reflected: bool) -> Callable[[Term, Any], Term]:
    def method(self: Term, other: Any) -> Term:
        pair = (self, as_term(other))
        return Term(name, pair[::-1] if is_reflected else pair)

    return method


for _name in "add sub mul truediv floordiv mod pow lshift rshift and or xor".split():  # noqa: SIM905
    setattr(Term, f"__{_name}__", _binary(_name, False))
    setattr(Term, f"__r{_name}__", _binary(_name, True))
for _name in ("lt", "le", "gt", "ge", "eq", "ne"):
    setattr(Term, f"__{_name}__", _binary(_name, False))


def as_term(value: Any) -> Term:
    if isinstance(value, Term):
        return value
    if isinstance(value, _CONSTANTS):
        return Term("constant", value=value)
    raise TypeError(f"unsupported object type: {type(value)}; an operand is a name or a number")


def call(name: str, *arguments: Any, **keywords: Any) -> Any:
    """A Term, or a constant if the arguments are."""
    if name in REDUCTIONS:
        return _reduction(name, *arguments, **keywords)
    if name not in ARITIES:
        raise TypeError(f"numexpr has no function named {name}")
    if keywords or len(arguments) != ARITIES[name]:
        raise TypeError(f"{name} takes {ARITIES[name]} positional argument(s)")
    terms = tuple(map(as_term, arguments))
    if name == "where" and terms[0].operation == "constant":
        return arguments[1 if arguments[0] else 2]
    if name == "contains" or any(term.operation != "constant" for term in terms):
        return Term(name, terms)
    return np.asarray((complex if name == "complex" else getattr(np, name))(*arguments))[()]


def _reduction(name: str, operand: Any, axis: Any = None) -> Any:
    if isinstance(axis, Term):
        raise TypeError(
            f"the second argument of {name} is an axis, and so a constant; for the lesser or "
            "greater of two arrays, write minimum(a, b) or maximum(a, b)"
        )
    if axis is not None and operator.index(axis) < 0:
        raise ValueError(f"the axis of {name} cannot be negative")
    return Term(name, (operand,), axis) if isinstance(operand, Term) else operand


class Variables:
    """``E.a`` is the variable a, as in ``NumExpr(2*E.a + 1)``."""

    def __getattr__(self, name: str) -> Term:
        if name.startswith("_"):
            raise AttributeError(name)
        return Term("variable", value=name)


_THEIR_NAMES = {"div": "truediv", "absolute": "abs", "conjugate": "conj"}


def from_numexpr(node: Any) -> Term:
    """From a tree that the real numexpr has built."""
    if node.astType != "op":
        return Term(node.astType, value=node.value)
    if node.value in REDUCTIONS:
        operand, axis = node.children
        return Term(node.value, (from_numexpr(operand),), None if axis.value == 255 else axis.value)
    return Term(_THEIR_NAMES.get(node.value, node.value), tuple(map(from_numexpr, node.children)))
