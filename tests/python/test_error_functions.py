"""erfc and its relatives, Faddeeva's function and Voigt's profile."""

import functools
import itertools

import mpmath
import numpy as np
import pytest
import scipy.special

from special import SAMPLES, Subject, check, magnitudes, mixed

pytestmark = pytest.mark.once
EDGES = [0.0, 1.0, -1.0, np.inf, -np.inf, np.nan]


def gaussian(n, z):
    square = mpmath.fmul(z, z, exact=True)
    if square.real > 1e4:
        return 0
    value, previous = mpmath.exp(mpmath.fneg(square, exact=True)), 0
    for k in range(n):
        value, previous = -2 * (z * value + k * previous), value
    return value


def far_faddeeva(n, z):
    term = 1j / mpmath.sqrt(mpmath.pi) * (-1) ** n * mpmath.factorial(n) / z ** (n + 1)
    total = 0
    for k in range(1, 30):
        total += term
        term *= (n + 2 * k - 1) * (n + 2 * k) / (4 * k * z * z)
    return total + (gaussian(n, z) if z.imag < 1 else 0)


@functools.cache
def faddeeva(n, z):
    """The nth derivative, with enough digits for a real part as small as the Gaussian."""
    z = mpmath.mpc(z)
    if z.imag < 0:
        return 2 * gaussian(n, z) - (-1) ** n * faddeeva(n, -z)
    if abs(z) > 14:
        return far_faddeeva(n, z)
    with mpmath.extradps(3 * n + int(abs(z) ** 2 / 2)):
        value = gaussian(0, z) * (1 + 1j * mpmath.erfi(z))
        carried = -2j / mpmath.sqrt(mpmath.pi)
        for k in range(1, n + 1):
            value, carried = -2 * z * value - carried, 2 * k * value
        return value


def erfc(z):
    return 2 - erfc(-z) if z.real < 0 else gaussian(0, z) * faddeeva(0, 1j * z)


def erf(z):
    return mpmath.erf(z) if abs(z) < 1 else 1 - erfc(z)


def erfcx(n, z):
    return 1j**n * faddeeva(n, 1j * z)


def dawsn(n, x):
    return faddeeva(n, x).imag * mpmath.sqrt(mpmath.pi) / 2


def erfinv(n, x):
    root = mpmath.erfinv(x)
    slope = mpmath.sqrt(mpmath.pi) / 2 * mpmath.exp(root**2)
    return (root, slope, 2 * root * slope**2)[n]


def voigt(n, x, sigma, gamma):
    z = mpmath.mpc(x, gamma)
    if sigma == 0 and z == 0:
        return mpmath.inf
    if sigma == 0:
        return 1j / mpmath.pi * (-1) ** n * mpmath.factorial(n) / z ** (n + 1)
    unit = sigma * mpmath.sqrt(2)
    return faddeeva(n, z / unit) / unit ** (n + 1) / mpmath.sqrt(mpmath.pi)


def signed(rng, values):
    return values * rng.choice([-1, 1], len(values))


def sizes(rng, count):
    borders = rng.choice([0.25, 0.75, 1.5, 2, 2 * np.pi, 8.3, 1e9], count)
    return mixed(
        rng,
        count,
        rng.uniform(0, 3, count),
        rng.uniform(0, 10, count),
        rng.uniform(0, 30, count),
        borders * rng.uniform(0.99, 1.01, count),
        rng.integers(0, 80, count) / 8,
        magnitudes(rng, count, 1e-12, 1e12),
        magnitudes(rng, count, 1e-323, 1e308),
    )


def line(rng, count):
    return {"x": signed(rng, sizes(rng, count))}


def unit_interval(rng, count):
    small = magnitudes(rng, count, 1e-320, 1)
    large = 1 - magnitudes(rng, count, 1e-16, 1)
    return {"x": signed(rng, mixed(rng, count, rng.uniform(0, 1, count), small, large))}


def heights(rng, count):
    return mixed(rng, count, sizes(rng, count), magnitudes(rng, count, 1e-30, 3), 0)


def upper_plane(rng, count):
    return {"z": line(rng, count)["x"] + 1j * heights(rng, count)}


def plane(rng, count):
    """Where the Gaussian is finite, which includes the far diagonals."""
    x = sizes(rng, count)
    y = mixed(rng, count, heights(rng, count), sizes(rng, count), np.hypot(x, 3))
    y = np.where((y - 1e-3 <= np.hypot(x, 24)) & (y < 1e5) | (y <= x) & (y < 1e12), y, 0.1)
    return {"z": signed(rng, x) + 1j * signed(rng, y)}


