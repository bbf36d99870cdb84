"""The drop-in against the real numexpr: the same types, and the same bits but for rounding."""

import itertools
import pickle
import random
import subprocess
import sys
import threading
import weakref

import numpy as np
import pytest

import gridjit as gj
from gridjit import numexpr as ne

real = pytest.importorskip("numexpr")

REALS = [0.0, -0.0, 0.1, -0.3, 0.5, 1, -1, 1.5, 2.5, -2.5, 7, 1e-42, 3e38, np.inf, -np.inf, np.nan]
WHOLES = [0, 1, -1, 2, -3, 5, 31, 32, 33, 63, 64, -360, 46341, 2**24 + 1, 2**30 - 1, 1 - 2**30]
SAMPLES = {
    "b": np.array([False, True] * 8),
    "i": np.array(WHOLES, np.int32),
    "l": np.array([*WHOLES[:-2], 2**53 + 1, 1 - 2**62], np.int64),
    "f": np.array(REALS, np.float32),
    "d": np.array(REALS, np.float64),
    "c": np.linspace(-1.9, 2.6, 16) * np.exp(1j * np.arange(1, 17)),
}
EXACT = "+ - * / // % < <= > >= == != & | ^ << >>"
EXACT_CALLS = "copy ones_like sqrt abs ceil floor round trunc sign real imag conj isnan isinf"
ROUNDED_CALLS = """sin cos tan arcsin arccos arctan sinh cosh tanh arcsinh arccosh arctanh log log1p
    log10 log2 exp expm1"""


def assert_same(got, expected, ulps=0):
    assert (got.dtype, got.shape) == (expected.dtype, expected.shape)
    if ulps and expected.dtype.kind in "fc":
        limits = np.finfo(expected.dtype)
        np.testing.assert_allclose(got, expected, rtol=ulps * limits.eps, atol=limits.tiny)
        return
    np.testing.assert_array_equal(got, expected)
    if expected.dtype.kind == "f":
        assert (np.signbit(got) == np.signbit(expected))[~np.isnan(expected)].all()


def compare(text, operands, ulps=0, **keywords):
    """Whether numexpr has a value for it, which is then ours."""
    try:
        expected = real.evaluate(text, operands, **keywords)
    except NotImplementedError:
        return False
    try:
        assert_same(ne.evaluate(text, operands, **keywords), expected, ulps)
        # The second call takes the short way.
        assert_same(ne.evaluate(text, operands, **keywords), expected, ulps)
    except Exception as error:
        error.args = (
            f"{text} of {[np.asarray(v).dtype.name for v in operands.values()]}: {error}",
        )
        raise
    return True


@pytest.mark.once
@pytest.mark.parametrize(
    "form",
    [f"a {sign} b" for sign in EXACT.split()]
    + [f"{name}(a, b)" for name in ("fmod", "nextafter", "copysign", "complex")]
    + ["where(a > b, a, b)"],
)
def test_each_operation_on_each_pair_of_types(form):
    compared = 0
    for p, q in [*zip("bilfdc", "bilfdc", strict=True), "bi", "il", "lf", "fi", "df", "fc", "db"]:
        pair = {"a": SAMPLES[p][:, None], "b": SAMPLES[q]}
        is_rounded = "c" in (p, q) and form == "a / b"
        if "c" in (p, q):
            pair = {name: np.nan_to_num(value, posinf=9, neginf=-9) for name, value in pair.items()}
        if compare(form, pair, ulps=4 * is_rounded):
            compared += 1
        elif not form.startswith("complex"):
            with pytest.raises(NotImplementedError, match="numexpr has no"):
                ne.evaluate(form, pair)
    assert compared >= 4


@pytest.mark.once
@pytest.mark.parametrize(
    "form",
    [f"{name}(a)" for name in f"{EXACT_CALLS} isfinite signbit {ROUNDED_CALLS}".split()]
    + ["-a", "~a", "a.real", "a.imag", "a*2", "a*0.1", "a/3", "a/3.0", "a == 0.1", "a + 1j"]
    + ["hypot(a, 2)", "arctan2(a, 2)", "maximum(a, 2)", "minimum(a, 2)", "where(a != 0, 2, -1)*3"],
)
def test_each_function_on_each_type(form):
    is_rounded = form.split("(")[0] in f"{ROUNDED_CALLS} hypot arctan2".split()
    assert sum(
        compare(form, {"a": SAMPLES[p]}, 64 if p == "c" else 4 * is_rounded) for p in SAMPLES
    )


