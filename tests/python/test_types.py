"""Integers against Python's unbounded ones, and precision and result types against NumPy."""

import math
import random

import numpy as np
import pytest
import scipy.optimize
from numpy.testing import assert_array_equal

import gridjit as gj

EDGES = [0, 1, 2, 3, 7, 255, 2**31, 3037000499, 3037000500, 2**53 + 1, 2**62, 2**63 - 1]
INTEGERS = {"a": "int64", "b": "int64", "u": "uint64", "h": "int32", "c": "uint8"}
POINTS = 3


def formula_count(request, device):
    """The stand-in driver takes a second to build a kernel."""
    return request.config.getoption("examples") // (1 if device == "cpu" else 25)


def whole_number(rng, dtype, is_small):
    limits = np.iinfo(dtype)
    value = rng.randrange(50) if is_small else rng.choice([*EDGES, 2**63, 2**64 - 1])
    return min(max(value * rng.choice([1, 1, -1]), limits.min), limits.max)


def integer_term(rng, depth, names):
    """Text that means the same in gridjit and in Python."""
    if depth == 0:
        return rng.choice(names)

    def part():
        return integer_term(rng, rng.randrange(depth), names)

    other = rng.choice([part, part, lambda: rng.choice(["n", "m", f"({rng.choice(EDGES)})"])])
    form = rng.choice(
        [f"({{}} {op} {{}})" for op in ("+", "-", "*", "+", "-", "*", "//", "%")]
        + ["min({}, {})", "max({}, {})", "abs({})", "(-{})", "({}**2)", "({}**3)", "({}**p)"]
        + ["bitand({}, {})", "bitxor({}, {})"]
    )
    if rng.random() < 0.1:
        return f"where({part()} {rng.choice(['<', '=='])} {other()}, {part()}, {other()})"
    return form.format(part(), other())


def in_python(term, values):
    """By point. It raises ZeroDivisionError, and notes the largest magnitude on the way."""
    largest = 0

    class Watched(int):
        pass

    def watch(value):
        nonlocal largest
        largest = max(largest, abs(value))
        return Watched(value)

    for name in ("add", "sub", "mul", "floordiv", "mod", "pow", "neg", "abs", "and", "xor"):
        method = getattr(int, f"__{name}__")
        setattr(Watched, f"__{name}__", lambda *x, f=method: watch(f(*x)))
    functions = {"where": lambda c, a, b: watch(a if c else b), "abs": abs}
    functions |= {"min": lambda *x: watch(min(x)), "max": lambda *x: watch(max(x))}
    functions |= {"bitand": lambda a, b: a & b, "bitxor": lambda a, b: a ^ b}
    results = []
    for at in range(POINTS):
        point = {x: watch(v if isinstance(v, int) else int(v[at])) for x, v in values.items()}
        results.append(int(eval(term, {"__builtins__": {}}, functions | point)))
    return results, largest


USES = {
    "{}": lambda terms: terms,
    "sum({})": lambda terms: [sum(terms)],
    "prod({})": lambda terms: [math.prod(terms)],
    "max({})": lambda terms: [max(terms)],
    "s = {0}; repeat 2 {{ s = 3*s - {0} }}; s": lambda terms: [5 * t for t in terms],
    "s = n; repeat 3 {{ s = s + m }}; {} + (s - n - 3*m)": lambda terms: terms,
}


@pytest.mark.parametrize("seed", range(2))
def test_integers_are_exact_or_refused(seed, on, device, request):
    rng = random.Random(seed)
    answered = 0
    for _ in range(count := formula_count(request, device)):
        term = integer_term(rng, 3, list(INTEGERS))
        use = rng.choice([*USES, "{}", "{}"])
        is_real = rng.random() < 0.3
        formula = use.format(term) + ("/1" if is_real else "")
        for is_small in (True, False, False):
            values = {
                name: np.array([whole_number(rng, dtype, is_small) for _ in range(POINTS)], dtype)
                for name, dtype in INTEGERS.items()
            }
            values |= {"n": whole_number(rng, "int64", is_small), "p": rng.randrange(4)}
            values |= {"m": whole_number(rng, "uint64", is_small)}
            used = {x: v for x, v in values.items() if x in set(term.replace("max", ""))}
            try:
                terms, largest = in_python(term, used)
            except ZeroDivisionError:
                terms, largest = None, math.inf
            try:
                result = on.eval(formula, inputs=values).ravel()
            except gj.Error as error:
                if "overflow" not in error.cause and "by zero" not in error.cause:
                    raise
                ends = [] if terms is None else terms + USES[use](terms)
                assert max([largest, *map(abs, ends)]) >= 2**63, (formula, values)
                continue
            if terms is None:
                # Python also computes the side of a choice that is not taken.
                assert "where" in term, (formula, values)
                continue
            answered += 1
            if is_real:
                expected = pytest.approx(list(map(float, USES[use](terms))), rel=1e-10)
                assert result.tolist() == expected, (formula, values)
            else:
                assert result.dtype.kind in "iu", formula
                assert result.tolist() == USES[use](terms), (formula, values)
    assert answered >= count