def turned_plane(rng, count):
    return {"z": 1j * plane(rng, count)["z"]}


def profiles(rng, count):
    sigma = mixed(rng, count, rng.uniform(0.1, 3, count), magnitudes(rng, count, 1e-320, 1e280))
    x = mixed(rng, count, np.minimum(sizes(rng, count), 1e20), rng.uniform(0, 56, count)) * sigma
    gamma = mixed(rng, count, np.minimum(heights(rng, count), 1e20) * sigma, sigma, 1e-320)
    return {"x": signed(rng, x), "s": mixed(rng, count, sigma, sigma, sigma, 0), "g": gamma}


def moderate_profiles(rng, count):
    sigma = magnitudes(rng, count, 1e-3, 1e3)
    x = mixed(rng, count, rng.uniform(0, 20, count), magnitudes(rng, count, 1e-3, 1e12)) * sigma
    gamma = mixed(rng, count, magnitudes(rng, count, 1e-20, 1e12), rng.uniform(0, 4, count), 0)
    return {"x": signed(rng, x), "s": mixed(rng, count, sigma, sigma, sigma, 0), "g": gamma * sigma}


def derivative(formula, name, n):
    return f"diff({formula}, {name}, {n})"


def dawsn_amplitude(n, x):
    return abs(faddeeva(n, x)) * min(1, abs(x))


def wofz_amplitude(n, z):
    return abs(faddeeva(n, -z)) if z.imag < 0 else 0


def erfcx_amplitude(n, z):
    return wofz_amplitude(n, 1j * z)


def voigt_amplitude(n, x, sigma, gamma):
    """Near a zero of the real part, its slope times the length on which it changes."""
    length = mpmath.hypot(gamma, sigma**2 / mpmath.hypot(x, sigma) if sigma else 0)
    return abs(voigt(n + 1, x, sigma, gamma).real) * length / (n + 1)


def of_order(n, bound):
    bind = functools.partial
    return [
        Subject(derivative("erfcx(x)", "x", n), bind(erfcx, n), line, bound=bound),
        Subject(
            derivative("dawsn(x)", "x", n), bind(dawsn, n), line, bind(dawsn_amplitude, n), bound
        ),
        Subject(
            derivative("erfcx(z)", "z", n),
            bind(erfcx, n),
            turned_plane,
            bind(erfcx_amplitude, n),
            bound,
        ),
    ]


def voigt_slope(name, times, n, exact, bound):
    return Subject(
        derivative("voigt_profile(x, s, g)", name, times),
        exact,
        moderate_profiles,
        lambda x, s, g: (
            abs(voigt(n, x, s, g)) * min(1, abs(x) / s if s else 1)
            if name == "g"
            else voigt_amplitude(n, x, s, g) * (s**times if name == "s" else 1)
        ),
        bound,
    )


SUBJECTS = [
    Subject("erfc(x)", lambda x: erfc(x).real, line, bound=5e-16),
    Subject("diff(erfc(x), x)", lambda x: -2 / mpmath.sqrt(mpmath.pi) * gaussian(0, x), line),
    Subject(
        "diff(diff(erfc(x), x), x)",
        lambda x: -2 / mpmath.sqrt(mpmath.pi) * gaussian(1, x),
        line,
        bound=2e-13,
    ),
    *(
        Subject(derivative("erfinv(x)", "x", n), functools.partial(erfinv, n), unit_interval)
        for n in range(3)
    ),
    *of_order(0, 1e-13),
    *of_order(1, 1e-13),
    *of_order(2, 5e-12),
    *of_order(3, 1e-13),
    *of_order(8, 2e-13),
    *of_order(16, 1e-12),
    *(
        Subject(
            derivative("wofz(z)", "z", n),
            functools.partial(faddeeva, n),
            plane,
            functools.partial(wofz_amplitude, n),
        )
        for n in range(2)
    ),
    Subject("diff(wofz(z), z, 2)", functools.partial(faddeeva, 2), upper_plane, bound=1e-11),
    Subject("real(wofz(z))", lambda z: faddeeva(0, z).real, upper_plane),
    Subject("erf(z)", erf, plane, lambda z: min(1, abs(z))),
    Subject("erfc(z)", erfc, plane, lambda z: int(z.real < 0)),
    Subject("voigt_profile(x, s, g)", lambda *point: voigt(0, *point).real, profiles),
    voigt_slope("x", 1, 1, lambda *point: voigt(1, *point).real, 5e-13),
    voigt_slope("x", 2, 2, lambda *point: voigt(2, *point).real, 1e-11),
    voigt_slope("x", 8, 8, lambda *point: voigt(8, *point).real, 1e-12),
    voigt_slope("s", 1, 2, lambda x, s, g: s * voigt(2, x, s, g).real, 1e-11),
    voigt_slope("g", 1, 1, lambda *point: -voigt(1, *point).imag, 5e-13),
]


