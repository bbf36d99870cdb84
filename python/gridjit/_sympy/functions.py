"""SymPy's functions, with SymPy's conventions, as templates of the formula language.

An operand is a name or a literal, so a template may repeat it. No template knows whether its
operands are complex: the formula is written once, for arguments of any type.
"""

from typing import Any

import sympy
from sympy.codegen import cfunctions, numpy_nodes
from sympy.functions.special.bessel import hn1, hn2

# On a branch cut, gridjit lets the sign of a zero pick the side, whereas SymPy's zero has no sign
# and each function is continuous with one side. So sqrt(-z) at z = 4 + 0i would be -2i here, and is
# 2i there. To add a +0 of the operand's own type makes each of its zeros +0, and leaves a real one
# real; to subtract the operand from that +0, and negate the difference, makes them -0.


def _zero_like(z: str) -> str:
    return f"(false ? {z} : 0)"


def above_cut(z: str) -> str:
    return f"({z} + {_zero_like(z)})"


def _beside_cuts(function: str, z: str) -> str:
    """An inverse function, continuous with the side that one reaches going anticlockwise."""
    if function == "acosh":
        return f"acosh({above_cut(z)})"
    is_minus = f"imag({z}) < 0" if function in ("atan", "asinh") else f"real({z}) > 0"
    return f"{function}({is_minus} ? -({_zero_like(z)} - {z}) : {above_cut(z)})"


def _of_reciprocal(function: str, at_zero: str) -> str:
    return _beside_cuts(function, f"({{0}} == 0 ? {at_zero} : 1/{{0}})")


def _incomplete_gamma(regularised: str, power: str) -> str:
    """NaN where one of its two factors is out of range, though the product may not be."""
    share = f"{regularised}({{0}}, {{1}})"
    is_lost = f"{share}*1e-16 == 0 and exp({power}*log({{1}}) - {{1}})*1e-20 > 0"
    return f"{share}*(isinf(gamma({{0}})) or {is_lost} ? nan : gamma({{0}}))"


_SAME_NAMES = "sin cos tan cot sec csc sinh cosh tanh coth sech csch exp sign floor"
_SAME_NAMES += " erf erfc erfinv gamma digamma airyai airybi airyaiprime airybiprime"
_INVERSES = "asin acos atan asinh acosh atanh"
# From (2k)!! = 2^k k! and (2k - 1)!! = 2^k gamma(k + 1/2)/sqrt(pi), made whole where it is so.
_BY_GAMMA = "exp2(ceil({0}/2))*(gamma({0}/2 + 1)/(mod({0}, 2) == 0 ? 1.0 : 1.772453850905516))"
_DOUBLE_FACTORIAL = f"{{0}} != floor({{0}}) ? nan : {{0}} < -3 ? {_BY_GAMMA} : rint({_BY_GAMMA})"
_X, _Y = above_cut("{0}"), above_cut("{1}")