@pytest.mark.parametrize("seed", range(2))
def test_loops_of_integer_scalars_are_exact_or_refused(seed, on, device, request):
    rng = random.Random(seed)
    answered = 0
    for _ in range(count := formula_count(request, device) // 3):
        step = integer_term(rng, 2, ["s", "s", "n"])
        formula = f"s = m; repeat 3 {{ s = {step} }}; s"
        for is_small in (True, False):
            values = {x: whole_number(rng, "int64", is_small) for x in "nm"} | {"p": 2}
            state, largest = values["m"], 0
            try:
                for _ in range(3):
                    (state, *_), reached = in_python(step, values | {"s": state})
                    largest = max(largest, reached)
            except ZeroDivisionError:
                continue
            try:
                result = on.eval(formula, inputs=values, dtype="int64")
            except gj.Error:
                assert largest >= 2**63, (formula, values)
                continue
            answered += 1
            assert result == state, (formula, values)
    assert answered >= count


REALS = ["float32", "float32", "float64", "complex64"]
OTHERS = ["bool", "int8", "uint8", "int16", "uint16", "int32", "uint32", "int64"]
FORMS = [
    "a*b + 0.1",
    "a*(b - c*s) - s",
    "(a + 3)*b - c",
    "where(c > 2, a*b, s)",
    "a*0.7 - b*1.3 + c*s",
]


@pytest.mark.parametrize("seed", range(2))
def test_precision_is_numpys_for_the_widest_array(seed, on, device, request):
    rng = random.Random(seed)
    numbers = np.random.default_rng(seed)
    for _ in range(formula_count(request, device) // 3):
        formula, stored = rng.choice(FORMS), rng.choice([None, None, "float32", "float64"])
        types = {"a": rng.choice(REALS), "b": rng.choice(REALS[:3] + OTHERS)}
        types |= {"c": rng.choice(REALS[:3] + OTHERS)} if "c" in formula else {}
        arrays = {x: (numbers.random(5) * 100).astype(dtype) for x, dtype in types.items()}
        axes = {"b": arrays.pop("b").astype(float)} if rng.random() < 0.2 else {}
        working = np.result_type(*arrays.values(), *axes.values())
        real = np.finfo(working).dtype
        widened = {x: a.astype(working if x == "a" else real) for x, a in (arrays | axes).items()}
        expected = eval(formula, {"where": np.where, "s": 0.3}, widened)
        stored = stored if working.kind == "f" else None
        result = on.eval(formula, axes, arrays | {"s": 0.3}, dtype=stored)
        assert result.dtype == (stored or working), (formula, types)
        assert result.tolist() == expected.astype(result.dtype).tolist(), (formula, types)


@pytest.mark.parametrize(
    "text",
    [
        "a > 1",
        "(a > 1) & (k < 2)",
        "k*k - 1",
        "k**2",
        "u // 2",
        "k/2",
        "a + k",
        "a*2",
        "2*(a > 1) - (a > 0)",
        "(a > 1)*a",
    ],
)
def test_result_types_are_numpys(text, on):
    inputs = {"a": np.float32([3, 1]), "k": np.int64([1, 2]), "u": np.uint64([4, 2**64 - 1])}
    expected, result = eval(text, dict(inputs)), on.eval(text, inputs=inputs)
    assert (result.dtype, result.tolist()) == (expected.dtype, expected.tolist())


@pytest.mark.once
def test_every_interface_keeps_integer_scalars():
    xr = pytest.importorskip("xarray")
    da = pytest.importorskip("dask.array")
    t0 = 1767225600000000001
    t = t0 + np.arange(40)
    results = [
        gj.eval("t - t0", inputs={"t": t, "t0": np.int64(t0)}),
        gj.compile("t - t0")(t=t, t0=t0),
        gj.xarray.eval("t - t0", inputs={"t": xr.DataArray(t, dims="n"), "t0": t0}).data,
        gj.dask.eval("t - t0", inputs={"t": da.from_array(t, 20), "t0": t0}).compute(),
    ]
    for result in results:
        assert (result.dtype, result.tolist()) == (np.int64, list(range(40)))

    lazy = {"t": da.from_array(t, 5)}
    assert gj.dask.eval("sum(t)/1", inputs=lazy).compute() == float(sum(t.tolist()))
    with pytest.raises(gj.Error, match="overflows"):
        gj.dask.eval("sum(t)", inputs=lazy).compute()
    assert gj.dask.eval("sum(t)", inputs=lazy, overflow="wrap").compute() == t.sum()


@pytest.mark.once
def test_an_axis_never_rounds_integers():
    xr = pytest.importorskip("xarray")
    t = 1767225600000000001 + np.arange(3)
    with pytest.raises(gj.Error, match="would round"):
        gj.eval("t", {"t": t})
    w = xr.DataArray(np.float32([1, 2, 3]), {"t": t})
    assert gj.xarray.eval("2*w", inputs={"w": w}).dtype == np.float32
    with pytest.raises(gj.Error, match="no numbers that float64 holds"):
        gj.xarray.eval("w*t", inputs={"w": w})


def test_a_numpy_double_keeps_its_precision_beside_float32(on):
    x = np.linspace(0, 4, 50, dtype=np.float32)
    data = {"x": on.put(x), "y": on.put(2.5 * np.exp(-1.3 * x))}
    misfit = gj.compile("sum((a*exp(-b*x) - y)^2)", device=on.device)
    found = scipy.optimize.minimize(lambda p: on.get(misfit(a=p[0], b=p[1], **data)), [1, 1])
    assert found.x == pytest.approx([2.5, 1.3], 1e-4)
    for a in (0.1, np.float32(0.1), np.float64(0.1), 0.1j, np.complex128(0.1j)):
        assert_array_equal(on.eval("a*x", inputs={"a": a, "x": x}), a * x, strict=True)


def test_a_whole_real_divides_large_integers_exactly(on):
    t = np.array([1767225600000000001, -1767225599999999999])
    assert on.eval("[t % 1e9, t // 1e9]", inputs={"t": t}).tolist() == [
        [1, 1],
        [1767225600, -1767225600],
    ]
