"""Orthogonal polynomials, associated Legendre functions and spherical harmonics."""

import decimal
import functools
import itertools
import math

import mpmath
import numpy as np
import pytest
import scipy.special

from special import Subject, check, magnitudes, mixed

pytestmark = pytest.mark.once


def recurrence(step):
    """mpmath's series cancel at a high degree, and decimals are far quicker than its floats."""

    @functools.cache
    def polynomial(n, *arguments):
        with decimal.localcontext(prec=70, Emax=decimal.MAX_EMAX, Emin=decimal.MIN_EMIN):
            arguments = [decimal.Decimal(mpmath.nstr(mpmath.mpf(x), 70)) for x in arguments]
            value, previous = decimal.Decimal(int(n >= 0)), decimal.Decimal(0)
            for k in range(int(n)):
                value, previous = step(k, value, previous, *arguments), value
            return mpmath.mpf(str(value))

    return polynomial


@recurrence
def hermite(k, p, q, x):
    return 2 * (x * p - k * q)


@recurrence
def laguerre(k, p, q, a, x):
    return ((2 * k + 1 + a - x) * p - (k + a) * q) / (k + 1)


@recurrence
def gegenbauer(k, p, q, a, x):
    return (2 * (k + a) * x * p - (k - 1 + 2 * a) * q) / (k + 1)


# These four give the jth derivative.
def hermite_slope(j, n, x):
    return 2**j * mpmath.ff(n, j) * hermite(n - j, x)


def laguerre_slope(j, n, a, x):
    return (-1) ** j * laguerre(n - j, a + j, x)


def gegenbauer_slope(j, n, a, x):
    return 2**j * mpmath.rf(a, j) * gegenbauer(n - j, a + j, x)


def chebyt_slope(j, n, x):
    if j > 0:
        return abs(n) * gegenbauer_slope(j - 1, abs(n) - 1, 1, x)
    with mpmath.extradps(20):
        return mpmath.cos(n * mpmath.acos(x)).real


def reflected(n):
    return max(n, -1 - n)


def legendre_slope(j, n, x):
    return gegenbauer_slope(j, reflected(n), 0.5, x)


def ferrers(m, n, cosine, sine):
    value = (
        mpmath.fac2(2 * abs(m) - 1) * sine ** abs(m) * gegenbauer(n - abs(m), abs(m) + 0.5, cosine)
    )
    return value * mpmath.fac(n + m) / mpmath.fac(n - m) if m < 0 else (-1) ** int(m) * value


def lpmv(m, n, x):
    return ferrers(m, reflected(n), x, mpmath.sqrt((1 - x) * (1 + x)))


def harmonic(n, m, theta, phi):
    with mpmath.extradps(20):
        weight = mpmath.sqrt((2 * n + 1) / (4 * mpmath.pi) * mpmath.fac(n - m) / mpmath.fac(n + m))
        size = ferrers(m, n, mpmath.cos(theta), abs(mpmath.sin(theta)))
        return weight * size * mpmath.expj(m * phi)


# Each is the length on which a polynomial's phase grows by 1.
def hermite_length(n, x):
    return 1 / mpmath.sqrt(2 * n + 1)


def laguerre_length(n, a, x):
    return min(abs(x), mpmath.sqrt(abs(x) / (n + 1)) + abs(x) / (n + 1))


def gegenbauer_length(n, a, x):
    waves = (abs(n) + 1) * (abs(n) + 1 + 2 * a + 2)
    return mpmath.sqrt(abs(1 - x * x) / waves) + 1 / waves


def legendre_length(n, x):
    return gegenbauer_length(n, 0, x)


def degrees(rng, count, greatest=3000):
    """The routines change their method just above some of these."""
    last = np.minimum(rng.choice([11, 21, 80, 200, 500, 1000], count), greatest)
    high = np.floor(magnitudes(rng, count, 8, greatest))
    return mixed(rng, count, rng.integers(0, 8, count), last + rng.integers(-3, 3, count), high)


