"""Bessel functions of any order: jv, yv, iv, kv, jn and the spherical ones."""

import functools

import mpmath
import numpy as np
import pytest
from scipy import special as scipy_special

from special import Subject, check, magnitudes, mixed

pytestmark = pytest.mark.once

INF = np.inf
NAN = np.nan


@functools.cache
def _both_kinds(is_modified, v, x):
    """(J, Y) or (I, K). mpmath's own series are slow at high orders, so those take recurrences."""
    if v < 0:
        first, second = _both_kinds(is_modified, -v, x)
        cosine, sine = mpmath.cospi(v), mpmath.sinpi(v)
        if is_modified:
            return first - 2 / mpmath.pi * sine * second, second
        return cosine * first + sine * second, cosine * second - sine * first
    kinds = (mpmath.besseli, mpmath.besselk) if is_modified else (mpmath.besselj, mpmath.bessely)
    n = int(v)
    if n < 2:
        # Orders next to a whole number are slow too, and this changes only the 25th digit.
        order = v if abs(v - mpmath.nint(v)) > 1e-28 else mpmath.nint(v)
        return kinds[0](order, x), kinds[1](order, x)
    sign = 1 if is_modified else -1
    slope = 2 / x
    starts = [_both_kinds(is_modified, v - n + k, x) for k in (0, 1)]

    def climb(low, high):
        for k in range(n - 1, -1, -1):
            low, high = high, (v - k) * slope * high + sign * low
        return low, high

    second, next_second = climb(starts[0][1], starts[1][1])
    if x > v + 1000 and is_modified:
        return mpmath.inf, second
    if x > v and not is_modified:
        return climb(starts[0][0], starts[1][0])[0], second
    ratio = 0
    for k in range(60 + int(10 * mpmath.sqrt(x)), 0, -1):
        ratio = 1 / ((v + k) * slope + sign * ratio)
    cross = 1 / x if is_modified else -slope / mpmath.pi
    return cross / (next_second + sign * ratio * second), second


def _value(name, v, x):
    if name.startswith("spherical"):
        parity = (-1) ** (v + (name == "spherical_yn")) if x < 0 else 1
        root = mpmath.sqrt(mpmath.pi / (2 * abs(x)))
        return parity * root * _value(name[-2] + "v", v + 0.5, abs(x))
    if x < 0:
        return (-1) ** v * _value(name, v, -x)
    return _both_kinds(name[0] in "ik", v, x)[name[0] in "yk"]


def _amplitude(name, v, x):
    """The modulus of the waves. Elsewhere, a negative order adds two terms that may cancel."""
    if name.startswith("spherical"):
        root = mpmath.sqrt(mpmath.pi / (2 * abs(x)))
        return root * _amplitude(name[-2] + "v", v + 0.5, x)
    first, second = _both_kinds(name[0] in "ik", abs(v), abs(x))
    if name[0] in "jy" and abs(x) > max(abs(v), 0.5):
        return mpmath.hypot(first, second)
    if v >= 0 or name == "kv":
        return 0
    return abs(first * {"j": mpmath.cospi(v), "y": mpmath.sinpi(v), "i": 1}[name[0]])


def _derivative(name, count, v, x, size=False):
    """By DLMF 10.6 and 10.29. With `size`, the sum of the amplitudes of its terms."""
    if count == 0:
        value = _value(name, v, x)
        return max(abs(value), _amplitude(name, v, x)) if size else value
    if name.startswith("spherical"):
        orders = (abs(v - 1), v + 1)
        weights = (v / (2 * v + 1), -(v + 1) / (2 * v + 1))
    else:
        orders = (v - 1, v + 1)
        weights = {"i": (0.5, 0.5), "k": (-0.5, -0.5)}.get(name[0], (0.5, -0.5))
    return sum(
        (abs(weight) if size else weight) * _derivative(name, count - 1, order, x, size)
        for weight, order in zip(weights, orders, strict=True)
    )


def _signs(rng, n):
    return rng.choice([-1.0, 1.0], n)


