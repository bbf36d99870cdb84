"""The gamma function and its relatives."""

import math

import mpmath
import numpy as np
import pytest
from scipy import special as scipy_special

from special import SAMPLES, Subject, check, magnitudes, mixed

pytestmark = pytest.mark.once

LEAST, GREATEST = 5e-324, 1.79e308
GAUSS = np.transpose(np.polynomial.legendre.leggauss(16)).tolist()


def signs(rng, count):
    return rng.choice([-1.0, 1.0], count)


def beside(rng, count, centres):
    return centres + signs(rng, count) * magnitudes(rng, count, 1e-13, 0.3)


def reals(rng, count):
    return mixed(
        rng,
        count,
        rng.uniform(-4, 4, count),
        rng.uniform(-185, 175, count),
        beside(rng, count, rng.integers(-180, 3, count)),
        beside(rng, count, rng.choice([1, 2, 1.4616321449683622], count)),
        magnitudes(rng, count, LEAST, GREATEST),
        -magnitudes(rng, count, LEAST, 1e12),
    )


def of_reals(rng, count):
    return {"x": reals(rng, count)}


def uniform(**ranges):
    return lambda rng, count: {name: rng.uniform(*ends, count) for name, ends in ranges.items()}


def is_pole(x):
    return x.imag == 0 and x.real <= 0 and mpmath.isint(x.real)


def lgamma(x):
    return mpmath.loggamma(x).real


def hurwitz(s, x):
    """mpmath's own has an absolute error, which is too much at a high order."""
    total, first = 0, abs(x) ** -s
    while abs(x) < 2 * s + 20:
        term = x**-s
        total, x = total + term, x + 1
        if abs(term) < first * 1e-40:
            return total
    rest, factor = 1 / (s - 1) + 1 / (2 * x), s / (2 * x * x)
    for k in range(2, 26, 2):
        rest += mpmath.bernoulli(k) * factor
        factor *= (s + k - 1) * (s + k) / ((k + 1) * (k + 2) * x * x)
    return total + rest * x ** (1 - s)


def polygamma(n, x):
    n = mpmath.mpf(n)
    if is_pole(x):
        return None
    if n == 0:
        return mpmath.digamma(x)
    if x.real > -0.6:
        return (-1) ** (n + 1) * mpmath.factorial(n) * hurwitz(n + 1, x)
    # The sum over all poles falls like exp(-2 pi y), though its terms do not.
    if abs(x.imag) > 2:
        turn = 2j * mpmath.sign(x.imag)
        waves = sum(k**n * mpmath.expjpi(turn.imag * k * x) for k in range(1, 20))
        periodic = (turn * mpmath.pi) ** (n + 1) * waves
    else:
        offset = x - mpmath.nint(x.real)
        periodic = polygamma(n, offset) - (-1) ** n * polygamma(n, 1 - offset)
    return periodic + (-1) ** n * polygamma(n, 1 - x)


def between_poles(n, x):
    """The even derivatives pass through 0 between two poles, as the odd ones do off the axis."""
    if x.real > 0:
        return 0
    mirrored = abs(polygamma(n, 1 - x))
    return mirrored + (mpmath.factorial(n) * 2 ** (n + 1) if abs(x.imag) < 0.1 else 0)


def orders_and_reals(rng, count):
    n = mixed(rng, count, rng.integers(1, 5, count), rng.integers(1, 160, count))
    return {"n": n * 1.0, "x": reals(rng, count)}


def high_orders(rng, count):
    n = np.rint(magnitudes(rng, count, 100, 1e4))
    return {"m": n, "x": n / np.e * np.exp(rng.uniform(-600, 600, count) / n)}


def with_enough_digits(function):
    """Enough for the sum of the arguments to be exact."""

    def exact(*point):
        sizes = [0] + [mpmath.mag(x) for x in point if x != 0]
        with mpmath.workprec(120 + max(sizes) - min(sizes)):
            return function(*point)

    return exact


@with_enough_digits
def binom(n, k):
    return None if is_pole(n + 1) else mpmath.binomial(n, k)