# By the class, since a user's own Function may have any name, and then by the count of operands.
TEMPLATES: dict[tuple[Any, int], str] = {
    **{(getattr(sympy, name), 1): f"{name}({{0}})" for name in _SAME_NAMES.split()},
    **{(getattr(sympy, name), 1): _beside_cuts(name, "{0}") for name in _INVERSES.split()},
    (sympy.acot, 1): _of_reciprocal("atan", "inf"),
    (sympy.asec, 1): _of_reciprocal("acos", "nan"),
    (sympy.acsc, 1): _of_reciprocal("asin", "nan"),
    (sympy.acoth, 1): _of_reciprocal("atanh", "-inf"),
    (sympy.asech, 1): _of_reciprocal("acosh", "inf"),
    (sympy.acsch, 1): _of_reciprocal("asinh", "nan"),
    (sympy.atan2, 2): f"atan2({_X}, {_Y})",
    (sympy.sinc, 1): "{0} == 0 ? 1.0 : sin({0})/{0}",
    (sympy.log, 1): f"log({_X})",
    (sympy.log, 2): f"log({_X})/log({_Y})",
    (sympy.Abs, 1): "abs({0})",
    (sympy.re, 1): "real({0})",
    (sympy.im, 1): "imag({0})",
    (sympy.conjugate, 1): "conj({0})",
    (sympy.adjoint, 1): "conj({0})",
    (sympy.transpose, 1): "{0}",
    (sympy.arg, 1): f"arg({_X})",
    (sympy.ceiling, 1): "ceil({0})",
    (sympy.frac, 1): "{0} - floor({0})",
    (sympy.Mod, 2): "mod({0}, {1})",
    (sympy.Rem, 2): "fmod({0}, {1})",
    (sympy.Heaviside, 2): "heaviside({0}, {1})",
    (sympy.SingularityFunction, 3): (
        "{0} < {1} or ({2} < 0 and {0} > {1}) ? 0.0 : (1.0*({0} - {1}))^{2}"
    ),
    (sympy.KroneckerDelta, 2): "{0} == {1} ? 1 : 0",
    (sympy.UnevaluatedExpr, 1): "{0}",
    (cfunctions.expm1, 1): "expm1({0})",
    (cfunctions.exp2, 1): "exp2({0})",
    (cfunctions.log1p, 1): f"log1p({_X})",
    (cfunctions.log2, 1): f"log2({_X})",
    (cfunctions.log10, 1): f"log10({_X})",
    (cfunctions.hypot, 2): "hypot({0}, {1})",
    (numpy_nodes.logaddexp, 2): "logaddexp({0}, {1})",
    # Relations and logic.
    (sympy.Eq, 2): "{0} == {1}",
    (sympy.Ne, 2): "{0} != {1}",
    (sympy.Lt, 2): "{0} < {1}",
    (sympy.Le, 2): "{0} <= {1}",
    (sympy.Gt, 2): "{0} > {1}",
    (sympy.Ge, 2): "{0} >= {1}",
    (sympy.Not, 1): "not {0}",
    (sympy.Implies, 2): "(not {0}) or {1}",
    (sympy.ITE, 3): "({0} and {1}) or ((not {0}) and {2})",
    # Error and gamma functions. Below 0, SymPy's loggamma is complex and its factorial is not 0.
    (sympy.erfi, 1): "dawsn({0})*exp(0.5*{0}*{0})*1.1283791670955126*exp(0.5*{0}*{0})",
    (sympy.loggamma, 1): "lgamma({0})*({0} < 0 ? nan : 1.0)",
    (sympy.factorial, 1): "gamma({0} + 1.0)",
    (sympy.factorial2, 1): _DOUBLE_FACTORIAL,
    (sympy.trigamma, 1): "polygamma(1, {0})",
    (sympy.polygamma, 2): "polygamma({0}, {1})",
    (sympy.beta, 2): "beta({0}, {1})",
    (sympy.binomial, 2): (
        "isnan(binom({0}, {1})) and {0} < 0 and {1} == floor({1})"
        " ? ({1} < 0 ? 0.0 : cospi({1})*binom(1.0*{1} - {0} - 1, {1})) : binom({0}, {1})"
    ),
    (sympy.lowergamma, 2): _incomplete_gamma("gammainc", "{0}"),
    (sympy.uppergamma, 2): (
        f"{{0}} == 0 ? exp1({{1}}) : {_incomplete_gamma('gammaincc', '({0} - 1.0)')}"
    ),
    # Integrals.
    (sympy.Ei, 1): "expi({0})",
    (sympy.li, 1): "expi(log({0}))",
    (sympy.LambertW, 1): "lambertw({0})",
    (sympy.elliptic_k, 1): "ellipk({0})",
    (sympy.elliptic_e, 1): "ellipe({0})",
    # Bessel functions. SymPy's jn and yn are the spherical ones.
    (sympy.besselj, 2): "jv({0}, {1})",
    (sympy.bessely, 2): "yv({0}, {1})",
    (sympy.besseli, 2): "iv({0}, {1})",
    (sympy.besselk, 2): "kv({0}, {1})",
    (sympy.hankel1, 2): "complex(jv({0}, {1}), yv({0}, {1}))",
    (sympy.hankel2, 2): "complex(jv({0}, {1}), -yv({0}, {1}))",
    (sympy.jn, 2): "spherical_jn({0}, {1})",
    (sympy.yn, 2): "spherical_yn({0}, {1})",
    (hn1, 2): "complex(spherical_jn({0}, {1}), spherical_yn({0}, {1}))",
    (hn2, 2): "complex(spherical_jn({0}, {1}), -spherical_yn({0}, {1}))",
    # Polynomials. At a negative degree, some of SciPy's are 0 where SymPy's are not.
    (sympy.hermite, 2): "hermite({0}, {1})",
    (sympy.legendre, 2): "legendre({0}, {1})",
    (sympy.chebyshevt, 2): "chebyt({0}, {1})",
    (sympy.chebyshevu, 2): "gegenbauer(abs({0} + 1.0) - 1, 1, {1})*sign({0} + 1.0)",
    (sympy.laguerre, 2): "{0} < 0 ? exp({1})*laguerre(-1.0 - {0}, -{1}) : laguerre({0}, {1})",
    (sympy.assoc_laguerre, 3): "genlaguerre({0}, {1}, {2})*({0} < 0 ? nan : 1.0)",
    (sympy.gegenbauer, 3): "gegenbauer({0}, {1}, {2})*({0} < 0 ? nan : 1.0)",
    (sympy.assoc_legendre, 3): "lpmv({1}, {0}, {2})",
    (sympy.Ynm, 4): "sph_harm_y({0}, {1}, {2}, {3})",
}