@pytest.mark.once
@pytest.mark.parametrize("optimization", ["none", "moderate", "aggressive"])
def test_constant_powers(optimization):
    for power, kind in itertools.product([0, 2, 2.0, 3, 0.5, 2.5, -1.5, 1.3], "ifd"):
        base = np.arange(1, 20).astype(SAMPLES[kind].dtype)
        is_multiplied = optimization == "aggressive" and power != 1.3
        assert compare(f"a**{power}", {"a": base}, 2 - 2 * is_multiplied, optimization=optimization)


FORMS = ["{} + {}", "{} - {}", "{}*{}", "{}*{}", "{}/{}", "{}//{}", "abs({})", "-{}", "({})**2"]
FORMS += ["where({} < {}, {}, {})", "({} > {}) + i", "(i*i ^ l) + {}", "(i*i*i >> 3) + {}"]


def random_expression(rng, depth):
    if depth == 0:
        return rng.choice([*"iillffdd", "k", "s", "h", "3", "0.7", "70001", "5000000000"])
    form = rng.choice(FORMS)
    return "(" + form.format(*(random_expression(rng, rng.randrange(depth)) for _ in "1234")) + ")"


def test_random_expressions_have_numexprs_bits(on, request):
    rng, draw = random.Random(1), np.random.default_rng(1)
    wholes, reals = draw.integers(-(2**31), 2**31, (2, 100)), draw.normal(size=(2, 100))
    arrays = {"i": wholes[0].astype(np.int32), "l": wholes[1], "d": reals[1]}
    arrays["f"] = reals[0].astype(np.float32)
    scalars = {"k": -7, "s": 0.3, "h": np.float32(0.1)}
    moved = {name: on.put(array) for name, array in arrays.items()}
    for _ in range(request.config.getoption("examples") if on.device == "cpu" else 10):
        text = f"{random_expression(rng, 4)} + {rng.choice('ilfd')}"
        try:
            expected = real.evaluate(text, arrays | scalars)
        except (ZeroDivisionError, OverflowError, TypeError):
            continue
        np.testing.assert_array_equal(
            on.get(ne.evaluate(text, moved | scalars)), expected, text, strict=True
        )


def test_what_means_something_else_in_a_formula(on):
    def value(text, **arrays):
        moved = {name: on.put(array) for name, array in arrays.items()}
        return on.get(ne.evaluate(text, moved)).tolist()

    n = np.array([5, 2**31 - 1], np.int32)
    assert value("(n ^ 2) + 1", n=n) == [8, 2**31 - 2]
    assert value("(n + 1)/2", n=n) == [3, -(2**30)]
    assert value("round(x)", x=np.array([0.5, 1.5, 2.5])) == [0, 2, 2]
    assert value("max(a, 1)", a=np.array([[0.0, np.nan, -2], [3, 5, 4]])) == [0, 5]
    assert value("u + 1", u=np.array([2**64 - 3], np.uint64)) == [-2]
    assert value("e + pi + π", e=np.ones(1), pi=np.ones(1), π=np.ones(1)) == [3]


@pytest.mark.once
def test_it_has_numpys_value_where_numexpr_has_none():
    least, big = np.array([-(2**31)], np.int32), np.array([2**62 + 1, 2**62 + 3])
    assert ne.evaluate("least // -1") == least
    assert ne.evaluate("(big - 4) % big").tolist() == (big - 4).tolist()
    assert ne.evaluate("max(big)") == 2**62 + 3
    assert ne.evaluate("max(least)") == -(2**31)
    n, k = np.array([0, -1, -1, 2, 3]), np.array([-1, -2, -3, -1, 41])
    assert ne.evaluate("n**k", {"n": n, "k": k}).tolist() == [0, 1, -1, 0, (n[-1:] ** 41)[0]]
    assert ne.evaluate("x/1e-310", {"x": np.array([1e-310])}) == 1
    assert ne.evaluate("x/0.0", {"x": np.ones(1)}) == np.inf


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("sum(a*b + c)", lambda a, b, c: np.sum(a * b + c)),
        ("sum(a*b + c, axis=1)", lambda a, b, c: np.sum(a * b + c, 1)),
        ("prod(b + c, 0)", lambda a, b, c: np.prod(b + c, 0)),
        ("min(a - b, axis=2)", lambda a, b, c: np.min(a - b, 2)),
        ("sum(ones_like(b), axis=1)", lambda a, b, c: np.ones(3, int)),
        ("max(c)", lambda a, b, c: c),
    ],
)
def test_reductions_broadcast(on, text, expected):
    a, b = np.arange(8.0).reshape(2, 1, 4), np.arange(3).reshape(3, 1)
    got = ne.evaluate(text, {"a": on.put(a), "b": on.put(b), "c": 2})
    np.testing.assert_array_equal(np.asarray(got), expected(a, b, 2), strict=True)