@with_enough_digits
def beta(a, b):
    a, b = sorted([a, b])
    if is_pole(a) and is_pole(a + b) and b > 0:
        return (-1) ** int(b) * mpmath.beta(1 - a - b, b)
    return mpmath.inf if is_pole(a) or is_pole(b) else mpmath.beta(a, b)


def pairs(first, second):
    def one(rng, count):
        return mixed(
            rng,
            count,
            rng.uniform(-5, 5, count),
            rng.uniform(-40, 40, count),
            rng.uniform(-1200, 1200, count),
            rng.integers(1, 70, count),
            beside(rng, count, rng.integers(-40, 3, count)),
            signs(rng, count) * magnitudes(rng, count, 1e-20, 4e15),
            magnitudes(rng, count, LEAST, GREATEST),
        )

    def both(rng, count):
        x = one(rng, count)
        opposite = signs(rng, count) * x + rng.uniform(-30, 30, count)
        y = np.where((rng.random(count) < 0.2) & (abs(x) < 1e12), opposite, one(rng, count))
        return {first: x, second: y}

    return both


def by_digamma(function, slope):
    """The first two derivatives of a function, from those of its logarithm."""
    return (
        lambda *point: function(*point) * slope(0, *point),
        lambda *point: function(*point) * (slope(0, *point) ** 2 + slope(1, *point)),
    )


def density(a, x):
    with mpmath.workdps(30 + int(mpmath.log10(abs(a) + 1))):
        return mpmath.exp((a - 1) * mpmath.log(x) - x) * mpmath.rgamma(a)


def tail(a, x):
    """The lower one below a, and else the upper one. mpmath's series fail at a large a."""
    height = density(a, x)
    if x * height < mpmath.mpf(10) ** -400:
        return 0
    if a < 1000:
        return mpmath.gammainc(a, *((0, x) if x < a else (x, mpmath.inf)), regularized=True)
    with mpmath.workdps(25 + int(mpmath.log10(a) / 2)):
        width = (-1 if x < a else 1) / (abs((a - x) / x) + 1 / mpmath.sqrt(a))

        def shape(t):
            return mpmath.exp((a - 1) * mpmath.log1p(t * width / x) - t * width)

        area = sum(
            (high - low)
            / 2
            * weight
            * shape((high + low) / 2 + (high - low) / 2 * mpmath.mpf(node))
            for low, high in [(0, 2), (2, 5), (5, 10), (10, 20), (20, 42)]
            for node, weight in GAUSS
            if high * width > -x
        )
    return height * abs(width) * area


def gammainc(a, x):
    if a < 1e-25:
        return 1 - gammaincc(a, x)
    return tail(a, x) if x < a else 1 - tail(a, x)


def gammaincc(a, x):
    if a < 1e-25:
        return a * mpmath.e1(x)
    with mpmath.workdps(55 if a < 1e-5 else 30):
        return 1 - tail(a, x) if x < a else tail(a, x)


def shapes_and_points(rng, count):
    a = mixed(
        rng,
        count,
        rng.uniform(0, 3, count),
        rng.uniform(0, 60, count),
        rng.integers(1, 100, count) / 2,
        magnitudes(rng, count, 1e-20, 1),
        magnitudes(rng, count, 50, 3e4),
        magnitudes(rng, count, 1e4, 1e34),
    )
    x = mixed(
        rng,
        count,
        rng.uniform(0, 4, count),
        a + np.minimum(a, 2.5) + rng.uniform(1.2, 1.3, count),
        a * rng.uniform(0.5, 1.5, count),
        abs(a + np.sqrt(a) * rng.uniform(-39, 39, count)),
        magnitudes(rng, count, 1e-5, 1000),
    )
    is_wild = rng.random((2, count)) < 0.07
    a, x = np.where(is_wild, magnitudes(rng, (2, count), LEAST, GREATEST), [a, x])
    return {"a": a, "x": x}


