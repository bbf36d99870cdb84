"""The Bessel functions of orders 0 and 1, and the Airy functions."""

import sys

import mpmath
import numpy as np
import pytest
import scipy.special

from special import Subject, check, magnitudes, mixed

pytestmark = pytest.mark.once

GREATEST = sys.float_info.max
LEAST = 5e-324
AIRY = ["airyai", "airyaiprime", "airybi", "airybiprime"]


def around(rng, count, *edges):
    return mixed(rng, count, *edges) * (
        1 + rng.normal(size=count) * 0.01 ** rng.integers(1, 9, count)
    )


def waves(signs, low=LEAST, high=GREATEST):
    def arguments(rng, n):
        choices = [rng.uniform(0, 4, n), rng.uniform(0, 40, n), around(rng, n, 2, 1e9)]
        choices += [magnitudes(rng, n, 1e-4, 1e18), magnitudes(rng, n, low, high)]
        return {"x": mixed(rng, n, *choices) * rng.choice(signs, n)}

    return arguments


def exponentials(signs, edge, last, low=LEAST):
    def arguments(rng, n):
        choices = [
            rng.uniform(0, 2 * edge, n),
            around(rng, n, edge),
            rng.uniform(last - 50, last, n),
        ]
        choices += [magnitudes(rng, n, 1e-3, last), magnitudes(rng, n, low, 1)]
        return {"x": mixed(rng, n, *choices) * rng.choice(signs, n)}

    return arguments


def airy_arguments(last):
    def arguments(rng, n):
        choices = [
            rng.uniform(-9, 9, n),
            around(rng, n, -2.1, 1.32, 7),
            rng.uniform(last - 8, last, n),
        ]
        choices += [-magnitudes(rng, n, 1, 1e11), magnitudes(rng, n, 1e-3, last)]
        return {"x": mixed(rng, n, *choices)}

    return arguments


def wave_amplitude(x):
    return mpmath.sqrt(2 / (mpmath.pi * abs(x))) if abs(x) > 0.7 else 0


def bessel(kind, order, derivative):
    """The derivatives by DLMF 10.6.7 and 10.29.5."""
    function = getattr(mpmath, "bessel" + kind)
    sign, factor = {"j": (-1, 0.5), "y": (-1, 0.5), "i": (1, 0.5), "k": (1, -0.5)}[kind]
    terms = [
        (order - derivative + 2 * k, factor**derivative * sign**k * mpmath.binomial(derivative, k))
        for k in range(derivative + 1)
    ]
    reflected = [(abs(n), weight * sign ** max(-n, 0)) for n, weight in terms]
    return lambda x: sum(weight * function(n, x) for n, weight in reflected)


def differentiated(name, times):
    return "diff(" * times + f"{name}(x)" + ", x)" * times


def bessel_subjects(order, derivative):
    # The slopes divide by powers of x, and pass through Bessel functions of other orders.
    low, high, bound = (LEAST, GREATEST, 4e-15) if derivative == 0 else (1e-70, 1e9, 2e-14)
    last_i = 715 if derivative == 0 else 713
    for kind, arguments, amplitude in [
        ("j", waves([-1, 1], low, high), wave_amplitude),
        ("y", waves([1], low, high), wave_amplitude),
        ("i", exponentials([-1, 1], 12, last_i, low), lambda _: 0),
        ("k", exponentials([1], 1.5, 746 if derivative == 0 else 700, low), lambda _: 0),
    ]:
        formula = differentiated(f"{kind}{order}", derivative)
        samples = 100 if derivative == 0 else 20
        yield Subject(
            formula, bessel(kind, order, derivative), arguments, amplitude, bound, samples
        )


def airy_subject(name, derivative):
    function = getattr(mpmath, name.removesuffix("prime"))
    order = derivative + name.endswith("prime")

    def exact(x):
        with mpmath.extradps(20):
            value, slope = function(x), function(x, derivative=1)
            return [value, slope, x * value, value + x * slope][order]

    def amplitude(x):
        return (1 - x) ** (order / 2 - 0.25) / 2 if x < 0 else 0.1 * (order == 3 and x < 2)

    last = 108 if derivative == 0 else 103
    samples = 100 if derivative == 0 else 20
    formula = differentiated(name, derivative)
    return Subject(formula, exact, airy_arguments(last), amplitude, 1e-14, samples)


SUBJECTS = [
    *(s for derivative in range(3) for order in (0, 1) for s in bessel_subjects(order, derivative)),
    *(airy_subject(name, derivative) for derivative in range(3) for name in AIRY),
]


def at(on, name, points):
    return on.eval(f"{name}(x)", None, {"x": np.array(points, float)})


@pytest.mark.parametrize("subject", SUBJECTS, ids=str)
def test_agrees_with_mpmath(on, subject):
    check(on, subject)


@pytest.mark.parametrize("name", ["j0", "j1", "y0", "y1"])
def test_j_and_y_are_within_2_5_ulp_of_the_result_or_of_1(on, name):
    rng = np.random.default_rng(2)
    points = mixed(rng, 200, rng.uniform(0, 4, 200), magnitudes(rng, 200, 1e-6, 40))
    exact = bessel(name[0], int(name[1]), 0)
    with mpmath.workdps(30):
        for x, found in zip(points.tolist(), at(on, name, points).tolist(), strict=True):
            assert abs(found - exact(x)) <= 2.5 * np.spacing(max(abs(found), 1)), x


@pytest.mark.parametrize("name", ["j0", "j1", "y0", "y1", "i0", "i1", "k0", "k1"])
def test_zero_and_nan_are_as_in_scipy(on, name):
    points = [0.0, -0.0, np.nan] + ([-LEAST, -1, -5, -np.inf] if name[0] in "yk" else [])
    found, expected = at(on, name, points), getattr(scipy.special, name)(points)
    np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize("name", ["j1", "i1"])
def test_the_odd_functions_keep_the_sign_of_zero(on, name):
    assert np.signbit(at(on, name, [0.0, -0.0])).tolist() == [False, True]


@pytest.mark.parametrize(
    ("names", "points", "expected"),
    [
        ("j0 j1", [np.inf, -np.inf], 0),
        ("y0 y1", [np.inf], 0),
        ("i0 i1", [714, 1e4, GREATEST, np.inf], np.inf),
        ("i0", [-714, -np.inf], np.inf),
        ("i1", [-714, -np.inf], -np.inf),
        ("k0 k1", [743, 1e4, GREATEST, np.inf], 0),
        ("airyai airyaiprime", [108, 1e4, GREATEST, np.inf], 0),
        ("airybi airybiprime", [105, 1e4, GREATEST, np.inf], np.inf),
        (" ".join(AIRY), [-1.0001e11, -1e30, -GREATEST, -np.inf, np.nan], np.nan),
    ],
)
def test_the_ends(on, names, points, expected):
    for name in names.split():
        np.testing.assert_array_equal(at(on, name, points), expected, name)


@pytest.mark.parametrize("name", ["i0", "i1"])
def test_i_is_finite_past_the_overflow_of_exp(on, name):
    assert np.isfinite(at(on, name, [713.98])).all()


def test_airy_at_zero_is_as_in_scipy(on):
    found = [at(on, name, [0])[0] for name in AIRY]
    np.testing.assert_allclose(found, scipy.special.airy(0), rtol=4e-16)