def signed(rng, values):
    return values * rng.choice([-1, 1], len(values))


def cosines(rng, count):
    near_end = 1 - magnitudes(rng, count, 1e-16, 0.1)
    small = magnitudes(rng, count, 1e-20, 1)
    return signed(rng, mixed(rng, count, rng.uniform(0, 1, count), near_end, small))


def reals(rng, count):
    inside = cosines(rng, count)
    outside = 1 + mixed(
        rng, count, magnitudes(rng, count, 1e-16, 30), magnitudes(rng, count, 1, 1e308)
    )
    return mixed(rng, count, inside, inside, signed(rng, outside), np.sign(inside))


def parameters(rng, count):
    return mixed(
        rng,
        count,
        rng.uniform(-1, 5, count),
        rng.integers(0, 20, count) / 2,
        magnitudes(rng, count, 1e-16, 1) - 1,
        signed(rng, magnitudes(rng, count, 1e-320, 1)),
        magnitudes(rng, count, 1e-3, 1e3),
        magnitudes(rng, count, 1, 1e17),
    )


def hermite_points(rng, count):
    n = degrees(rng, count, 400)
    x = rng.uniform(-1.5, 1.5, count) * np.sqrt(2 * n + 1)
    return {"n": n, "x": mixed(rng, count, x, x, reals(rng, count))}


def laguerre_points(rng, count):
    n, a = degrees(rng, count), parameters(rng, count)
    zeros = (np.sqrt(n + a + 1) + rng.uniform(-1.1, 1.1, count) * np.sqrt(n)) ** 2
    small = magnitudes(rng, count, 1e-20, 30)
    return {"n": n, "a": a, "x": mixed(rng, count, zeros, small, reals(rng, count))}


def gegenbauer_points(rng, count):
    n, a, x = degrees(rng, count), parameters(rng, count), reals(rng, count)
    a = np.where(a < 0, a / 2, a)
    return {"n": n, "a": a, "x": mixed(rng, count, x, x * np.sqrt((n + 1) / (n + a + 2)))}


def gegenbauer_slope_points(rng, count):
    """The slope is alpha times a polynomial, which can overflow alone if alpha is small."""
    points = gegenbauer_points(rng, count)
    return points | {
        "x": np.where(abs(points["a"]) < 0.5, np.clip(points["x"], -1, 1), points["x"])
    }


def legendre_points(rng, count):
    return {"n": signed(rng, degrees(rng, count)), "x": reals(rng, count)}


def orders(rng, n):
    low = np.minimum(n, rng.integers(0, 4, len(n)))
    return signed(rng, mixed(rng, len(n), low, np.rint(n * rng.uniform(0, 1, len(n)))))


def lpmv_points(rng, count):
    n = degrees(rng, count, 1500)
    return {"m": orders(rng, n), "n": mixed(rng, count, n, -1 - n), "x": cosines(rng, count)}


def harmonic_points(rng, count):
    n = degrees(rng, count)
    small = magnitudes(rng, count, 1e-8, 1)
    anywhere = signed(rng, magnitudes(rng, count, 1e-300, 1e300))
    theta = mixed(rng, count, rng.uniform(0, np.pi, count), small, np.pi - small, anywhere)
    phi = mixed(rng, count, rng.uniform(-7, 7, count), rng.permutation(anywhere))
    return {"n": n, "m": orders(rng, n), "t": theta, "p": phi}


def lpmv_slope_points(rng, count):
    n = degrees(rng, count, 80) + 2
    return {"m": orders(rng, n - 2), "n": n, "x": rng.uniform(-0.999, 0.999, count)}


def harmonic_slope_points(rng, count):
    n = degrees(rng, count, 300)
    theta, phi = rng.uniform(0.01, 3.13, count), rng.uniform(-7, 7, count)
    return {"n": n, "m": orders(rng, n), "t": theta, "p": phi}