def _orders(name, rng, n, low, high):
    v = magnitudes(rng, n, low + 1, high + 1) - 1
    if name.startswith("spherical"):
        return np.rint(v)
    if name == "jn":
        return np.rint(v) * _signs(rng, n)
    halves = np.rint(2 * v) / 2
    beside = halves + _signs(rng, n) * magnitudes(rng, n, 1e-16, 1e-2)
    return mixed(rng, n, v, v, halves, beside) * _signs(rng, n)


def _with_signs(name, rng, v, x):
    takes_negative = (name not in ("yv", "kv")) & (v == np.rint(v))
    return {"v": v, "x": np.where(takes_negative, x * _signs(rng, len(x)), x)}


def _low_orders(name, rng, n):
    v = _orders(name, rng, n, 0, 40)
    edges = rng.choice([2.0**-100, 2.0**-16, 2, 3], n) * rng.uniform(0.99, 1.01, n)
    far = rng.uniform(690, 760, n) if name[0] in "ik" else magnitudes(rng, n, 1e3, 1e308)
    x = mixed(
        rng,
        n,
        rng.uniform(0, 4, n),
        rng.uniform(0, 40, n),
        magnitudes(rng, n, 1e-9, 1e3),
        # About where the result leaves the range of doubles.
        np.maximum(10 ** (-rng.uniform(280, 330, n) / np.maximum(abs(v), 0.9)), 5e-324),
        magnitudes(rng, n, 5e-324, 1e-9),
        abs(v) * rng.uniform(0.9, 1.1, n) + 1e-3,
        edges,
        far,
    )
    return _with_signs(name, rng, v, x)


def _high_orders(name, low, high, rng, n):
    v = _orders(name, rng, n, low, high)
    size = abs(v)
    if name[0] in "ik":
        # I and K are both about 1 at x = 0.6627 v.
        x = 0.6627 * size * np.exp(rng.uniform(-1, 1, n) * np.minimum(450 / size, 3))
    else:
        turning = size * np.exp(rng.uniform(-1, 1, n) * 2 * size ** (-2 / 3))
        fading = size * np.exp(-rng.uniform(0, 90, n) * size ** (-2 / 3))
        x = mixed(rng, n, size, turning, fading, size * magnitudes(rng, n, 1, 1e6))
    return _with_signs(name, rng, v, x)


def _usual(name, rng, n):
    v = _orders(name, rng, n, 0, 12)
    return _with_signs(
        name, rng, v, mixed(rng, n, rng.uniform(0, 30, n), magnitudes(rng, n, 1e-5, 3))
    )


def _subject(name, arguments, count=0, **options):
    return Subject(
        "diff(" * count + f"{name}(v, x)" + ", x)" * count,
        functools.partial(_derivative, name, count),
        functools.partial(arguments, name),
        functools.partial(_derivative, name, count, size=True),
        **options,
    )


