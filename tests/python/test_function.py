"""gj.function, on numbers and arrays, and in SciPy's hands."""

import copy
import gc
import inspect
import itertools
import math
import pickle
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate, optimize

import gridjit as gj

once = pytest.mark.once
SPRING = "[y[1], -k*y[0]]", ["t", "y", "k"]
DECAY = "a*exp(-t/tau) + b", ["t", "a", "tau", "b"]
T = np.linspace(0, 4, 9)


def python_calls(call):
    """How many Python frames it takes when it is warm, beyond its own."""
    call(), call()
    events = []
    sys.setprofile(lambda frame, event, argument: events.append(event))
    call()
    sys.setprofile(None)
    return events.count("call") - 1


def outcome(call):
    try:
        return repr(call())
    except gj.Error as error:
        return error.cause


@pytest.mark.parametrize(
    "formula", ["a*sin(x)", "x^3/a^5 + a^1.5", "exp(1i*a*x)", "x > a", "(x > 0) + (a > 0)"]
)
def test_a_number_has_the_bits_of_an_element(on, formula):
    f = gj.function(formula, ["x", "a"])
    x, a = np.random.default_rng(1).uniform(0.1, 3, (2, 40))
    expected = on.get(f(on.put(x), on.put(a))).tolist()
    assert repr([f(*pair) for pair in zip(x, a, strict=True)]) == repr(expected)
    assert repr([f(*pair) for pair in zip(x.tolist(), a.tolist(), strict=True)]) == repr(expected)
    assert [on.get(f(on.put(x), each))[i] for i, each in enumerate(a)] == expected


@once
@pytest.mark.parametrize(
    "formula",
    [
        "a*b - 1",
        "a*a % 7",
        "a // b",
        "a^b % 5",
        "(a - b)^4 - 1",
        "atan2(-a, -1)",
        "atan2(-(a - b), -1)",
        "(a*a*a - b*b*b)/3",
        "a << (b % 70)",
        "1.5^a*(-1)^b",
        "diff(a^3, a)",
    ],
)
def test_an_integer_has_the_value_and_the_errors_of_an_element(formula):
    f = gj.function(formula, ["a", "b"])
    numbers = [0, 3, -128, 127, 128, -32767, 10**9 + 7, 2**31, -(2**31), 2**53 + 1, -(2**62)]
    for a, b in itertools.product(numbers, repeat=2):
        expected = outcome(lambda a=a, b=b: f(np.array([a]), np.array([b])).item())
        assert outcome(lambda a=a, b=b: f(a, b)) == expected, (a, b)
        assert outcome(lambda a=a, b=b: f(np.int64(a), b)) == expected, (a, b)


@once
def test_errors_are_no_quiet_nans():
    f = gj.function("s = 1; repeat n { s = 2*s }; s", ["n"])
    assert f(10.0) == 1024
    with pytest.raises(gj.Error, match="count"):
        f(2.5)
    assert math.isnan(gj.function("sqrt(x)", ["x"])(-1.0))
    assert gj.function("n + 1", ["n"])(2**53 + 2) == 2**53 + 3
    with pytest.raises(gj.Error, match="would round"):
        gj.function("x/2", ["x"])(2**70 + 1)


@once
def test_calls_at_one_point_take_no_python_frame():
    f, spring, y = gj.function("a*exp(-a*x)", ["x", "a"]), gj.function(*SPRING), np.ones(2)
    jacobian = spring.jacobian("y")
    assert python_calls(lambda: f(0.5, 2.0)) == 0
    assert python_calls(lambda: f(np.float64(0.5), 2)) == 0
    assert python_calls(lambda: f(1, np.int64(2))) == 0
    assert python_calls(lambda: spring(0.0, y, 4)) == 0
    assert python_calls(lambda: jacobian(0.0, y, 4.0)) == 0
    assert python_calls(lambda: f(y, 2.0)) > 0
    rest, slope = gj.function("n*n % 11", "n"), f.jacobian("a")
    assert python_calls(lambda: rest(10**9 + 7)) == python_calls(lambda: slope(0.5, -300)) == 0
    assert repr(rest(10**9 + 7)) == repr((10**9 + 7) ** 2 % 11)
    assert slope(0.5, -300) == slope(0.5, -300.0) == pytest.approx(151 * math.exp(150))


def test_arrays_broadcast(on):
    f = gj.function("a*x + z", ["x", "a", "z"])
    a = np.arange(3, dtype=np.float32)[:, None]
    assert_array_equal(on.get(f(on.put(T), on.put(a), 1j)), a * T + 1j)
    assert_array_equal(on.get(f(on.put(T[:2]), z=[1, 2], a=True)), T[:2] + np.array([1, 2]))
    assert f(2j, 3, z=1) == 1 + 6j
    assert gj.function("sum(x)", "x")(on.put(T)) == T.sum()
    assert on.get(gj.function("2*x", "x")(on.put(a))).dtype == np.float64
    single = gj.function("x/3", "x", precision="single")
    assert on.get(single(on.put(np.ones(1))))[0] == single(1.0) == single(1) == np.float32(1 / 3)