def difference(j, f, x):
    """The jth derivative by central differences, up to the third."""
    weights = [{0: 1}, {-1: -0.5, 1: 0.5}, {-1: 1, 0: -2, 1: 1}, {-2: -0.5, -1: 1, 1: -1, 2: 0.5}]
    with mpmath.workdps(70):
        step = mpmath.mpf(2) ** -50
        return sum(weight * f(x + k * step) for k, weight in weights[j].items()) / step**j


def lpmv_slope(j, m, n, x):
    return difference(j, lambda x: lpmv(m, n, x), x)


def lpmv_amplitude(j, m, n, x):
    return abs(lpmv_slope(j + 1, m, n, x)) * (1 - x * x) / (abs(n) + 1) if 1 - abs(x) > 1e-12 else 0


def harmonic_slope(j, n, m, theta, phi):
    return difference(j, lambda theta: harmonic(n, m, theta, phi), theta)


def harmonic_amplitude(j, n, m, theta, phi):
    if abs(theta) < 1e-9:
        return 0
    with mpmath.workdps(400):
        theta = mpmath.acos(mpmath.cos(theta))
    return abs(harmonic_slope(j + 1, n, m, theta, phi)) * mpmath.sin(theta) / (n + 1)


def derivative(formula, name, j):
    return f"diff({derivative(formula, name, j - 1)}, {name})" if j else formula


def family(formula, slope, points, length, slope_points=None):
    def subject(j):
        return Subject(
            derivative(formula, "x", j),
            functools.partial(slope, j),
            slope_points if j and slope_points else points,
            lambda *point: abs(slope(j + 1, *point)) * length(*point),
        )

    return [subject(j) for j in range(3)]


def spherical_family(formula, name, slope, amplitude, points):
    return [
        Subject(
            derivative(formula, name, j),
            functools.partial(slope, j),
            points[min(j, 1)],
            functools.partial(amplitude, j),
            bound=(1e-13, 1e-12, 1e-11)[j],
        )
        for j in range(3)
    ]


SUBJECTS = [
    *family("hermite(n, x)", hermite_slope, hermite_points, hermite_length),
    *family("genlaguerre(n, a, x)", laguerre_slope, laguerre_points, laguerre_length),
    *family(
        "gegenbauer(n, a, x)",
        gegenbauer_slope,
        gegenbauer_points,
        gegenbauer_length,
        gegenbauer_slope_points,
    ),
    *family("legendre(n, x)", legendre_slope, legendre_points, legendre_length),
    *family("chebyt(n, x)", chebyt_slope, legendre_points, legendre_length),
    *spherical_family(
        "lpmv(m, n, x)", "x", lpmv_slope, lpmv_amplitude, (lpmv_points, lpmv_slope_points)
    ),
    *spherical_family(
        "sph_harm_y(n, m, t, p)",
        "t",
        harmonic_slope,
        harmonic_amplitude,
        (harmonic_points, harmonic_slope_points),
    ),
]


@pytest.mark.parametrize("subject", SUBJECTS, ids=str)
def test_polynomials_agree_with_mpmath(on, subject):
    check(on, subject)


def call(on, name, *arguments):
    columns = np.broadcast_arrays(*(np.array(values, float, ndmin=1) for values in arguments))
    inputs = {f"v{k}": values.copy() for k, values in enumerate(columns)}
    return on.eval(f"{name}({', '.join(inputs)})", None, inputs)


DEGREES = [-30, -3, -1, 0, 1, 2, 5, 20, 21, 40, 81]
POINTS = [-1.5, -1, -0.3, 0.7, 1, np.nan]