def _all_orders(name, rng, n):
    parts = (
        _low_orders(name, rng, n - n // 5 - n // 50),
        _high_orders(name, 30, 1000, rng, n // 5),
        _high_orders(name, 1000, 30000, rng, n // 50),
    )
    return {key: np.concatenate([part[key] for part in parts]) for key in "vx"}


NAMES = ["jv", "yv", "iv", "kv", "jn", "spherical_jn", "spherical_yn"]
SUBJECTS = [_subject(name, _all_orders, samples=100) for name in NAMES] + [
    _subject(name, _usual, count, samples=15) for name in NAMES for count in (1, 2)
]


@pytest.mark.parametrize("subject", SUBJECTS, ids=str)
def test_agrees_with_mpmath(on, subject):
    check(on, subject)


@pytest.mark.parametrize("count", [1, 2])
@pytest.mark.parametrize("name", ["jv", "yv", "iv"])
def test_slopes_beside_negative_whole_and_half_orders(on, name, count):
    def arguments(name, rng, n):
        offsets = rng.choice([-1, 1], n) * magnitudes(rng, n, 1e-15, 0.03)
        return {"v": rng.integers(-9, 1, n) / 2 + offsets, "x": magnitudes(rng, n, 1e-8, 10)}

    check(on, _subject(name, arguments, count, samples=60))


def _at(on, name, v, x):
    v, x = (np.array(values, float).ravel() for values in np.broadcast_arrays(v, x))
    return np.array(on.eval(f"{name}(v, x)", None, {"v": v, "x": x}).tolist())


def test_jn_keeps_14_digits_up_to_order_301(on):
    def arguments(name, rng, n):
        v = rng.integers(0, 302, n) // rng.choice([1, 9], n) * 1.0
        return {"v": v, "x": (v + 0.5) * mixed(rng, n, *rng.uniform([[0], [0.9]], 1.3, (2, n)))}

    check(on, _subject("jn", arguments, bound=1e-14, samples=60))


@pytest.mark.parametrize("v", [99999.7, 2**19 - 0.3, 1e6])
def test_the_turning_point_of_the_highest_orders(on, v):
    """By DLMF 10.19 at x = v, and one double to each side, as the method changes there."""
    xs = np.array([np.nextafter(v, 0), v, np.nextafter(v, INF)])
    for name, airy, sign in ("jv", mpmath.airyai, 1), ("yv", mpmath.airybi, -1):
        root = mpmath.cbrt(2 / v)
        value = root * airy(0) * (1 - 1 / (225 * v**2)) + root**2 / (70 * v) * airy(0, 1)
        slope = -(root**2) * airy(0, 1) - root * airy(0) / (5 * v)
        exact = sign * (float(value) + float(slope) * (xs - v))
        np.testing.assert_allclose(_at(on, name, v, xs), exact, rtol=1e-14)


@pytest.mark.parametrize("v", [19999.5, 20000.5, 999998.25])
def test_the_cross_product_of_i_and_k_at_the_highest_orders(on, v):
    x = 0.66274 * v
    i, k = (_at(on, name, [v, v + 1], x) for name in ("iv", "kv"))
    assert x * (i[0] * k[1] + i[1] * k[0]) == pytest.approx(1, rel=1e-13, abs=0)


@pytest.mark.parametrize(
    ("name", "orders", "xs"),
    [
        ("jv", [0, 1, 2, 0.3, 2.5, -1, -2, -0.3, -1.3, -1.5, -2.5, 50], [0, NAN]),
        ("jv", [0.5, -2.3, NAN], [-1, -INF]),
        ("yv", [0, 1, 2.5, -1, -2, -0.3, -1.3, 50, NAN], [0, -0.0, -1, -INF, NAN]),
        ("iv", [0, 1, 2.5, -1, -2, -0.3, -2.5, 50], [0, NAN]),
        ("iv", [0.5, -2.3, NAN], [-1, -INF]),
        ("iv", [0, 2.5, -2.5, 100], [1000]),
        ("kv", [0, 1, 2.5, -1, -0.3, 50], [0, -0.0, -1, 1000, INF, -INF, NAN]),
        ("spherical_jn", [0, 1, 2, 3, 50, -1], [0, -0.0, INF, -INF, NAN]),
        ("spherical_yn", [0, 1, 2, 3, 50, -1], [0, -0.0, INF, -INF, NAN]),
    ],
)
def test_special_arguments_are_as_in_scipy(on, name, orders, xs):
    v, x = np.array(orders)[:, None], np.array(xs, float)
    np.testing.assert_array_equal(_at(on, name, v, x), getattr(scipy_special, name)(v, x).ravel())


@pytest.mark.parametrize(
    ("name", "v", "x", "limits"),
    [
        ("jv", [0, 2.5, -2.3, 100], INF, 0),
        ("jn", [0, 1, -3, 100], -INF, 0),
        ("yv", [0, 2.5, -2.3, 100], INF, 0),
        ("iv", [0, 2.5, -2.3, 100, 1e6], INF, INF),
        ("iv", [2, 3], -INF, [INF, -INF]),
        ("iv", [-1.3, -1.5], 0, -INF),
        ("yv", [-0.5, -1.5], 0, 0),
    ],
)
def test_limits_where_scipy_has_nan_or_another_infinity(on, name, v, x, limits):
    np.testing.assert_array_equal(_at(on, name, v, x), limits)


@pytest.mark.parametrize("name", NAMES)
def test_orders_outside_the_range_give_nan(on, name):
    orders = [1e6 + 1, -1e6 - 1, 1e300, INF, -INF, NAN] + ([] if name[1] == "v" else [2.5])
    assert np.isnan(_at(on, name, np.array(orders)[:, None], [0, 1, 1e7, INF])).all()