@pytest.mark.cuda
def test_arrays_of_two_devices_are_refused(on):
    with pytest.raises(gj.Error, match="a is on the CPU"):
        gj.function("a*x", ["x", "a"])(on.put(T), T)


@pytest.mark.parametrize("shape", [(2,), (2, 2), (2, 1, 3)])
def test_a_subscript_takes_a_row(on, shape):
    y = np.random.default_rng(2).normal(size=shape[::-1]).T
    spring = gj.function(*SPRING)
    assert_array_equal(on.get(spring(0.0, on.put(y), 3)), [y[1], -3 * y[0]])
    scaled = gj.function("y[:]*y[-1]", "y")
    assert_array_equal(on.get(scaled(on.put(y))), y * y[-1])
    jacobian = on.get(spring.jacobian(["y", "k"])(0.0, on.put(y), 3))
    one = np.ones_like(y[0])
    rows = [[0 * one, one, 0 * one], [-3 * one, 0 * one, -y[0]]]
    assert_array_equal(jacobian, np.moveaxis(rows, 1, -1))


def test_other_subscripts_are_the_languages(on):
    m, y = np.arange(6.0).reshape(2, 3), np.array([[1.0, 2], [3, 4]])
    assert_array_equal(on.get(gj.function("t - t[0]", "t")(on.put(T + 1))), T)
    both = gj.function("m[1,2]*y[1]", ["m", "y"])
    assert_array_equal(on.get(both(on.put(m), on.put(y))), 5 * y[1])
    assert gj.function("sum(t[i] for i in range(n))", ["t", "n"])(on.put(T), 4) == 3
    looked_up = gj.function("a*t[n]*y[0]", ["a", "t", "n", "y"]).jacobian("a")
    assert on.get(looked_up(1.0, on.put(T), 4, on.put(y))).tolist() == [[2], [4]]
    with pytest.raises(gj.Error, match="y"):
        gj.function("y[2]", "y")(on.put(y[0]))


@once
def test_vectors_of_any_stride_type_and_length():
    f = gj.function("y[0] - y[-1] + t", ["unused", "y", "t"])
    for y in (T[:2], T[::-3], T, T.astype(">f8"), T.astype(np.float32), T * 1j, [1, 5], (1.0, 2.0)):
        assert f(None, y, 1.0) == f(0.0, y, 1.0) == f(T, y, 1.0) == y[0] - y[-1] + 1
    long = np.arange(5000.0)
    assert f(0.0, long, 1.0) == -4998


@pytest.mark.parametrize(
    "formula",
    [
        "a*exp(-t/tau) + b",
        "g(s) = exp(-s/tau)  # decay; or not\nr = a*g(t)\n  + b",
        "c = 2*a; _0 = t/tau, c/2*exp(-_0)\n  + b  # last",
    ],
)
def test_a_jacobian_has_a_column_for_each_parameter(on, formula):
    jacobian = gj.function(formula, DECAY[1]).jacobian(["b", "a", "tau"])
    decay = np.exp(-T / 2)
    expected = np.stack([1 + 0 * T, decay, 3 * T / 4 * decay], axis=-1)
    found = on.get(jacobian(on.put(T), 3, 2.0, 1.0))
    assert_allclose(found, expected, rtol=1e-15)
    assert_array_equal(jacobian(T[3], 3, 2.0, 1.0), found[3])


def test_a_jacobian_by_an_array_without_subscripts(on):
    p = np.array([1.0, 2, 4])
    assert_array_equal(on.get(gj.function("sum(p^2)", "p").jacobian("p")(on.put(p))), 2 * p)
    cubes = gj.function("p^3", "p").jacobian("p")
    assert_array_equal(on.get(cubes(on.put(p.astype(int)))), np.diag(3 * p**2))
    doubled = gj.function("p = 2*p; sum(p)", "p").jacobian("p")
    assert_array_equal(on.get(doubled(on.put(p))), [2, 2, 2])
    product = gj.function("p[0]*p[1]^2", "p").jacobian("p")
    assert_array_equal(on.get(product(on.put(np.array([3, 2])))), [4, 12])