def negative_shapes(rng, count):
    poles = rng.integers(-9, 1, count)
    b = mixed(rng, count, poles, beside(rng, count, poles), -magnitudes(rng, count, 1e-3, 2e4))
    # The density is in range near this.
    middle = abs(b) * 0.27846 + rng.uniform(0, 50, count)
    return {"b": b, "x": mixed(rng, count, middle, magnitudes(rng, count, 1e-9, 800))}


def complexes(rng, count, limit):
    def part(low, high):
        return mixed(
            rng,
            count,
            rng.uniform(-3, 3, count),
            rng.uniform(-12, 12, count),
            rng.uniform(low, high, count),
            signs(rng, count) * magnitudes(rng, count, 1e-15, limit),
            signs(rng, count) * magnitudes(rng, count, LEAST, 1),
        )

    x = np.where(rng.random(count) < 0.15, rng.integers(-170, 3, count), part(-170, 170))
    return x + 1j * part(-450, 450)


def finite_complex_gamma(rng, count):
    # Far out, gamma is in range only along a curve.
    y = rng.uniform(500, 9800, count)
    ridge = (np.pi / 2 * y + rng.uniform(-500, 500, count)) / np.log(y) + 1j * y
    z = np.where(rng.random(count) < 0.15, ridge, complexes(rng, count, 170))
    return {"z": np.where(scipy_special.loggamma(z).real < 709, z, 1j)}


def finite_complex_polygamma(rng, count):
    n = mixed(rng, count, rng.integers(1, 4, count), rng.integers(1, 21, count))
    z = complexes(rng, count, 1e15)
    return {"n": n * 1.0, "z": np.where(abs(z - np.rint(z.real)) < 1e-12, z + 0.5j, z)}


def complex_digammas(rng, count):
    z = complexes(rng, count, 1e300)
    return {"z": np.where(abs(z - np.rint(z.real)) < 1e-300, z + 0.5j, z)}


def binom_by_n(order, n, k):
    return polygamma(order, n + 1) - polygamma(order, n - k + 1)


def beta_by_a(order, a, b):
    return polygamma(order, a) - polygamma(order, a + b)


def derivatives(formula, variable, exact, arguments, amplitude=lambda *_: 0, bound=1e-13):
    first = f"diff({formula}, {variable})"
    return [
        Subject(first, exact[0], arguments, amplitude, bound, 40),
        Subject(f"diff({first}, {variable})", exact[1], arguments, amplitude, bound, 40),
    ]


def polygammas(n):
    return lambda x: polygamma(n, x), lambda x: polygamma(n + 1, x)


def density_slope(a, x):
    return density(a, x) * ((a - 1) / x - 1)


def factorial(x):
    return mpmath.factorial(x) if x >= 0 else 0


def size_of(function):
    return lambda *point: abs(function(*point))