@pytest.mark.once
def test_no_elements():
    a, b = np.empty((0, 3)), np.ones(3, np.int32)
    for _ in range(2):
        assert ne.evaluate("a + b").shape == (0, 3)
        assert ne.evaluate("a > 0").dtype == bool
    assert ne.evaluate("sum(a, axis=0)").tolist() == [0, 0, 0]
    assert ne.evaluate("prod(a*b)") == 1
    assert ne.evaluate("min(a, axis=1)").shape == (0,)
    with pytest.raises(ValueError, match="no elements"):
        ne.evaluate("min(a)")
    assert (a.size, b.size) == (0, 3)


@pytest.mark.once
@pytest.mark.parametrize(
    "value",
    [np.arange(3).astype(code) for code in ("i1", "u1", "u2", "u4", "u8", "f2", "g", "c8", ">f8")]
    + [True, 3, 2**63 + 5, 0.5, 1j, np.int8(3), np.float32(0.1), np.array(7), [1, 2], np.True_],
)
def test_operands_of_other_types(value):
    for text in ("v", "v*v + n", "v*f"):
        assert compare(text, {"v": value, "n": np.int32(2), "f": np.float32([[1.1]])})


@pytest.mark.once
@pytest.mark.parametrize("order", "KCFA")
def test_the_layout_is_numexprs(order):
    cube = np.arange(24.0).reshape(2, 3, 4)
    for a in (cube, cube, cube.T, cube.transpose(1, 0, 2), cube[:, ::2].T):
        got, expected = (m.evaluate("a + 1", {"a": a}, order=order) for m in (ne, real))
        assert_same(got, expected)
        assert got.strides == expected.strides


def test_out(on):
    def stored(text, out, **keywords):
        for _ in range(2):
            target = on.put(out.copy())
            assert ne.evaluate(text, operands, out=target, **keywords) is target
        return np.asarray(target).tolist()

    operands = {"x": on.put(np.array([0.1, 2.9])), "n": on.put(np.int32([300, 2**31 - 1]))}
    assert stored("x", np.zeros(2, np.float32)) == np.float32([0.1, 2.9]).tolist()
    assert stored("x", np.zeros((2, 2))) == [[0.1, 2.9]] * 2
    assert stored("x", np.zeros((1, 2))) == [[0.1, 2.9]]
    assert stored("n + 1", np.zeros(2, np.int64)) == [301, -(2**31)]
    assert stored("n", np.zeros(2, np.int8)) == [44, -1]
    assert stored("-x", np.zeros(2, np.int32), casting="unsafe") == [0, -2]
    assert stored("sum(x)", np.zeros(1)) == [3]
    assert stored("2.5", np.zeros(2)) == [2.5, 2.5]
    with pytest.raises(TypeError, match="according to the rule 'same_kind'"):
        stored("x", np.zeros(2, np.int32))
    with pytest.raises(TypeError, match="according to the rule 'safe'"):
        stored("x", np.zeros(2, np.float32), casting="safe")
    with pytest.raises(ValueError, match=r"out has the shape \(1,\)"):
        stored("x", np.zeros(1))


@pytest.mark.once
def test_out_may_overlap_an_operand():
    x = np.arange(5000.0)
    for _ in range(2):
        expected = x[:-1] + 1
        ne.evaluate("a + 1", {"a": x[:-1]}, out=x[1:])
        assert_same(x[1:], expected)


@pytest.mark.once
@pytest.mark.parametrize(
    ("text", "error", "cause"),
    [
        ("a +", SyntaxError, "invalid syntax"),
        ("a; b", ValueError, "forbidden"),
        ("a[0]", ValueError, "forbidden"),
        ("a.T", ValueError, "forbidden"),
        ("__import__('os')", TypeError, "no function named __import__"),
        ("0 < a < 1", TypeError, r"\(a < b\) & \(b < c\)"),
        ("a > 0 and a < 1", TypeError, "write &"),
        ("max(a, a)", TypeError, r"maximum\(a, b\)"),
        ("sin(a, a)", TypeError, "takes 1"),
        ("sum(a) + 1", RuntimeError, "must occur last"),
        ("sum(a, axis=1)", ValueError, "out of bounds"),
        ("a + missing", KeyError, "missing"),
        ("a + b", ValueError, r"broadcast together with shapes \(2,\) \(3,\)"),
        ("b**-1", ValueError, "negative integer powers"),
        ("b + 2**70", OverflowError, "too large"),
        ("a + when", ValueError, "unknown type datetime64"),
        ("a + None", TypeError, "unsupported object type"),
    ],
)
def test_refusals(text, error, cause):
    operands = {"a": np.ones(2), "b": np.arange(3), "when": np.datetime64(1, "s")}
    for _ in range(2):
        with pytest.raises(error, match=cause):
            ne.evaluate(text, operands)