@pytest.mark.parametrize(
    "formula",
    [
        "sum(2y[:]^2)",
        "2*sum((y) [\n : ]^2)",
        "g(v) = sum(v[:]^2); 2*g(y)",
        "twice(y)",
        "2*sum(y^2)  # not y[0]",
        "g(y) = y[0]; g([2, 0])*sum(y^2)",
        "c = 2\rc*(y[0]² + y[1]²)",
        "a\u0303y = [2, 0]; y = y[:]^2; a\u0303y[0]*sum(y)",
    ],
)
def test_the_engine_tells_what_has_subscripts(on, formula):
    host = gj.Definitions().add_functions("twice(v) = 2*(v[0]^2 + v[1]^2)")
    f = gj.default_engine().with_definitions(host).function(formula, "y")
    for _ in range(3):
        y = on.put(np.array([2.0, 3]))
        assert (f(y), on.get(f.jacobian("y")(y)).tolist()) == (26, [8, 12])


def test_a_colon_in_a_function_keeps_its_meaning_for_other_arrays(on):
    y, z, t = (on.put(x) for x in (np.array([[2.0], [3]]), np.array([2.0, 3]), T[:3, None]))
    f = gj.function("g(y) = max(y[:]*t); g(z)*y[0]", ["y", "z", "t"])
    assert_array_equal(on.get(f(y, z, t)), 6 * T[:3, None])
    both = gj.function("g(v) = max(v[:]*t); g(y) + g(z) + sum(z)", ["y", "z", "t"])
    with pytest.raises(gj.Error, match="takes a vector"):
        both(y, z, t)


def test_rows_among_many_matrices(on):
    names, m = [f"m{i}" for i in range(24)], on.put(np.ones((2, 3)))
    for formula in ("m0[1]*" + "*".join(names[1:]), "*".join(f"{x}[1]" for x in names)):
        assert on.get(gj.function(formula, names)(*24 * [m])).all()
    with pytest.raises(gj.Error, match="order"):
        gj.function("1i*" + "*".join(names) + " < 0", names)(*24 * [m])


def test_errors_point_into_the_formula_as_it_was_written(on):
    formula = "θ = 1\r\nθ*sum(y[:]) + y[0] // y[1]"
    with pytest.raises(gj.Error, match="line 2, column 20: this is an integer division") as raised:
        gj.function(formula, "y")(on.put(np.array([[1, 2], [0, 1]])))
    assert formula.encode()[raised.value.span.offset :][: raised.value.span.length] == b"//"
    with pytest.raises(gj.Error, match=r"^jv has no derivative") as raised:
        gj.function("jv(a, 2)", "a").jacobian("a")(1.0)
    assert raised.value.span is None


@once
@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: gj.function("p", "p").jacobian("p")([]), r"shape \(0,\)"),
        (lambda: gj.function("a*x", ["x"]), "unknown name 'a'"),
        (lambda: gj.function("x", ["x", "x"]), "twice"),
        (lambda: gj.function("x", {"x", "a"}), "order"),
        (lambda: gj.function("x", "x", out=T), "no option named out"),
        (lambda: gj.function("u[i] = x[i]; v[i] = x[i]", "x"), "one result"),
        (lambda: gj.function("x", "x")(1.0, 2.0), r"\(x\), but got 2"),
        (lambda: gj.function("x", "x")(1.0, x=2.0), "twice"),
        (lambda: gj.function("x", "x")(y=2.0), "no parameter y"),
        (lambda: gj.function("x", ["x", "a"])(a=2.0), "x is missing"),
        (lambda: gj.function("x", "x")("1"), "the argument x is a str"),
        (lambda: gj.function("x", "x")(np.ma.array(T)), "masked"),
        (lambda: gj.function("x", "x").jacobian("a"), "by some of"),
        (lambda: gj.function("x; 2*x", "x").jacobian("x")(1.0), "one expression"),
        (lambda: gj.function("sum(p[i] for i)", "p").jacobian("p")(T), "a Jacobian by p"),
        (lambda: gj.function("p[0]*p*t", ["p", "t"]).jacobian("p")([1], T), "a Jacobian by p"),
        (lambda: gj.function("diff(a, b, c) = a; x", "x").jacobian("x")(1.0), "hides"),
        (lambda: gj.function("1i*x", "x").lowlevel, "one real value"),
        (lambda: gj.function("[x, x]", "x").lowlevel, "one real value"),
    ],
)
def test_bad_calls_name_their_cause(call, cause):
    with pytest.raises(gj.Error, match=cause):
        call()


@once
def test_it_pickles_and_has_a_signature():
    f = gj.function("lambda*order^2", ["order", "lambda"], math="fast")
    for again in (pickle.loads(pickle.dumps(f.jacobian("order"))), copy.copy(f.jacobian("order"))):
        assert again(3.0, **{"lambda": 2.0}).tolist() == [12]
    assert len(inspect.signature(f).parameters) == 2
    assert str(inspect.signature(gj.function(*DECAY))) == "(t, a, tau, b)"