SMALL = uniform(x=(0, 30))
SHAPES = uniform(a=(0.1, 30), x=(0, 60))
SUBJECTS = [
    Subject("gamma(x)", mpmath.gamma, of_reals, bound=1e-15),
    Subject("lgamma(x)", lgamma, of_reals, lambda x: x < 0, 2e-15),
    Subject("factorial(x)", factorial, of_reals, bound=1e-15),
    Subject("digamma(x)", mpmath.digamma, of_reals, lambda x: between_poles(0, x), 1e-14),
    Subject("polygamma(n, x)", polygamma, orders_and_reals, between_poles),
    Subject("polygamma(m, x)", polygamma, high_orders, samples=40),
    Subject("binom(n, k)", binom, pairs("n", "k"), bound=1e-14, samples=300),
    Subject("beta(a, b)", beta, pairs("a", "b"), bound=1e-14, samples=300),
    Subject("gammainc(a, x)", gammainc, shapes_and_points, samples=300),
    Subject("gammaincc(a, x)", gammaincc, shapes_and_points, samples=300),
    Subject("diff(gammainc(a, x), x)", density, shapes_and_points),
    Subject("diff(diff(gammainc(a, x), x), x)", density_slope, SHAPES, density),
    # Higher derivatives need the density at negative shapes.
    Subject("diff(gammainc(b, x), x)", density, negative_shapes),
    Subject("gamma(z)", mpmath.gamma, finite_complex_gamma),
    Subject("digamma(z)", mpmath.digamma, complex_digammas, lambda z: 1),
    Subject("polygamma(n, z)", polygamma, finite_complex_polygamma, between_poles),
    *derivatives(
        "gamma(x)",
        "x",
        by_digamma(mpmath.gamma, polygamma),
        uniform(x=(-30, 30)),
        size_of(mpmath.gamma),
    ),
    *derivatives(
        "gamma(z)",
        "z",
        by_digamma(mpmath.gamma, polygamma),
        lambda rng, count: {"z": rng.uniform(-9, 9, count) + 1j * rng.uniform(-9, 9, count)},
        size_of(mpmath.gamma),
    ),
    *derivatives("lgamma(x)", "x", polygammas(0), SMALL),
    *derivatives("digamma(x)", "x", polygammas(1), SMALL),
    *derivatives("polygamma(3, x)", "x", polygammas(4), SMALL),
    *derivatives(
        "factorial(x)",
        "x",
        by_digamma(factorial, lambda n, x: polygamma(n, x + 1)),
        SMALL,
        factorial,
    ),
    *derivatives(
        "binom(n, k)", "n", by_digamma(binom, binom_by_n), uniform(n=(10, 30), k=(0, 10)), binom
    ),
    *derivatives(
        "beta(a, b)", "a", by_digamma(beta, beta_by_a), uniform(a=(0, 30), b=(0, 30)), beta
    ),
    *derivatives(
        "gammaincc(a, x)",
        "x",
        (lambda a, x: -density(a, x), lambda a, x: -density_slope(a, x)),
        SHAPES,
        density,
    ),
]


@pytest.mark.parametrize("subject", SUBJECTS, ids=str)
def test_agrees_with_mpmath(on, subject):
    check(on, subject)


@pytest.mark.parametrize(
    ("name", "exact", "floor", "bound"),
    [("gamma", mpmath.gamma, 0, 3), ("lgamma", lgamma, 16, 1.6)],
)
def test_stays_within_a_few_ulp(on, name, exact, floor, bound):
    x = reals(np.random.default_rng(2), int(SAMPLES or 1000))
    x = np.append(x, [171.624376956, 1.5e305, 2.5599833278e305, 2.0**52 + 1])
    found = on.eval(f"{name}(x)", None, {"x": x})
    with mpmath.workdps(30):
        for point, value in zip(x.tolist(), found.tolist(), strict=True):
            wanted = exact(mpmath.mpf(point))
            unit = math.ulp(max(abs(float(wanted)), floor))
            assert float(wanted) == value or abs(wanted - value) <= bound * unit, point


def test_factorials_are_correctly_rounded(on):
    wanted = [float(math.factorial(n)) for n in range(171)] + [math.inf]
    for formula in ["factorial(n)", "gamma(n + 1)"]:
        assert on.eval(formula, None, {"n": np.arange(172.0)}).tolist() == wanted


def test_binomials_of_53_bits_are_exact(on):
    sizes = [*range(130), 1000, 12345, 10**5, 10**8, 2**53 - 1]
    cases = [(n, k) for n in sizes for k in range(131) if math.comb(n, k) < 2**53]
    cases += [(n, n - k) for n, k in cases if k <= n]
    n, k = np.array(cases, float).T
    found = on.eval("binom(n, k)", None, {"n": n, "k": k})
    assert found.tolist() == [math.comb(*case) for case in cases]


def test_beta_of_small_whole_numbers_is_correctly_rounded(on):
    cases = [(a, b) for a in range(1, 21) for b in range(1, 21)]
    a, b = np.array(cases, float).T
    found = on.eval("beta(a, b)", None, {"a": a, "b": b})
    assert found.tolist() == [1 / (a * math.comb(a + b - 1, a)) for a, b in cases]


inf, nan = math.inf, math.nan