# Of two operands, by the position and the value of one that is a constant. These come first.
SPECIAL_CASES: dict[tuple[Any, int, int], str] = {
    (sympy.besselj, 0, 0): "j0({1})",
    (sympy.besselj, 0, 1): "j1({1})",
    (sympy.bessely, 0, 0): "y0({1})",
    (sympy.bessely, 0, 1): "y1({1})",
    (sympy.besseli, 0, 0): "i0({1})",
    (sympy.besseli, 0, 1): "i1({1})",
    (sympy.besselk, 0, 0): "k0({1})",
    (sympy.besselk, 0, 1): "k1({1})",
    (sympy.polygamma, 0, 0): "digamma({1})",
    (sympy.expint, 0, 1): "exp1({1})",
    (sympy.LambertW, 1, 0): "lambertw({0})",
    (sympy.LambertW, 1, -1): "lambertw({0}, -1)",
}

# Of any number of operands, which they join two at a time.
FOLDS: dict[Any, str] = {
    sympy.Add: "{0} + {1}",
    sympy.Min: "min({0}, {1})",
    sympy.Max: "max({0}, {1})",
    sympy.And: "{0} and {1}",
    sympy.Or: "{0} or {1}",
    sympy.Xor: "(not {0}) != (not {1})",
}

# What to add to a refusal.
_EXPLICIT = "; write it out, as with .as_explicit().det() or .as_explicit().inv()"
ADVICE: dict[Any, str] = {
    sympy.expint: " unless its order is 1",
    sympy.LambertW: " unless its branch is 0 or -1",
    sympy.elliptic_e: " unless it is complete, with one argument",
    sympy.Determinant: _EXPLICIT,
    sympy.Inverse: _EXPLICIT,
    sympy.Integral: "; .doit() may find it in closed form",
}


def template_of(node: Any) -> str | None:
    if len(node.args) == 2:
        for position, operand in enumerate(node.args):
            if operand.is_Integer and (
                found := SPECIAL_CASES.get((type(node), position, operand.p))
            ):
                return found
    return TEMPLATES.get((type(node), len(node.args)))
