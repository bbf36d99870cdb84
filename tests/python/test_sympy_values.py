"""The values of translated expressions, against mpmath and SymPy's exact arithmetic."""

import itertools
import random
from fractions import Fraction

import mpmath as mp
import numpy as np
import pytest
import sympy as sp
from sympy.codegen import cfunctions

import gridjit as gj
from gridjit._sympy import functions

x, y, z = sp.symbols("x y z")
j, k, m, n = sp.symbols("j k m n", integer=True)
A = sp.IndexedBase("A")


def run(on, args, exprs, *values):
    """A list of results, on the host. They share a kernel, which saves compiling."""
    values = [on.put(value) if isinstance(value, np.ndarray) else value for value in values]
    return [np.asarray(each) for each in gj.lambdify(args, list(exprs), device=on.device)(*values)]


def sample(on, cases):
    """CUDA runs the same formulas, and takes far longer to compile them."""
    return cases if on.device == "cpu" else cases[::4]


def exact(number):
    number = complex(number)
    return sp.Rational(number.real) + sp.I * sp.Rational(number.imag)


def reference(function, point):
    """SymPy's own value, for which it calls mpmath. None at a pole, or if it has none."""
    try:
        value = function(*map(exact, point))
        if isinstance(value, sp.logic.boolalg.BooleanAtom):
            return complex(bool(value))
        value = value.doit().evalf(25)
        value = complex(value if value.is_Number else sp.expand_func(value).evalf(25))
    except (TypeError, ValueError, ZeroDivisionError):
        return None
    return value if np.isfinite(value) else None


REALS = [-2.5, -1.0, -0.3, -0.0, 0.0, 0.3, 0.75, 1.0, 1.25, 2.5]
DEGREES = [-3, -1, 0, 1, 4]
ORDERS = [-2.0, -0.5, 0.0, 1.5, 3.0]
SOME = [-1.5, -0.25, 0.0, 0.75, 3.0]
DOMAINS = {
    **dict.fromkeys(
        [sp.hermite, sp.legendre, sp.chebyshevt, sp.chebyshevu, sp.laguerre], (DEGREES, SOME)
    ),
    **dict.fromkeys([sp.assoc_laguerre, sp.gegenbauer], (DEGREES, [-0.25, 0, 2], [-0.5, 2])),
    **dict.fromkeys([sp.jn, sp.yn, functions.hn1, functions.hn2], ([0, 1, 4], [0.75, 3.0])),
    sp.factorial2: ([-7, -3, -1, 0, 1, 2, 7, 10, 25, 299, 300],),
    sp.SingularityFunction: (SOME, [0.75], [-2, 0, 1, 3]),
    sp.polygamma: ([0, 1, 4], SOME),
    sp.binomial: ([-3, -1, -0.5, 0, 2.5, 4], [-3, -1, 0, 1.5, 2, 5]),
    sp.assoc_legendre: ([0, 2, 3], [-2, -1, 0, 1, 3], [-0.5, 0.25]),
    sp.Ynm: ([1, 2], [-1, 0, 1], [-0.5, 1, 4], [0.75]),
    sp.lowergamma: (ORDERS, [0.25, 3.0]),
    sp.uppergamma: (ORDERS, [0.25, 3.0]),
}
LOGIC = [sp.Not, sp.Implies, sp.ITE]
# The functions that are NaN at some of the points where SymPy has a real value.
NARROWER = {sp.besselj, sp.bessely, sp.besseli, sp.besselk, sp.hankel1, sp.hankel2}
NARROWER |= {sp.lowergamma, sp.uppergamma, sp.log, sp.gegenbauer, sp.assoc_laguerre}


def check(function, points, found, allows_nan):
    compared = 0
    for point, value in zip(points, found, strict=True):
        wanted = reference(function, point)
        if wanted is None:
            continue
        if np.isnan(value) and (allows_nan or (wanted.imag and not np.iscomplexobj(value))):
            continue
        assert abs(value - wanted) <= 1e-13 * abs(wanted) + 1e-15, (function, point, value, wanted)
        compared += 1
    assert compared >= 3, function


