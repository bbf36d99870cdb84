"""Writes products and powers in the forms that run best: whole powers, roots and few divisions."""

from collections.abc import Generator
from fractions import Fraction
from typing import Any

import sympy

from . import constants, functions
from .program import refusal
from .statements import Rule, Statements

# Single precision holds whole numbers up to this.
_LARGEST_EXACT = 2**24
# Logarithms of an exponential's factor. Within the first, the exponential is out of range only
# where the product nearly is too. From the second on, the factor itself may be.
_MILDEST_SHIFT, _FARTHEST_SHIFT = 20, 708


class Arithmetic:
    def __init__(self, statements: Statements, fixed: constants.Constants) -> None:
        self._local = statements.local
        self._constants = fixed

    def product(self, node: Any) -> Rule:
        """It has one constant factor, and one division."""
        fixed = [factor for factor in node.args if factor in self._constants]
        factors = [factor for factor in node.args if factor not in self._constants]
        constant = sympy.Mul(*fixed, evaluate=False)
        above: list[str] = []
        below: list[str] = []
        last: list[str] = []
        exponentials = [factor for factor in factors if self._is_exponential(factor)]
        if exponentials and (shift := _shift(constant)):
            scale, exponential = yield from self._scaled_exponential(constant, shift, exponentials)
            above, last = [scale], [exponential]
            factors = [factor for factor in factors if not self._is_exponential(factor)]
        elif _is_short_fraction(constant):
            # As a division, since 49*(1/49) is below 1, and its floor 0.
            above += [str(constant.p)] * (constant.p != 1)
            below += [str(constant.q)] * (constant.q != 1)
        elif text := constants.factor(constant):
            # The factors before a complex one may then multiply as reals.
            (above if constant.evalf().is_Number else last).append(text)
        else:
            factors = node.args
        for factor in factors:
            exponent = _exponent(factor)
            if exponent is not None and exponent < 0:
                below.append(self._raised((yield factor.base), -exponent))
            else:
                above.append((yield factor))
        text = "*".join(above or ["1"]) + (f"/({'*'.join(below)})" if below else "")
        return self._local("*".join([f"({text})", *last]) if last else text)

    def _is_exponential(self, node: Any) -> bool:
        return type(node) is sympy.exp and not self._constants.may_be_argument(node)

    def _scaled_exponential(
        self, constant: Any, shift: int, exponentials: list[Any]
    ) -> Generator[Any, str, tuple[str, str]]:
        """Undoes SymPy's split of exp(x - 700.0) into 1e-304*exp(x), which overflows at x = 710.

        c*exp(a) is (c/e^n)*exp(a + n) for the whole n nearest to log|c|. That form is taken where
        it brings the exponent nearer to 0, as the addition is then exact, and everywhere if no
        double holds c. It comes as a product's first and last factors, since those between them
        may bring it back into range.
        """
        terms = []
        for exponential in exponentials:
            terms.append((yield exponential.exp))  # noqa: PERF401 (a comprehension cannot yield)
        exponent = self._local(f"1.0*{' + '.join(terms)}")
        rest = constants.literal(sympy.Mul(constant, sympy.exp(-shift), evaluate=False))
        if abs(shift) >= _FARTHEST_SHIFT:
            root = self._local(f"exp(0.5*({exponent} + ({shift})))")
            return f"{rest}*{root}", root
        is_far = self._local(f"real({exponent}) {'>' if shift < 0 else '<'} {-shift / 2}")
        scale = f"({is_far} ? {rest} : {constants.literal(constant)})"
        return scale, self._local(f"exp({exponent} + ({is_far} ? {shift} : 0))")

    def power(self, node: Any) -> Rule:
        base, exponent = (yield node.base), _exponent(node)
        if exponent is not None:
            power = self._raised(base, abs(exponent))
            return self._local(f"1/{power}") if exponent < 0 else power
        if node.exp.is_Integer and abs(node.exp.p) > 2**53:
            raise refusal("Pow", " with a whole exponent that a double would round")
        if base == "2":
            return self._local(f"exp2({(yield node.exp)})")
        return self._local(f"{functions.above_cut(base)}^{(yield node.exp)}")

    def _raised(self, base: str, exponent: Fraction) -> str:
        """By products and square roots. Those of a negative real are NaN, as its power is."""
        whole, quarters = divmod(int(4 * exponent), 4)
        root = f"sqrt({functions.above_cut(base)})"
        factors = [f"{base}^{whole}" if whole > 1 else base] * (whole > 0)
        factors += [root] * (quarters >= 2) + [f"sqrt({root})"] * (quarters % 2)
        return base if factors == [base] else self._local("*".join(factors))


def _shift(constant: Any) -> int:
    """The whole number nearest to log|constant|, or 0 if that is mild, or no split made it."""
    if not constant.has(sympy.Float, sympy.exp):
        return 0
    size = abs(constant.evalf())
    shift = round(float(sympy.log(size))) if size.is_Float and size else 0
    return shift if _MILDEST_SHIFT < abs(shift) <= 2**53 else 0


def _is_short_fraction(constant: Any) -> bool:
    """Whether it is whole, or a fraction that any precision holds both parts of, but not itself."""
    if not constant.is_Rational or max(abs(constant.p), constant.q) > _LARGEST_EXACT:
        return False
    return bool(constant.q == 1 or constant.q.bit_count() > 1)


def _exponent(node: Any) -> Fraction | None:
    """That of a power which takes no more than products and square roots."""
    if type(node) is not sympy.Pow or not (node.exp.is_Rational or node.exp.is_Float):
        return None
    if not 0.25 <= abs(node.exp) <= _LARGEST_EXACT:
        return None
    exact = sympy.Rational(node.exp)
    return Fraction(exact.p, exact.q) if 4 % exact.q == 0 else None