@pytest.mark.parametrize(
    ("name", "choices"),
    [
        ("eval_hermite", [DEGREES, POINTS]),
        ("eval_genlaguerre", [DEGREES, [-2, -1, -0.5, 0, 3.5, np.nan], POINTS]),
        ("eval_gegenbauer", [DEGREES, [-0.25, 0, 3.5, np.nan], POINTS]),
        ("eval_legendre", [DEGREES, POINTS[:-1]]),
        ("eval_chebyt", [DEGREES, POINTS]),
        ("lpmv", [[-22, -3, -1, 0, 0.5, 1, 2, 22], DEGREES, POINTS[:-1]]),
        ("sph_harm_y", [DEGREES, [-22, -3, 0, 1, 2], [-0.3, 0, 2, 4], [0.2, -9]]),
    ],
)
def test_conventions_are_scipys(on, name, choices):
    columns = [np.array(column) for column in zip(*itertools.product(*choices), strict=True)]
    expected = getattr(scipy.special, name)(*columns)
    np.testing.assert_allclose(call(on, name, *columns), expected, rtol=1e-10, atol=1e-300)


def test_whole_values_are_exact(on):
    n, x = np.array([*itertools.product(range(45), range(-5, 6))]).T
    families = {
        "hermite": hermite,
        "chebyt": lambda n, x: gegenbauer(n, 1, x) - x * gegenbauer(n - 1, 1, x),
        "legendre": lambda n, x: gegenbauer(n, 0.5, x),
    }
    for name, polynomial in families.items():
        with mpmath.workdps(60):
            exact = np.array(
                [float(polynomial(*p)) for p in zip(n.tolist(), x.tolist(), strict=True)]
            )
        is_held = (abs(exact) < 2**46) & (exact == np.rint(exact))
        np.testing.assert_array_equal(call(on, name, n, x)[is_held], exact[is_held])
    assert call(on, "genlaguerre", range(45), 3, 0).tolist() == [
        math.comb(k + 3, 3) for k in range(45)
    ]
    assert call(on, "legendre", [1000, 1001], -1).tolist() == [1, -1]


def test_the_greatest_degrees(on):
    x = [0.3, 1 - 2**-53, 1 - 1e-13, 1 + 1e-15]
    with mpmath.workdps(30):
        chebyt = [float(chebyt_slope(0, 10**8, mpmath.mpf(value))) for value in x]
        chebyu = [mpmath.acos(value) for value in x]
        chebyu = [float((mpmath.sin(1000001 * t) / mpmath.sin(t)).real) for t in chebyu]
    np.testing.assert_allclose(call(on, "chebyt", 1e8, x), chebyt, rtol=1e-13)
    np.testing.assert_allclose(call(on, "gegenbauer", 1e6, 1, x), chebyu, rtol=1e-13)


@pytest.mark.parametrize("name", ["hermite", "legendre", "chebyt", "laguerre"])
def test_overflow_is_a_signed_infinity(on, name):
    n, x = np.array([*itertools.product([2, 3, 20, 21, 501], [1e200, -1e200, np.inf, -np.inf])]).T
    signs = np.sign(-x if name == "laguerre" else x) ** n
    np.testing.assert_array_equal(call(on, name, n, x), signs * np.inf)
    np.testing.assert_array_equal(call(on, name, 0, x), 1)


def test_outside_the_range_is_nan(on):
    n = [0.5, -0.5, -1e-20, 30.5, np.nan, np.inf, -np.inf, 2e8]
    for name in ("hermite", "legendre", "chebyt", "laguerre"):
        assert np.isnan(call(on, name, n, 0.3)).all()
    for name in ("genlaguerre", "gegenbauer"):
        assert np.isnan(call(on, name, n, 1, 0.3)).all()
        assert np.isnan(call(on, name, 3, [-1, -2.5, 2e18, np.inf], 0.3)).all()
    assert np.isnan(call(on, "lpmv", 1, n, 0.3)).all()
    assert np.isnan(call(on, "sph_harm_y", n, 0, 0.3, 0.2)).all()
    assert np.isnan(call(on, "sph_harm_y", 3, n[:-1], 0.3, 0.2)).all()