@pytest.mark.parametrize("count", [1, 2, 3, 4])
def test_each_function_has_sympys_values(on, count):
    chosen = [kind for kind, arity in functions.TEMPLATES if arity == count and kind not in LOGIC]
    chosen = sample(on, chosen)
    domains = [DOMAINS.get(kind, [REALS] if count == 1 else [ORDERS, SOME]) for kind in chosen]
    points = [list(itertools.product(*domain)) for domain in domains]
    args = [sp.symbols(f"v{at}_:{count}") for at in range(len(chosen))]
    exprs = [unevaluated(kind, *symbols) for kind, symbols in zip(chosen, args, strict=True)]
    # Of one length, so that they are computed together.
    size = max(map(len, points))
    values = [np.resize(np.array(each, float), (size, count)).T for each in points]
    flat = list(itertools.chain(*args))
    results = run(on, flat, exprs, *itertools.chain(*values))
    for kind, each, found in zip(chosen, points, results, strict=True):
        check(kind, each, found[: len(each)], kind in NARROWER)


def unevaluated(kind, *symbols):
    return sp.Basic.__new__(kind, *symbols)


def test_the_special_cases_have_sympys_values(on):
    cases = [
        lambda v, kind=kind, at=at, value=value: kind(*[v, value][:: 1 if at else -1])
        for kind, at, value in functions.SPECIAL_CASES
    ]
    points = [-0.3, -0.1, -0.01, 0.3, 1.0, 7.0]
    for case, found in zip(cases, run(on, x, [c(x) for c in cases], np.array(points)), strict=True):
        check(case, [[point] for point in points], found, allows_nan=False)


POWERS = [sp.Rational(p, 4) for p in (-9, -6, -2, 1, 2, 3, 10)] + [sp.Rational(1, 3), -3, 17, 2.0]
POWERS = [lambda v, p=p: v**p for p in POWERS] + [lambda v: 2**v, lambda v: v**v]
WITH_CUTS = [sp.log, sp.arg, sp.asin, sp.acos, sp.atan, sp.acot, sp.asec, sp.acsc, sp.asinh]
WITH_CUTS += [sp.acosh, sp.atanh, sp.acoth, sp.asech, sp.acsch, cfunctions.log10]


def test_a_real_power_is_nan_where_sympys_is_complex(on):
    for power, found in zip(
        POWERS, run(on, x, [p(x) for p in POWERS], np.array(REALS)), strict=True
    ):
        assert found.dtype == float
        check(power, [[point] for point in REALS], found, allows_nan=False)


def test_a_complex_function_takes_sympys_side_of_a_cut(on):
    parts = [-2.0, -0.5, -0.0, 0.0, 0.5, 2.0]
    points = [complex(a, b) for a in parts for b in parts if a * b == 0] + [1 - 2j, -0.5 + 0.25j]
    cases = sample(on, [*POWERS, *WITH_CUTS, sp.sign, sp.sinc, sp.erf, sp.gamma, sp.factorial])
    for case, found in zip(cases, run(on, x, [c(x) for c in cases], np.array(points)), strict=True):
        check(case, [[point] for point in points], found, allows_nan=False)


def test_an_incomplete_gamma_function_is_nan_where_a_factor_is_out_of_range(on):
    orders, points = np.array([170, 172, 100, 2.0, 2]), np.array([0.5, 50, 1100, 1100, 0])
    lower, upper = run(on, [x, y], [sp.lowergamma(x, y), sp.uppergamma(x, y)], orders, points)
    np.testing.assert_allclose(lower, [np.nan, np.nan, float(mp.gamma(100)), 1, 0], rtol=1e-13)
    np.testing.assert_allclose(upper, [float(mp.gamma(170)), np.nan, np.nan, 0, 1], rtol=1e-13)