@pytest.mark.parametrize("subject", SUBJECTS, ids=str)
def test_error_functions_agree_with_mpmath(on, subject):
    check(on, subject)


def test_erfc_is_within_two_ulp(on):
    rng = np.random.default_rng(2)
    count = 10 * int(SAMPLES or 300)
    ranges = [(-6, 28), (0.5, 1.2), (26.4, 27.3), (-1, 4)]
    x = mixed(rng, count, *(rng.uniform(low, high, count) for low, high in ranges))
    with mpmath.workdps(30):
        exact = [mpmath.erfc(value) for value in x.tolist()]
        pairs = zip(on.eval("erfc(x)", None, {"x": x}).tolist(), exact, strict=True)
        worst = max(abs(found - value) / float(np.spacing(float(value))) for found, value in pairs)
    if SAMPLES:
        print(f"erfc {float(worst):.2f} ULP")
    assert worst <= 2


@pytest.mark.parametrize("name", ["erfc", "erfcx", "erfinv", "dawsn"])
def test_real_edges_are_scipys(on, name):
    x = np.array([*EDGES, 2, 30, -26.6, -26.7, 1e308, -1e308])
    found = on.eval(f"{name}(x)", None, {"x": x})
    np.testing.assert_allclose(found, getattr(scipy.special, name)(x), rtol=1e-13, atol=1e-308)
    assert found[0] == (name in ("erfc", "erfcx"))


@pytest.mark.parametrize("name", ["wofz", "erf", "erfc"])
def test_complex_edges_are_scipys(on, name):
    points = [complex(x, y) for x, y in itertools.product(EDGES[:5], repeat=2)]
    z = np.array([*points, 30, -30, 30j, -30j, 30 + 30j, complex(np.nan, 1), complex(1, np.nan)])
    found, expected = on.eval(f"{name}(z)", None, {"z": z}), getattr(scipy.special, name)(z)
    np.testing.assert_allclose(found.real, expected.real, rtol=1e-12)
    np.testing.assert_allclose(found.imag, expected.imag, rtol=1e-12)
    assert found[0] == expected[0]


def test_each_part_of_erf_keeps_its_digits_beside_an_axis(on):
    along = np.linspace(0.1, 20, 50)
    z = np.concatenate([along + 1e-30j, 1e-30 + 1j * along])
    found, expected = on.eval("erf(z)", None, {"z": z}), scipy.special.erf(z)
    np.testing.assert_allclose(found.real, expected.real, rtol=1e-12)
    np.testing.assert_allclose(found.imag, expected.imag, rtol=1e-12)


def test_voigt_limits_are_scipys(on):
    points = [*itertools.product([0, 1, -2, np.nan], [0, 1, np.nan], [0, 1, np.nan])]
    points += [(np.inf, 1, 1), (1, np.inf, 1), (1, 1, np.inf), (np.inf, 0, 0), (np.inf, 1, 0)]
    x, s, g = np.array(points).T.copy()
    found = on.eval("voigt_profile(x, s, g)", None, {"x": x, "s": s, "g": g})
    np.testing.assert_allclose(found, scipy.special.voigt_profile(x, s, g), rtol=1e-14)


@pytest.mark.parametrize(
    "formula",
    [
        "voigt_profile(x, -1, 1)",
        "voigt_profile(x, 1, -1)",
        "diff(voigt_profile(x, -1, 1), x)",
        "wofz(complex(1e200, -1e200)*x)",
        derivative("dawsn(x)", "x", 17),
    ],
    ids=range(5),
)
def test_outside_the_range_is_nan(on, formula):
    assert np.isnan(on.eval(formula, None, {"x": np.array([1.0, 2.0])})).all()
