"""The exponential and elliptic integrals, and Lambert's W."""

import math
import sys

import mpmath
import numpy as np
import pytest
import scipy.special

from special import Subject, check, magnitudes, mixed

pytestmark = pytest.mark.once

GREATEST = sys.float_info.max
LEAST = 5e-324
BRANCH_POINT = -math.exp(-1)


def around(rng, count, *edges):
    return mixed(rng, count, *edges) * (
        1 + rng.normal(size=count) * 0.1 ** rng.integers(1, 17, count)
    )


def exponential(signs, low=LEAST, last=745):
    def arguments(rng, n):
        choices = [
            rng.uniform(0, 40, n),
            magnitudes(rng, n, 1e-2, last),
            magnitudes(rng, n, low, 1),
        ]
        choices += [around(rng, n, 0.3725074107813666, 0.1725, 0.5725, 1.5, 8, 32)]
        choices += [rng.uniform(last - 45, last, n)]
        return {"x": mixed(rng, n, *choices) * rng.choice(signs, n)}

    return arguments


def lambert(branch, gap=1e-16, low=LEAST, high=GREATEST):
    def arguments(rng, n):
        choices = [BRANCH_POINT + magnitudes(rng, n, gap, 0.36), rng.uniform(-0.36, 0, n)]
        choices += [-magnitudes(rng, n, low, 0.3), rng.uniform(-0.325, -0.3, n)]
        if branch == 0:
            choices += [magnitudes(rng, n, 1e-10, 1e4), magnitudes(rng, n, low, high)]
        return {"x": mixed(rng, n, *choices)}

    return arguments


def parameters(rng, n):
    choices = [rng.uniform(-10, 1, n), rng.uniform(0, 1, n), 1 - magnitudes(rng, n, 2e-16, 1)]
    choices += [
        -magnitudes(rng, n, 1, GREATEST),
        -magnitudes(rng, n, 1, 1e9),
        around(rng, n, -8, 0.5),
    ]
    choices += [magnitudes(rng, n, 1e-20, 1) * rng.choice([-1, 1], n)]
    return {"x": mixed(rng, n, *choices)}


def lambertw(branch, derivative):
    def exact(x):
        w = mpmath.lambertw(x, branch).real
        return [w, w / (x * (1 + w)), -(w**2) * (w + 2) / (x**2 * (1 + w) ** 3)][derivative]

    return exact


def elliptic(kind, n):
    """Both are hypergeometric functions (DLMF 19.5)."""
    a = 0.5 if kind == "k" else -0.5

    def exact(m):
        factor = mpmath.pi / 2 * mpmath.rf(a, n) * mpmath.rf(0.5, n) / mpmath.factorial(n)
        return factor * mpmath.hyp2f1(n + a, n + 0.5, n + 1, m)

    return exact


def differentiated(call, times):
    return "diff(" * times + call + ", x)" * times


SUBJECTS = [
    Subject("expi(x)", mpmath.ei, exponential([-1, 1]), bound=6e-15, samples=400),
    Subject("exp1(x)", mpmath.e1, exponential([1]), bound=6e-15, samples=400),
    Subject("diff(expi(x), x)", lambda x: mpmath.exp(x) / x, exponential([-1, 1], 1e-300, 716)),
    Subject("diff(exp1(x), x)", lambda x: -mpmath.exp(-x) / x, exponential([1], 1e-300, 700)),
    Subject(
        "diff(diff(expi(x), x), x)",
        lambda x: mpmath.exp(x) * (x - 1) / x**2,
        exponential([-1, 1], 1e-150, 700),
        lambda x: mpmath.exp(x) / abs(x),
    ),
    Subject(
        "diff(diff(exp1(x), x), x)",
        lambda x: mpmath.exp(-x) * (x + 1) / x**2,
        exponential([1], 1e-150, 700),
    ),
    Subject("lambertw(x)", lambertw(0, 0), lambert(0), bound=1e-15, samples=400),
    Subject("lambertw(x, -1)", lambertw(-1, 0), lambert(-1), bound=1e-15, samples=400),
    # The slopes divide by 1 + W, which cancels towards the branch point.
    *(
        Subject(
            differentiated(call, n),
            lambertw(branch, n),
            lambert(branch, 1e-5, 1e-100, 1e100),
            lambda x, branch=branch, n=n: 1 / x**2 if (branch, n) == (-1, 2) else 0,
            2e-13,
        )
        for branch, call in [(0, "lambertw(x)"), (-1, "lambertw(x, -1)")]
        for n in (1, 2)
    ),
    Subject("ellipk(x)", mpmath.ellipk, parameters, bound=1e-15, samples=400),
    Subject("ellipe(x)", mpmath.ellipe, parameters, bound=1e-15, samples=400),
    *(
        Subject(differentiated(f"ellip{kind}(x)", n), elliptic(kind, n), parameters, samples=30)
        for kind in "ke"
        for n in (1, 2, 6, 20)
    ),
]


def at(on, formula, points):
    return on.eval(formula, None, {"x": np.array(points, float)})


@pytest.mark.parametrize("subject", SUBJECTS, ids=str)
def test_agrees_with_mpmath(on, subject):
    check(on, subject)


@pytest.mark.parametrize(
    ("name", "points"),
    [
        ("expi", [717, 1e4, GREATEST, -750, -GREATEST]),
        ("exp1", [-LEAST, -1, -5, 750, GREATEST]),
        ("ellipk", [1, 1 + 2**-52, 2, GREATEST]),
        ("ellipe", [1, 1 + 2**-52, 2, GREATEST]),
    ],
)
def test_special_values_are_as_in_scipy(on, name, points):
    points = [*points, 0.0, -0.0, -np.inf, np.nan]
    np.testing.assert_array_equal(
        at(on, f"{name}(x)", points), getattr(scipy.special, name)(points)
    )


@pytest.mark.parametrize(
    ("formula", "points", "expected"),
    [
        ("expi(x)", [np.inf], np.inf),
        ("exp1(x)", [np.inf], 0),
        ("lambertw(x)", [0, LEAST, -1e-300, np.inf], [0, LEAST, -1e-300, np.inf]),
        ("lambertw(x)", [np.nextafter(BRANCH_POINT, -1), -1, -np.inf, np.nan], np.nan),
        ("lambertw(x, -1)", [np.nextafter(BRANCH_POINT, -1), -1, LEAST, 1, np.inf, np.nan], np.nan),
        ("lambertw(x, -1)", [0.0, -0.0, BRANCH_POINT], [-np.inf, -np.inf, -1]),
        ("lambertw(-exp(-x))", [1], -1),
        ("lambertw(-x/e)", [1], -1),
        ("lambertw(-0.2, x)", [1, -2, 0.5, np.nan], np.nan),
        ("diff(ellipk(x), x)", [0, 1, -np.inf, 2, np.nan], [np.pi / 8, np.inf, 0, np.nan, np.nan]),
        ("diff(ellipe(x), x)", [0, 1, -np.inf, 2], [-np.pi / 8, -np.inf, 0, np.nan]),
        (differentiated("ellipk(x)", 21), [0, 0.7], np.nan),
    ],
)
def test_exact_values_and_limits(on, formula, points, expected):
    np.testing.assert_array_equal(at(on, formula, points), expected)


def test_expi_is_finite_past_the_overflow_of_exp(on):
    assert np.isfinite(at(on, "expi(x)", [716.3])).all()