def test_logic_and_choices(on):
    a, b, c = x > 0, y > 0, z > 0
    exprs = [a & b & c, a | b | c, ~(a & b), a ^ b ^ c, a >> b, sp.Equivalent(a, b, c)]
    exprs += [sp.ITE(a, b, c), sp.Nand(a, b), sp.Min(x, 2 * y, 3 * z), sp.Max(x, 2 * y, 3 * z)]
    exprs += [
        sp.Piecewise((1, a), (2, b & c), (3, True)),
        sp.Piecewise((y, a)),
        sp.Heaviside(x + y),
    ]
    points = list(itertools.product([-1, 1], repeat=3))
    results = run(on, [x, y, z], exprs, *np.array(points, float).T)
    for expr, found in zip(exprs, results, strict=True):
        wanted = [expr.subs(dict(zip([x, y, z], point, strict=True))) for point in points]
        kind = float if isinstance(expr, sp.Expr) else bool
        np.testing.assert_array_equal(found, [kind(value) for value in wanted], strict=True)


def test_constants_are_rounded_once(on):
    ratios = [
        Fraction(10**400 + 1, 3 * 10**399),
        Fraction(2**53 + 1, 2**53 + 3),
        Fraction(1, 10**300),
    ]
    ratios += [Fraction(3**100), Fraction(-(2**63)), Fraction(2**53 + 1), Fraction(1, 49)]
    exprs = [sp.Rational(each.numerator, each.denominator) * x for each in ratios]
    assert run(on, x, exprs, 1.0) == [float(each) for each in ratios]
    with mp.workdps(50):
        wanted = {
            sp.Float("0.1", 50): 0.1,
            sp.Float(0.1) + sp.Float(0.2): 0.1 + 0.2,
            sp.Float(0.1, 3): float(sp.Rational(sp.Float(0.1, 3))),
            sp.pi**10 * sp.sqrt(3): float(mp.pi**10 * mp.sqrt(3)),
            sp.exp(sp.Rational(1, 10**30)) - 1: 1e-30,
            sp.log(10**400): float(400 * mp.log(10)),
            sp.zeta(3): float(mp.zeta(3)),
            sp.CRootOf(x**3 - x - 1, 0): float(mp.findroot(lambda v: v**3 - v - 1, 1.3)),
            sp.EulerGamma: float(mp.euler),
            sp.Catalan: float(mp.catalan),
            sp.GoldenRatio: float(mp.phi),
            -sp.I: -1j,
            sp.cbrt(-8): complex(1, float(mp.sqrt(3))),
            -sp.oo: -np.inf,
            sp.true: True,
        }
    assert run(on, [], wanted) == list(wanted.values())
    assert np.isnan(run(on, [], [sp.nan, sp.zoo])).all()


def test_an_exponential_takes_back_the_factor_that_sympy_split_off(on):
    fermi = 1 / (sp.exp((x - 1000.0) / 2) + 1)
    exact_ones = [sp.exp(x - 700.0), -sp.exp(700.0 - x) / x, fermi, fermi.diff(x)]
    exact_ones += [1e-34 * sp.exp(-x), 1e-290 * x**90 * sp.exp(-x / 8)]
    # Their exponents, of some hundreds, round.
    others = [sp.exp(x - 1000.0), sp.exp(1000.0 - x), sp.exp(x - 1000).expand()]
    others += [sp.exp(-((x / 32 - 30.0) ** 2)).expand(), sp.I * sp.exp(x + sp.I * x - 720.0)]
    others += [x**90 * sp.exp(-x / 8 - 800.0)]
    points = np.array([2.0**-40, 0.3, 349.7, 350.3, 720.1, 999.9, 1000.0, 1300.7])
    exprs = exact_ones + others
    for expr, found in zip(exprs, run(on, x, exprs, points), strict=True):
        wanted = [complex(expr.evalf(30, subs={x: exact(point)})) for point in points]
        tolerance = 1e-15 if expr in exact_ones else 1e-12
        np.testing.assert_allclose(found, wanted, rtol=tolerance, atol=1e-300, err_msg=str(expr))


