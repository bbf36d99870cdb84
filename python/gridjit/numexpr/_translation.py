"""Writes a term as a formula that has numexpr's values, with a statement for each operation.

For float32 a and int32 n, ``(a*a + 0.5)*(n + 1)`` becomes

    t0 = fround(v0*v0); t1 = 1.0*t0; t2 = t1 + c0; t3 = v1 + bitor(1, false)
    t4 = bitand(t3 + 2^31, 2^32 - 1) - 2^31; t5 = 1.0*t4; t6 = t2*t5

A float32 operation is computed in double and rounded, which for + - * / and sqrt gives the bits of
single precision. Integers wrap at 64 bits by the option `overflow`, and an int32 is wrapped again
before its upper bits would matter. Real constants become inputs, so formulas that differ only in
them share a kernel. No name or text of the user's is written.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from . import _kinds
from ._kinds import BOOL, COMPLEX, DOUBLE, FLOAT, INT, Kind
from ._terms import REDUCTIONS, Term

_MOST_MULTIPLIED = 50

_TEMPLATES = {
    "add": "{0} + {1}",
    "sub": "{0} - {1}",
    "mul": "{0}*{1}",
    "truediv": "{0}/{1}",
    "floordiv": "floor({0}/{1})",
    "neg": "-{0}",
    "lt": "{0} < {1}",
    "le": "{0} <= {1}",
    "gt": "{0} > {1}",
    "ge": "{0} >= {1}",
    "eq": "{0} == {1}",
    "ne": "{0} != {1}",
    "copy": "{0}",
    # It keeps the operand's shape.
    "ones_like": "{0} == {0} ? {one} : {one}",
    "round": "rint({0})",
}
_OF_TRUTHS = {
    "add": "{0} or {1}",
    "or": "{0} or {1}",
    "mul": "{0} and {1}",
    "and": "{0} and {1}",
    "xor": "{0} != {1}",
    "invert": "not {0}",
}
_OF_INTEGERS = {
    "and": "bitand({0}, {1})",
    "or": "bitor({0}, {1})",
    "xor": "bitxor({0}, {1})",
    "invert": "bitxor({0}, -1)",
    "floordiv": "{1} == 0 ? 0 : {0} // {1}",
    "mod": "{1} == 0 ? 0 : {0} % {1}",
    "lshift": "0 <= {1} < {bits} ? {0} << bitand({1}, 63) : 0",
    "rshift": "{0} >> bitand(0 <= {1} < 64 ? {1} : 63, 63)",
    # A negative power truncates, and for 1 and -1 only the exponent's last bit counts.
    "pow": "{1} < 0 and abs({0}) != 1 ? 0 : np.power({0}, bitand({1}, 2^63 - 1))",
}
_OF_COMPLEX = {
    "abs": "complex(abs({0}), 0.0)",
    "round": "complex(rint(real({0})), rint(imag({0})))",
    "isnan": "isnan(real({0})) or isnan(imag({0}))",
    "isinf": "isinf(real({0})) or isinf(imag({0}))",
    "isfinite": "isfinite(real({0})) and isfinite(imag({0}))",
}
_OF_REALS = {"imag": "{0} == {0} ? 0.0 : 0.0"}
# The low 32 bits of their results need only those of their operands.
_MODULAR = frozenset({"add", "sub", "mul", "neg", "and", "or", "xor", "invert", "copy", "where"})


class Value(NamedTuple):
    kind: Kind
    name: str = ""  # Empty for a constant, which is written once its kind is settled.
    constant: Any = None
    is_unwrapped: bool = False  # An int32 that may hold more bits.


class Operand(NamedTuple):
    held: Kind
    declared: Kind  # No narrower.


class Translation:
    """The operands are v0, v1 and so on. `statements` lead from them to the local `result`, which
    the `reduction` takes if there is one."""

    def __init__(self, term: Term, operands: dict[str, Operand], optimization: str) -> None:
        self.statements: list[str] = []
        self.constants: dict[str, float | complex] = {}
        self.needs_double = False
        self._optimization = optimization
        self._known: dict[str, str] = {}
        self._constant_names: dict[str, str] = {}
        self.reduction = term.operation if term.operation in REDUCTIONS else None
        self.axis: int | None = term.value if self.reduction else None

        variables = {name: self._operand(at, *o) for at, (name, o) in enumerate(operands.items())}
        root = term.operands[0] if self.reduction else term
        values: dict[int, Value] = {}
        for part in root.walk():
            if part.operation == "variable":
                values[id(part)] = variables[part.value]
            elif part.operation == "constant":
                values[id(part)] = Value(_kinds.of_constant(part.value), constant=part.value)
            else:
                values[id(part)] = self._operation(part, [values[id(o)] for o in part.operands])
        value = values[id(root)]
        self.kind = _kinds.computed_in(self.reduction or "copy", [value.kind])
        # Storing wraps too.
        self.result = self._as(self.kind, value, wrapped=self.reduction in ("min", "max"))

    def _operand(self, position: int, held: Kind, declared: Kind) -> Value:
        # A scalar truth arrives as an integer.
        name = self._let(f"v{position} != 0") if held == BOOL else f"v{position}"
        return Value(declared, self._as(declared, Value(held, name)))

    def _let(self, text: str) -> str:
        if text not in self._known:
            self._known[text] = f"t{len(self.statements)}"
            self.statements.append(f"{self._known[text]} = {text}")
        return self._known[text]

    def _constant(self, kind: Kind, constant: Any) -> str:
        if kind == BOOL:
            return "true" if constant else "false"
        if kind.is_integer:
            # A bare literal is a real among its like, and would not wrap.
            return self._let(f"bitor({int(np.int64(constant))}, false)")
        with np.errstate(over="ignore"):
            number = kind.dtype.type(constant).item()
        name = self._constant_names.setdefault(repr(number), f"c{len(self.constants)}")
        self.constants[name] = number
        return name

    def _as(self, kind: Kind, value: Value, wrapped: bool = True) -> str:
        """The name of `value` as a `kind`, which is no narrower than its own."""
        self.needs_double |= kind >= DOUBLE
        if not value.name:
            return self._constant(kind, value.constant)
        name = value.name
        if value.is_unwrapped and (wrapped or kind != INT):
            name = self._let(f"bitand({name} + 2^31, 2^32 - 1) - 2^31")
        if kind == value.kind or (kind.is_integer and value.kind == INT):
            return name
        if kind.is_integer:
            return self._let(f"bitor({name}, false)")
        conversion = {FLOAT: "fround(1.0*{})", DOUBLE: "1.0*{}", COMPLEX: "complex(1.0*{}, 0.0)"}
        return self._let(conversion[kind].format(name))

    def _operation(self, term: Term, operands: list[Value]) -> Value:
        if term.operation in REDUCTIONS:
            raise RuntimeError(
                f"invalid program: reduction operations must occur last, and {term.operation} "
                "does not; gridjit.eval takes reductions anywhere"
            )
        a, b = operands[0], operands[-1]
        if term.operation == "pow" and not b.name:
            return self._constant_power(a, b)
        if term.operation == "truediv" and not b.name and self._takes_reciprocal(a, b):
            return self._apply("mul", a, b._replace(constant=1 / b.constant))
        return self._apply(term.operation, *operands)

    def _takes_reciprocal(self, dividend: Value, divisor: Value) -> bool:
        """As numexpr does, but for a divisor whose reciprocal would lose digits or overflow."""
        is_usual = dividend.kind == divisor.kind >= DOUBLE and self._optimization != "none"
        return is_usual and 1e-300 < abs(divisor.constant) < 1e300

    def _constant_power(self, base: Value, exponent: Value) -> Value:
        """numexpr multiplies for whole and half exponents, whose own kind then does not count."""
        power = exponent.constant
        if base.kind.is_integer and exponent.kind.is_integer and power < 0:
            raise ValueError("Integers to negative integer powers are not allowed.")
        if exponent.kind == COMPLEX or self._optimization == "none":
            is_expanded = False
        elif self._optimization == "moderate":
            is_expanded = power in (-1, 0, 0.5, 1, 2)
        else:
            is_expanded = abs(power) <= _MOST_MULTIPLIED and 2 * power == math.floor(2 * power)
        if not is_expanded:
            return self._apply("pow", base, exponent)
        count, half = divmod(int(2 * abs(power)), 2)
        squares = [base]
        while len(squares) < count.bit_length():
            squares.append(self._apply("mul", squares[-1], squares[-1]))
        factors = [square for bit, square in enumerate(squares) if count >> bit & 1]
        if half:
            factors.append(self._apply("sqrt", base))
        result = factors[0] if factors else self._apply("ones_like", base)
        for factor in factors[1:]:
            result = self._apply("mul", result, factor)
        return self._apply("truediv", Value(INT, constant=1), result) if power < 0 else result

    def _apply(self, operation: str, *operands: Value) -> Value:
        kind = _kinds.computed_in(operation, [operand.kind for operand in operands])
        if operation == "mod" and not kind.is_integer:
            a, b = operands
            return self._apply("sub", a, self._apply("mul", self._apply("floordiv", a, b), b))
        if operation == "floordiv" and kind == FLOAT:
            return self._apply("floor", self._apply("truediv", *operands))
        names = [
            self._as(
                BOOL if (operation, at) == ("where", 0) else kind, o, operation not in _MODULAR
            )
            for at, o in enumerate(operands)
        ]
        special = _OF_INTEGERS if kind.is_integer else _OF_REALS
        special = {BOOL: _OF_TRUTHS, COMPLEX: _OF_COMPLEX}.get(kind, special)
        template = special.get(operation, _TEMPLATES.get(operation))
        if template is None:
            text = f"{operation}({', '.join(names)})"
        else:
            one = self._constant(kind, 1) if operation == "ones_like" else ""
            text = template.format(*names, one=one, bits=8 * kind.dtype.itemsize)
        result = _kinds.of_result(operation, kind)
        name = self._let(f"fround({text})" if result == FLOAT else text)
        return Value(result, name, is_unwrapped=result == INT)