@pytest.mark.parametrize(
    ("formula", "cases"),
    [
        ("gamma(x)", [(0.0, inf), (-0.0, -inf), (-1, nan), (-inf, nan), (inf, inf), (171.63, inf)]),
        ("gamma(x)", [(-200.5, -0.0), (-201.5, 0.0), (-LEAST, -inf), (-1e300, nan), (nan, nan)]),
        ("lgamma(x)", [(1, 0.0), (2, 0.0), (0, inf), (-1, inf), (-inf, inf), (inf, inf)]),
        ("lgamma(x)", [(2.56e305, inf), (GREATEST, inf), (nan, nan)]),
        ("digamma(x)", [(0.0, -inf), (-0.0, inf), (-1, nan), (inf, inf), (-inf, nan), (nan, nan)]),
        ("factorial(x)", [(-0.5, 0.0), (-inf, 0.0), (-0.0, 1), (inf, inf), (nan, nan)]),
        ("polygamma(1, x)", [(0, inf), (-3, inf), (inf, 0.0), (-inf, nan), (nan, nan)]),
        ("polygamma(2, x)", [(0, -inf), (-3, -inf), (inf, -0.0), (-LEAST, inf)]),
        ("polygamma(x, 5000)", [(-1, nan), (1.5, nan), (10001, nan), (inf, nan), (nan, nan)]),
        ("binom(inf, x)", [(0, 1), (2, inf), (-1, 0.0), (inf, nan), (nan, nan)]),
        ("binom(x, x/2)", [(1030, inf), (GREATEST, inf), (nan, nan)]),
        ("beta(x, x)", [(600, 0.0), (1e300, 0.0), (GREATEST, 0.0), (LEAST, inf), (inf, nan)]),
        ("gammainc(x, x)", [(1e300, 0.5), (GREATEST, 0.5)]),
        ("diff(gammainc(x, y), y)", [(0, 0.0), (0.5, inf), (1, 1), (2, 0.0), (nan, nan)]),
    ],
)
def test_special_values(on, formula, cases):
    x, wanted = np.array(cases, float).T
    found = on.eval(formula, None, {"x": x, "y": np.zeros_like(x)})
    assert list(map(repr, found.tolist())) == list(map(repr, wanted.tolist()))


@pytest.mark.parametrize(
    ("name", "more"),
    [("binom", []), ("beta", [inf, -inf]), ("gammainc", [inf, -inf]), ("gammaincc", [inf, -inf])],
)
def test_special_pairs_are_as_in_scipy(on, name, more):
    values = [-3, -2, -1.5, -0.5, 0, 0.5, 1, 2, 3, *more]
    a, b = (axis.ravel() for axis in np.meshgrid(values, values))
    found = on.eval(f"{name}(a, b)", None, {"a": a, "b": b})
    wanted = getattr(scipy_special, name)(a, b)
    # The sign that SciPy gives a pole of beta depends on the order of the arguments.
    np.testing.assert_allclose(
        found, np.where(np.isinf(wanted), np.copysign(inf, found), wanted), 1e-13, 1e-16
    )
    a, b = np.array([[nan, nan, nan, -1.5, 0.5, 2], [-1.5, 0.5, 2, nan, nan, nan]])
    assert np.isnan(on.eval(f"{name}(a, b)", None, {"a": a, "b": b})).all()


@pytest.mark.parametrize(
    ("formula", "z"),
    [
        ("gamma(z)", [0, -2, 2000 + 1e4j, 2e4 + 1j, complex(1, inf), complex(nan, 1)]),
        ("digamma(z)", [0, -2, complex(1, nan)]),
        ("polygamma(21, z)", [1 + 1j]),
        ("polygamma(0.5, z)", [1 + 1j]),
    ],
)
def test_complex_poles_and_what_is_out_of_range_are_nan(on, formula, z):
    assert np.isnan(on.eval(formula, None, {"z": np.array(z, complex)})).all()


def test_complex_gamma_far_out_and_on_the_axis(on):
    z = np.array([5, 1 + 2e4j, -2e4 + 1j, -1e300 - 1e300j, 5 - 1e308j])
    assert on.eval("gamma(z)", None, {"z": z}).tolist() == [24, 0, 0, 0, 0]