def test_a_fraction_divides(on):
    multiples = 49.0 * np.arange(50)
    np.testing.assert_array_equal(run(on, x, [sp.floor(x / 49)], multiples)[0], np.arange(50))


def test_sums_and_products_have_sympys_values(on):
    half, i = sp.S.Half, sp.Idx("i", 3)
    exprs = [
        sp.Sum(x**k / sp.factorial(k), (k, 0, 30)),
        sp.Sum((-1) ** k * sp.sin(k * x), (k, m, n)),
        sp.Product(x + k, (k, m, n)),
        sp.Sum(k * x, (k, 5, 1)) + sp.Product(x + k, (k, 5, 1)),
        sp.Sum(x, (k, 3, 2)) + sp.Product(x, (k, 3, 2)) + sp.Sum(x, (k, 1, 4)),
        sp.Sum(x * y, (y, -half, 3 * half)),
        sp.Sum(x * j * k**2, (j, 0, k), (k, 1, 4)),
        sp.Sum(x * j + k, (j, 1, 20), (k, m, n)),
        sp.Product(sp.Sum(x + j, (j, k, n)) + 1, (k, 0, m)),
        sp.Sum(n * sp.Sum(n * x, (n, 1, 3)), (n, 0, n)) + n,
        sp.Sum(sp.exp(sp.I * k * x), (k, 0, n)),
        sp.Sum(A[i] * x, i),
        sp.Sum(A[k] * A[j] * x, (j, 0, k), (k, 0, 2)),
        sp.Sum(sp.Piecewise((A[k - 1], k > 0), (x, True)), (k, 0, 3)),
    ]
    exprs = exprs if on.device == "cpu" else exprs[::3]
    table, firsts, lasts = [0.5, 2.0, -3.0], [0, 2, 4, -2], [3, 1, 1, 0]
    results = run(on, [x, m, n, A], exprs, 0.75, np.array(firsts), np.array(lasts), np.array(table))
    for expr, found in zip(exprs, results, strict=True):
        for first, last, value in zip(firsts, lasts, np.broadcast_to(found, 4), strict=True):
            wanted = term_by_term(expr, {x: sp.Rational(3, 4), m: first, n: last})
            wanted = wanted.subs({A[at]: each for at, each in enumerate(table)})
            assert value == pytest.approx(complex(wanted), rel=1e-14), (expr, first, last)


def term_by_term(expr, values):
    if isinstance(expr, sp.Sum | sp.Product):
        *inner, (index, *limits) = expr.limits
        first, last = (term_by_term(limit, values) for limit in limits)
        term = expr.func(expr.function, *inner) if inner else expr.function
        start, count = min(first, last + 1), last + 1 - first
        terms = [term_by_term(term, values | {index: start + at}) for at in range(abs(count))]
        if isinstance(expr, sp.Sum):
            return sp.sign(count) * sp.Add(*terms)
        return sp.Mul(*terms) ** sp.sign(count)
    if expr.has(sp.Sum, sp.Product):
        return expr.func(*(term_by_term(part, values) for part in expr.args))
    return expr.subs(values)


def test_derivatives_are_taken(on):
    f = sp.Function("f")(x)
    exprs = [
        sp.Derivative(sp.sin(x * y), x, 2, y),
        sp.Derivative(x * sp.Derivative(x**4, x), x),
        sp.Derivative(f**2 * x, x),
        sp.Subs(sp.Derivative(z**3, z), z, x + y),
    ]
    found = run(on, [x, y, f, f.diff(x)], exprs, 0.5, 2.0, 3.0, 7.0)
    np.testing.assert_allclose(found, [-4 * np.sin(1) - 2 * np.cos(1), 2, 30, 18.75], rtol=1e-15)