@once
def test_quad_takes_it_and_its_lowlevel():
    f = gj.function("a*sin(x)", ["x", "a"])
    exact = integrate.quad(f, 0, math.pi, args=(2,))
    assert exact[0] == pytest.approx(4)
    lowlevel = f.lowlevel
    del f
    gj.default_engine().clear_cache()
    gc.collect()
    assert integrate.quad(lowlevel, 0, math.pi, args=(2,)) == exact
    g = gj.function("c*x*y^2", ["y", "x", "c"])
    for each in (g, g.lowlevel):
        assert integrate.dblquad(each, 0, 2, 0, 1, args=(3,))[0] == pytest.approx(2)
        assert integrate.nquad(each, [(0, 1), (0, 2)], args=(3,))[0] == pytest.approx(2)
    wave = gj.function("exp(1i*x)", "x")
    assert integrate.quad(wave, 0, math.pi, complex_func=True)[0] == pytest.approx(2j)


@once
@pytest.mark.parametrize(("args", "cause"), [((), "got 1"), ((1, 2), "got 3"), ((2.5,), "count")])
def test_an_error_in_lowlevel_comes_out_of_quad(args, cause):
    f = gj.function("s = x; repeat n { s = 2*s }; s", ["x", "n"])
    with pytest.raises(SystemError) as raised:
        integrate.quad(f.lowlevel, 0, 1, args=args)
    assert isinstance(raised.value.__cause__, gj.Error)
    assert cause in raised.value.__cause__.cause
    assert integrate.quad(f.lowlevel, 0, 1, args=(2,))[0] == pytest.approx(2)


@once
@pytest.mark.parametrize("method", ["lm", "trf"])
def test_curve_fit(method):
    f = gj.function(*DECAY)
    measured = 3 * np.exp(-T / 2) + 0.5
    for jac in (None, f.jacobian(["a", "tau", "b"])):
        found = optimize.curve_fit(f, T, measured, jac=jac, method=method)[0]
        assert_allclose(found, [3, 2, 0.5], rtol=1e-6)


@once
@pytest.mark.parametrize("vectorized", [False, True])
@pytest.mark.parametrize(
    ("method", "has_jac"), [("RK45", 0), ("BDF", 0), ("Radau", 1), ("LSODA", 1)]
)
def test_solve_ivp(method, has_jac, vectorized):
    f = gj.function(*SPRING)
    options = {"jac": f.jacobian("y")} if has_jac else {}
    options |= {"method": method, "vectorized": vectorized, "rtol": 1e-7, "atol": 1e-9}
    found = integrate.solve_ivp(f, (0, 1), [1, 0], args=(4,), **options)
    assert_allclose(found.y[:, -1], [math.cos(2), -2 * math.sin(2)], atol=1e-4)


@once
def test_solve_ivp_without_subscripts():
    f = gj.function("-2*y", ["t", "y"])
    found = integrate.solve_ivp(f, (0, 1), [1, 3], "Radau", jac=f.jacobian("y"), rtol=1e-7)
    assert_allclose(found.y[:, -1], np.exp(-2) * np.array([1, 3]), rtol=1e-5)


@once
def test_minimisers_and_root_finders():
    f = gj.function("(1 - p[0])^2 + b*(p[1] - p[0]^2)^2", ["p", "b"])
    gradient = f.jacobian("p")
    hessian = gradient.jacobian("p")
    start = np.array([-1.2, 1])
    assert_allclose(hessian(start, 100), optimize.rosen_hess(start))
    for more in (
        {},
        {"jac": gradient},
        {"jac": gradient, "hess": hessian, "method": "trust-exact"},
    ):
        assert_allclose(optimize.minimize(f, start, args=(100,), **more).x, [1, 1], atol=1e-3)
    bowl = gj.function("sum((x - 2)^2)", "x")
    assert gj.function("x^2", "x").jacobian("x")([3.0]).tolist() == [[6]]
    assert_allclose(optimize.minimize(bowl, [0.0], jac=bowl.jacobian("x")).x, [2])
    assert optimize.brentq(gj.function("x^2 - c", ["x", "c"]), 0, 3, (4,)) == pytest.approx(2)
    misfit = gj.function("p[0]*exp(-t/p[1]) - y", ["p", "t", "y"])
    for jac in ("2-point", misfit.jacobian("p")):
        found = optimize.least_squares(misfit, [1, 1], jac, args=(T, 3 * np.exp(-T / 2)))
        assert_allclose(found.x, [3, 2], rtol=1e-6)


@once
def test_gridjit_imports_neither_scipy_nor_pandas():
    program = (
        "import sys, gridjit as gj; gj.function('x', 'x')([1]); gj.eval('u', u=[1])\n"
        "print([name for name in ('scipy', 'pandas', 'numba') if name in sys.modules])"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, timeout=120)
    assert done.stdout.strip() == b"[]"