@pytest.mark.once
def test_a_mask_or_a_unit_is_not_dropped():
    class Length(np.ndarray):
        unit = "km"

    assert ne.evaluate("sum(a)", {"a": np.ma.array([1, 2], mask=False)}) == 3
    with pytest.raises(gj.Error, match="mask would be lost"):
        ne.evaluate("sum(a)", {"a": np.ma.array([1, 2], mask=[False, True])})
    with pytest.raises(gj.Error, match="units would be lost"):
        ne.NumExpr("a + 1")(np.ones(2).view(Length))


OUTER = np.array([10.0, 20.0])


@pytest.mark.once
def test_names_come_from_the_callers_frame_which_keeps_nothing_alive():
    a, out = np.ones(2), np.zeros(2)
    assert ne.validate("a + OUTER", out=out) is None
    assert not out.any()
    a = a + 1
    assert ne.re_evaluate() is out
    assert out.tolist() == [12, 22]
    assert ne.evaluate("a + OUTER", {"a": 1}, {"OUTER": 2}) == 3
    assert ne.evaluate("a + OUTER", out=out).tolist() == [12, 22]
    watched = weakref.ref(a), weakref.ref(out)
    del a, out
    assert [reference() for reference in watched] == [None, None]
    assert isinstance(ne.validate("a + 1"), KeyError)

    kept = locals()
    ne.evaluate("OUTER")
    assert "watched" in kept


@pytest.mark.once
def test_each_thread_repeats_its_own_call():
    ne.evaluate("1")
    other = threading.Thread(target=ne.evaluate, args=("2",))
    other.start()
    other.join()
    assert ne.re_evaluate() == 1


@pytest.mark.once
def test_other_constants_compile_nothing():
    operands = {"a": np.arange(9.0)}
    ne.evaluate("a*0.25 > 1.5", operands)
    before = gj.default_engine().statistics()
    assert ne.evaluate("a*0.5 > 3", operands).sum() == 2
    assert gj.default_engine().statistics()[:2] == before[:2]


@pytest.mark.once
def test_a_long_expression():
    assert ne.evaluate("+".join(["a"] * 900), {"a": np.ones(1)}) == 900


def test_a_compiled_expression(on):
    f = ne.NumExpr("b - 2*a", [("b", float), ("a", np.int32)])
    assert (f.input_names, f.signature) == (("b", "a"), b"fi")
    got = pickle.loads(pickle.dumps(f))(on.put(np.float32([1, 2])), 3)
    assert_same(on.get(got), np.float32([-5, -4]))
    with pytest.raises(TypeError, match="the operand b could not be cast"):
        f(on.put(np.ones(2)), 3)
    for e in (ne.E, real.E):
        halves = ne.NumExpr((e.a - e.b**2) / 2)
        assert_same(on.get(halves(on.put(np.arange(2)), 4)), np.array([-8.0, -7.5]))


@pytest.mark.once
def test_strings_go_to_numexpr():
    words = np.array([b"ab", b"cd"])
    assert ne.evaluate("(words == b'cd') | contains(words, b'x')").tolist() == [False, True]
    assert ne.NumExpr("s < b'b'", [("s", bytes)])(words).tolist() == [True, False]


@pytest.mark.once
def test_threads():
    before = ne.set_num_threads(1)
    try:
        assert ne.get_num_threads() == 1
        with pytest.raises(ValueError, match="at least 1"):
            ne.set_num_threads(0)
    finally:
        assert ne.set_num_threads(before) == 1


@pytest.mark.once
@pytest.mark.parametrize("has_numexpr", [True, False])
def test_install_serves_pandas(has_numexpr):
    pytest.importorskip("pandas")
    script = f"""
import sys, gridjit.numexpr
if not {has_numexpr}:
    sys.modules["numexpr"] = None
gridjit.numexpr.install()
gridjit.numexpr.install()
import numexpr, pandas
table = pandas.DataFrame({{"a": [1.0, 2.0], "b": [3, 4]}})
values = table.eval("a*b + 1", engine="numexpr").tolist()
print(values, gridjit.default_engine().statistics().resident)
try:
    print(numexpr.evaluate("s == b'x'", {{"s": b"x"}}))
except NotImplementedError as error:
    print(error)
from numexpr.necompiler import getExprNames
print(getExprNames("sin(λ)*b + b", context={{}}), numexpr.necompiler.getExprNames("1", {{}}))
"""
    printed = subprocess.check_output([sys.executable, "-c", script], text=True).splitlines()
    assert printed[0] == "[4.0, 9.0] 1"
    assert ("True" if has_numexpr else "needs the real numexpr") in printed[1]
    assert printed[2] == "(['b', 'λ'], False) ([], False)"