UNARY = [sp.sin, sp.cos, sp.tan, sp.exp, sp.log, sp.sqrt, sp.atan, sp.asinh, sp.tanh, sp.Abs]
UNARY += [
    sp.acot,
    sp.sinc,
    sp.erf,
    lambda v: 1 / v,
    lambda v: -v,
    lambda v: v ** sp.Rational(-3, 2),
]
REAL_UNARY = [sp.asin, sp.gamma, sp.airyai, sp.erfc, lambda v: sp.besselj(2, v), sp.floor]
BINARY = [sp.Add, sp.Add, sp.Mul, sp.Mul, lambda a, b: a - b, lambda a, b: a / b, sp.Pow]
REAL_BINARY = [sp.atan2, lambda a, b: sp.Piecewise((a, x < y), (b, True))]
LEAVES = [x, y, z] * 4 + [sp.S(2), sp.S(-3), sp.Rational(2, 7), sp.pi, sp.Float(0.37)]


def random_expression(chosen, is_complex):
    """Each operation takes the one before it and any earlier one, so they share subexpressions."""
    unary, binary = UNARY + REAL_UNARY * (not is_complex), BINARY + REAL_BINARY * (not is_complex)
    nodes = [chosen.choice([x, y, z])]
    while len(nodes) < 7:
        other = chosen.choice(chosen.choice([nodes, LEAVES + [sp.I] * is_complex]))
        if chosen.random() < 0.45:
            node = chosen.choice(unary)(nodes[-1])
        else:
            node = chosen.choice(binary)(*chosen.sample([nodes[-1], other], 2))
        if node.free_symbols and (is_complex or not node.has(sp.I)) and not node.has(sp.zoo):
            nodes.append(node)
    return nodes[-1]


MPMATH = {"Abs": abs, "Add": lambda *v: mp.fsum(v), "Mul": lambda *v: mp.fprod(v), "Pow": mp.power}
MPMATH |= {"conjugate": mp.conj, "ceiling": mp.ceil}


def in_mpmath(node, point, noise, is_complex):
    """Each operation is off by the relative error that `noise` gives."""
    if node.is_Symbol:
        return point[node]
    if node.is_Integer:
        return mp.mpf(node.p)
    if node.is_number:
        value = node._to_mpmath(mp.mp.prec)
    elif isinstance(node, sp.Piecewise):
        taken = next(value for value, test in node.args if test.subs(point))
        return in_mpmath(taken, point, noise, is_complex)
    else:
        name = type(node).__name__
        operands = [in_mpmath(part, point, noise, is_complex) for part in node.args]
        value = (MPMATH.get(name) or getattr(mp, name))(*operands)
        # Such a point is outside the domain, or on a cut, or too far out for the digits of mpmath.
        if (value.imag and not any(each.imag for each in operands)) or not (
            value == 0 or 1e-20 < abs(value) < 1e20
        ):
            raise ValueError
    return value * (1 + noise())


@pytest.mark.parametrize("is_complex", [False, True])
def test_random_expressions_agree_with_mpmath(on, is_complex):
    """The tolerance follows how far the value moves when each operation rounds at random."""
    chosen = random.Random(int(is_complex))
    exprs = [
        random_expression(chosen, is_complex) for _ in range(120 if on.device == "cpu" else 10)
    ]
    shape, numbers = (3, 6), np.random.default_rng(2)
    values = numbers.uniform(-1, 2.5, shape) + (
        1j * numbers.uniform(-1, 1, shape) if is_complex else 0
    )
    compared = 0
    with mp.workdps(50):
        for expr, found in zip(exprs, run(on, [x, y, z], exprs, *values), strict=True):
            for column, value in zip(values.T, found, strict=True):
                point = dict(zip([x, y, z], map(mp.mpmathify, column.tolist()), strict=True))
                try:
                    wanted, *others = (
                        in_mpmath(expr, point, noise, is_complex)
                        for noise in [lambda: 0] + [lambda: chosen.uniform(-1, 1) * 2**-52] * 4
                    )
                except (ValueError, ZeroDivisionError):
                    continue
                spread = max(abs(other - wanted) for other in others) + 2**-53 * abs(wanted)
                if spread <= 1e-10 * abs(wanted):
                    assert abs(complex(value) - wanted) <= 50 * spread, (expr, point)
                    compared += 1
    assert compared >= 0.6 * len(exprs) * shape[1]
