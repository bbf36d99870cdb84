"""numexpr's six types of number, and the type in which it computes each operation.

An operation converts its operands to the widest of their kinds, so int64 + float32 is float32. A
Python float is a double, so float32 + 0.5 is float64, unlike in NumPy.
"""

import enum
from typing import Any

import numpy as np


class Kind(enum.IntEnum):
    BOOL = 0
    INT = 1
    LONG = 2
    FLOAT = 3
    DOUBLE = 4
    COMPLEX = 5

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype("?ilfdD"[self])

    @property
    def letter(self) -> str:
        return "bilfdc"[self]

    @property
    def is_integer(self) -> bool:
        return self in (Kind.INT, Kind.LONG)


BOOL, INT, LONG, FLOAT, DOUBLE, COMPLEX = Kind


def of_type(declared: Any) -> Kind:
    """In a signature, Python's float stands for float32."""
    return FLOAT if declared is float else of_dtype(np.dtype(declared))


def of_dtype(dtype: np.dtype[Any]) -> Kind:
    match dtype.kind:
        case "b":
            return BOOL
        case "i" | "u":
            return INT if np.can_cast(dtype, np.int32) else LONG
        case "f":
            return FLOAT if dtype.itemsize <= 4 else DOUBLE
        case "c":
            return COMPLEX
        case "U":
            raise ValueError("NumExpr 2 does not support Unicode as a dtype; encode it as bytes")
    raise ValueError(f"unknown type {dtype.name}")


def of_constant(value: Any) -> Kind:
    if isinstance(value, int) and not isinstance(value, bool):
        return INT if -(2**31) <= value < 2**31 else LONG
    return of_dtype(np.asarray(value).dtype)


COMPARISONS = frozenset({"lt", "le", "gt", "ge", "eq", "ne"})
TESTS = frozenset({"isnan", "isinf", "isfinite", "signbit"})


def _rule(operations: str, computed_in: str) -> dict[str, str]:
    return dict.fromkeys(operations.split(), computed_in)


# For operands of the kinds b, i, l, f, d and c in turn: the kind that it is computed in, if any.
_RULES = {
    **_rule("add mul copy ones_like where eq ne", "bilfdc"),
    **_rule("sub neg pow sum prod", "-ilfdc"),
    **_rule("floordiv mod min max", "-ilfd-"),
    **_rule("lt le gt ge", "iilfd-"),
    **_rule("and or xor invert", "bil---"),
    **_rule("lshift rshift", "-il---"),
    **_rule("truediv", "dddfdc"),
    **_rule("sqrt exp expm1 log log1p log2 log10 sin cos tan sinh cosh tanh", "fddfdc"),
    **_rule("abs arcsin arccos arctan arcsinh arccosh arctanh", "fddfdc"),
    **_rule("fmod arctan2 ceil floor", "fddfd-"),
    **_rule("hypot nextafter copysign maximum minimum trunc complex signbit", "ddddd-"),
    **_rule("isnan isinf isfinite real imag", "dddddc"),
    **_rule("round sign", "dilddc"),
    **_rule("conj", "cddccc"),
}


def computed_in(operation: str, operands: list[Kind]) -> Kind:
    letter = _RULES[operation][max(operands)]
    if letter == "-" or (operation == "where" and operands[0] != BOOL):
        # Callers know this error by numexpr's words.
        code = f"{operation}_{max(operands).letter}{''.join(kind.letter for kind in operands)}"
        raise NotImplementedError(
            f"couldn't find matching opcode for '{code}': numexpr has no {operation} of "
            + " and ".join(kind.dtype.name for kind in operands)
        )
    return Kind("bilfdc".index(letter))


def of_result(operation: str, computed: Kind) -> Kind:
    if operation in COMPARISONS or operation in TESTS:
        return BOOL
    return {"real": DOUBLE, "imag": DOUBLE, "complex": COMPLEX}.get(operation, computed)
