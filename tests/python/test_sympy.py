"""The calling convention of lambdify against SymPy's own, eval and compile, and the refusals."""

import inspect
import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
import sympy as sp
from scipy.optimize import curve_fit
from sympy.utilities.lambdify import implemented_function

import gridjit as gj
from bench.physics import EXPRESSIONS

x, y, z, t = sp.symbols("x y z t")
k, j, n = sp.symbols("k j n", integer=True)
f = sp.Function("f")
A, B = sp.IndexedBase("A"), sp.IndexedBase("B")
M, N, V = sp.MatrixSymbol("M", 2, 2), sp.MatrixSymbol("N", 2, 3), sp.MatrixSymbol("V", 2, 1)
D = sp.DeferredVector("D")
U = np.array([0.5, 1.25, 2.0])
SQUARE, WIDE = np.array([[1.0, 2], [3, 5]]), np.arange(6.0).reshape(2, 3)


def moved(on, value):
    if isinstance(value, list | tuple):
        return [moved(on, part) for part in value]
    return on.put(value) if isinstance(value, np.ndarray) else value


def call(on, args, expr, *values, **options):
    return gj.lambdify(args, expr, device=on.device, **options)(*moved(on, values))


def assert_alike(on, found, wanted, rtol=1e-14):
    if isinstance(wanted, list | tuple):
        assert type(found) is type(wanted)
        for part, wanted_part in zip(found, wanted, strict=True):
            assert_alike(on, part, wanted_part, rtol)
        return
    wanted = np.asarray(wanted)
    if wanted.ndim:
        found = on.get(found)
    else:
        assert isinstance(found, np.generic)
    assert found.shape == wanted.shape
    assert (found.dtype == bool) == (wanted.dtype == bool)
    np.testing.assert_allclose(found, wanted, rtol=rtol)


CALLS = {
    "one symbol": (x, x**2 + 1, [U]),
    "scalars": ((x, y), x / y, [1, 4.0]),
    "no arguments": ([], sp.pi / 2, []),
    "a constant": (x, 3, [U]),
    "an unused argument": ([x, y], 2 * x, [U, np.ones((4, 2))]),
    "nested arguments": ([x, (y, [z, t])], x + y * z - t, [1.0, (U, [2.0, U])]),
    "an array unpacked": ([[x, y]], x - 2 * y, [WIDE]),
    "a matrix of symbols": (sp.Matrix([x, y]), x - y, [U, 2.0]),
    "a matrix as one argument": ([t, sp.Matrix([x, y])], t * x - y, [2.0, U[:2]]),
    "names": (["x", "y"], x - y, [U, 2.0]),
    "names in one string": ("x, y", x - y, [U, 2.0]),
    "other assumptions": (x, sp.Symbol("x", real=True) + 1, [U]),
    "a function and its derivative": ([f(t), f(t).diff(t), t], f(t) / f(t).diff(t) + t, [U, 3, 1]),
    "a known function": ([sp.sin(x), x], sp.sin(x) + x, [5.0, U]),
    "an exponential": ([sp.exp(x), x], 1e-68 * sp.exp(x) * x, [5.0, U]),
    "elements": ([A[0], A[1]], A[0] - A[1], [U, 2.0]),
    "an array": ([A, x], A[0] * x + A[-1], [U, U]),
    "rows of an array": (A, A[0] * A[1], [WIDE]),
    "a gather": ([A, k], A[k] + A[2 - k], [U, np.array([2, 0, 0, 1])]),
    "a deferred vector": ([D], D[0] - D[1] ** 2, [WIDE]),
    "a list of an array and a number": ([D], D[0] - D[1], [[U, 2.0]]),
    "a matrix's elements": (M, M[0, 1] - M[1, 0] ** 2, [SQUARE]),
    "matrix algebra": ([M, N], (M.T + 2 * M) * N, [SQUARE, WIDE]),
    "a matrix's power": (M, M**2, [SQUARE]),
    "nested results": ([x, y], [x, (x * y, [y, 1]), [], sp.Tuple(x, x)], [U, 2.0]),
    "one result in a list": (x, [x + 1], [U]),
    "no result": (x, [], [U]),
    "a matrix of scalars": ([x, y], sp.Matrix([[x, 1, 0], [y, x * y, 2]]), [2.0, 3.0]),
    "a matrix of arrays": (x, sp.Matrix([[x, 2 * x, x], [x**2, -x, 1 / x]]), [U]),
    "a column": (x, sp.Matrix([x, 2 * x]), [WIDE + 1]),
    "a tensor": (x, sp.Array([[[x, 2 * x]], [[3 * x, x**2]]]), [U]),
    "matrices among results": (x, [sp.Matrix([[x, -x]]), x > 1, sp.eye(2)], [U]),
    "broadcasting": ([x, y, z], x + y * z, [U, U[:, None], U[:, None, None]]),
    "a vector along a square": ([x, y], sp.Matrix([x - y, x * y]), [U[:2], SQUARE]),
    "no points": ([[x]], [x, sp.Matrix([x])], [np.ones((1, 0, 2))]),
    "a truth": ([x, y], (x > 1) & (y < 2), [U, U]),
    "a scalar truth": (x, sp.Eq(x, 2), [2]),
    "complex values": ([x, y], sp.exp(sp.I * x) * y, [U, 1 - 2j]),
    "a sum along an array": ([A, x], sp.Sum(A[k] * x**k, (k, 0, 2)), [U, U]),
    "a sum of a given length": ([A, n], sp.Sum(A[k] ** 2, (k, 0, n - 1)), [U, 2]),
}


# The rest differ only in how they are translated, which no device sees.
ON_EACH_DEVICE = {"scalars", "an array unpacked", "an array", "rows of an array", "a gather"}
ON_EACH_DEVICE |= {"matrix algebra", "a tensor", "matrices among results", "broadcasting"}
ON_EACH_DEVICE |= {"no points", "complex values", "a sum along an array", "nested results"}


@pytest.mark.parametrize(
    "name",
    [
        name if name in ON_EACH_DEVICE else pytest.param(name, marks=pytest.mark.once)
        for name in CALLS
    ],
)
def test_a_call_gives_what_sympy_gives(on, name):
    args, expr, values = CALLS[name]
    assert_alike(on, call(on, args, expr, *values), sp.lambdify(args, expr)(*values))


def test_the_physics_of_the_benchmark_agrees_with_sympy(on):
    random = np.random.default_rng(1)
    assert len(EXPRESSIONS) == 20
    for _, symbols, expression, ranges in EXPRESSIONS[:: 1 if on.device == "cpu" else 12]:
        values = [random.uniform(low, high, 50) for low, high in ranges]
        # SymPy cannot broadcast the constants of a matrix.
        parts = list(expression) if isinstance(expression, list | sp.Matrix) else [expression]
        wanted = sp.lambdify(symbols, parts)(*values)
        assert_alike(on, call(on, symbols, parts, *values), wanted, rtol=1e-10)


def test_a_constant_in_a_matrix_broadcasts(on):
    found = call(on, x, sp.Matrix([[x, 1], [0, -x]]), U)
    np.testing.assert_array_equal(on.get(found), [[U, [1] * 3], [[0] * 3, -U]])


@pytest.mark.once
def test_keywords_go_by_the_names_of_symbols():
    function = gj.lambdify([x, sp.Symbol("lambda"), y], x - sp.Symbol("lambda") / y)
    assert function(1, 6, y=2) == function(y=2, x=1, **{"lambda": 6}) == -2
    assert list(inspect.signature(function).parameters) == ["x", "arg_1", "y"]
    for values, keywords in [
        ([1], {}),
        ([1, 2, 3, 4], {}),
        ([1, 2, 3], {"x": 1}),
        ([1, 2], {"z": 1}),
    ]:
        with pytest.raises(TypeError, match="argument"):
            function(*values, **keywords)


@pytest.mark.once
def test_curve_fit_counts_the_parameters():
    points = np.linspace(0, 2, 9)
    model = gj.lambdify([x, y, z], y * sp.exp(-z * x))
    np.testing.assert_allclose(curve_fit(model, points, 3 * np.exp(-2 * points))[0], [3, 2])


NAMES = ["lambda", "e", "pi", "x_{1}", r"\alpha", "a b", "sin", "in0", "t1", "1", "x; y = 2 #", "θ"]


def test_any_name_serves_and_stays_out_of_the_formula(on):
    symbols = [*map(sp.Symbol, NAMES), sp.Dummy("x"), sp.Dummy("x"), x, sp.Symbol("x", real=True)]
    expr = sum(2**power * symbol for power, symbol in enumerate(symbols)) + sp.pi * sp.E
    values = [float(value**2) for value in range(len(symbols))]
    wanted = sum(2**power * value for power, value in enumerate(values)) + np.pi * np.e
    function = gj.lambdify(symbols, expr, device=on.device)
    assert function(*values) == pytest.approx(wanted, rel=1e-15)
    assert not [name for name in ("lambda", "pi", "x", "alpha", "θ") if name in function.formula]
    assert on.eval(expr, inputs=dict(zip(symbols, values, strict=True))) == function(*values)


def test_integers_neither_wrap_nor_truncate(on):
    small, large = np.array([100, -128], np.int8), np.array([2**62 + 1, 3])
    assert_alike(
        on,
        call(on, x, [x**2, 1 / x, -x], small),
        [np.array([1e4, 16384]), 1.0 / small, np.array([-100, 128])],
    )
    wanted = [(1.0 * large) ** 5, (1.0 * large) ** -2, large % 7, large - 2**62]
    assert_alike(on, call(on, x, [x**5, x**-2, x % 7, x - 2**62], large), wanted)
    unsigned = np.array([1, 200], np.uint8)
    assert_alike(on, call(on, [x, y], x - y, unsigned, unsigned[::-1]), np.array([-199, 199]))
    assert_alike(on, call(on, [x, y], x + y, small > -200, small > 0), np.array([2, 1]))
    assert_alike(on, call(on, x, [x**40, x**-1, 2**x], 100), [1e80, 0.01, 2.0**100])
    assert_alike(on, call(on, n, sp.Product(k, (k, 1, n)), 30), float(sp.factorial(30)))


@pytest.mark.once
def test_integers_are_exact_or_refused(on):
    assert call(on, x, sp.chebyshevt(60, x), 1) == 1
    assert_alike(on, call(on, x, sp.chebyshevt(60, x), np.array([-1, 1])), np.ones(2))
    with pytest.raises(gj.Error, match="overflow"):
        call(on, x, sp.expand((x - 30) ** 25), np.array([31]))
    with pytest.raises(gj.Error):
        call(on, [x, y], x**y % 7, 3, np.array([71]))


def test_options_are_keywords(on):
    assert call(on, x, x / 3, U, precision="single").dtype == np.float32
    assert call(on, [[x]], sp.Matrix([x, 1]), U[None], dtype=np.float32).dtype == np.float32
    assert gj.compile(x / 3, precision="single")(x=on.put(U)).dtype == np.float32
    engine = gj.Engine(disk_cache_bytes=0)
    call(on, x, x + 1, U, engine=engine, modules=["scipy", np, {}], cse=True, dummify=True)
    assert engine.statistics().compiled > 0


def test_float32_arrays_meet_physical_constants_in_double(on):
    hbar, mass, waves = 1.054571817e-34, 9.109e-31, np.float32([1e10, 2e10])
    energy, inputs = y**2 * x**2 / (2 * z), {x: on.put(waves), y: hbar, z: mass}
    wanted = (hbar * waves.astype(float)) ** 2 / (2 * mass)
    assert_alike(on, call(on, [x, y, z], energy, waves, hbar, mass), wanted)
    assert_alike(on, gj.eval(energy, None, inputs), wanted)
    assert_alike(on, gj.compile(energy)(inputs=inputs), wanted)
    assert_alike(on, call(on, x, hbar**2 * x**2, waves), 2 * mass * wanted)
    found = call(on, [x, y, z], energy, waves, hbar, mass, dtype=np.float32)
    np.testing.assert_array_equal(on.get(found), np.float32(wanted), strict=True)


@pytest.mark.once
def test_no_definition_hides_a_function_of_sympys():
    engine = gj.default_engine().with_definitions(gj.Definitions().add_functions("gamma(v) = 0"))
    assert gj.lambdify(x, sp.gamma(x), engine=engine)(4) == 6
    assert engine.eval(sp.gamma(x), x=4) == engine.compile(sp.gamma(x))(x=4) == 6


@pytest.mark.once
def test_columns_are_arrays():
    table = pytest.importorskip("pandas").DataFrame({"a b": U, "y": 2 * U, "note": "text"})
    np.testing.assert_array_equal(gj.eval(sp.Symbol("a b") + y, inputs=table), 3 * U)
    np.testing.assert_array_equal(gj.lambdify([x, y], x + y)(table["a b"], table.y), 3 * U)
    with pytest.raises(gj.Error, match="index"):
        gj.lambdify([x, y], x + y)(table.y, table.y[::-1])
    polynomial = gj.lambdify([A, x], sp.Sum(A[k] * x**k, (k, 0, 2)))
    assert polynomial(table.y, 10) == 426
    with pytest.raises(gj.Error, match="Series A has subscripts"):
        polynomial(table.y[::-1], 10)
    with pytest.raises(gj.Error, match="is not in its argument"):
        gj.lambdify(A, A[0])(table.y[1:])


def test_an_element_outside_its_array_is_refused(on):
    for element in (A[3], A[-4], A[0, 0]):
        with pytest.raises(gj.Error, match="is not in its argument"):
            call(on, A, element, U)


def test_lists_are_arrays(on):
    assert_alike(on, gj.lambdify(x, 2 * x, device=on.device)([1, 2]), np.array([2, 4]))


def test_functions_and_kernels_pickle(on):
    function = gj.lambdify([[x, y], A], [sp.Matrix([x * A[1], y])], device=on.device)
    loaded = pickle.loads(pickle.dumps(function))
    assert_alike(on, loaded([2, 3], [4, 5]), [np.array([[10], [3]])])
    kernel = pickle.loads(pickle.dumps(gj.compile(x * y, {x: U}, device=on.device)))
    assert_alike(on, kernel(y=2), 2 * U)


@pytest.mark.once
def test_gridjit_and_a_pickled_function_need_no_sympy():
    code = "import pickle, sys; print(pickle.load(sys.stdin.buffer)(3), 'sympy' in sys.modules)"
    saved = pickle.dumps(gj.lambdify(x, x**2))
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    done = subprocess.run(
        [sys.executable, "-c", code], input=saved, capture_output=True, check=True, env=environment
    )
    assert done.stdout.split() == [b"9.0", b"False"]


@pytest.mark.once
def test_a_deep_dag_takes_a_line_for_each_node():
    depth, expr, wanted = 2000, x, U
    for _ in range(depth):
        expr = sp.Add(sp.sin(expr, evaluate=False), sp.Mul(y, expr, evaluate=False), evaluate=False)
        wanted = np.sin(wanted) + 0.5 * wanted
    function = gj.lambdify([x, y], expr)
    assert len(function.formula.splitlines()) == 3 * depth + 1
    np.testing.assert_allclose(function(U, 0.5), wanted, rtol=1e-14)


def test_eval_matches_symbols_to_axes_and_inputs(on):
    axes = {"y": [1.0, 2.0], x: U, "t": range(2)}
    found = on.eval(x * z + y / f(t), axes, {"z": 2, f(t): 4, "extra": "unused"})
    np.testing.assert_array_equal(found, (2 * U + [[0.25], [0.5]])[..., None] + [0, 0])
    np.testing.assert_array_equal(on.eval(sp.S(2), {"x": U}), [2, 2, 2])
    np.testing.assert_array_equal(on.eval(sp.Matrix([[x, 1]]), {"x": U}), [[U, [1, 1, 1]]])
    np.testing.assert_array_equal(
        on.eval(M * V, None, {M: SQUARE, "V": SQUARE[:, :1]}), [[7], [18]]
    )
    assert on.eval(sp.Trace(M * M), None, {M: SQUARE}) == 38
    out = on.put(np.zeros(3))
    assert gj.eval(x * y, {x: U}, y=2, out=out, region=np.s_[1:]) is out
    np.testing.assert_array_equal(on.get(out), [0, 2.5, 4])


def test_an_axis_is_a_subscript_or_a_limit_by_its_values(on):
    np.testing.assert_array_equal(on.eval(A[k], {k: [2, 0, 1]}, {A: U}), U[[2, 0, 1]])
    np.testing.assert_array_equal(on.eval(A[k], {k: range(2)}, {A: U}), U[:2])
    np.testing.assert_array_equal(
        on.eval(sp.Sum(A[k], (k, 0, n)), {n: range(3)}, {A: U}), U.cumsum()
    )


def test_an_array_lies_along_the_last_axes(on):
    expr, axes, inputs = sp.Matrix([x, y]) * z, {x: U, y: U}, {z: U}
    found = on.eval(expr, axes, inputs, aligned=[z])
    np.testing.assert_array_equal(found[0, 0], U[:, None] * U)
    with pytest.raises(gj.Error, match=r"z of shape .* the axis y"):
        on.eval(expr, axes | {y: U[:2]}, inputs)


def test_compile_gives_a_kernel(on):
    order = sp.Symbol("order")
    kernel = gj.compile(sp.Matrix([x * y + order, f(t)]), {"x": U}, [f(t)], device=on.device)
    assert isinstance(kernel, gj.Kernel)
    assert sorted(kernel.inputs) == ["f(t)", "order", "y"]
    found = kernel(y=2, inputs={order: 1, f(t): 7}, axes={x: [1.0, 2.0]})
    assert_alike(on, found, np.array([[[3, 5]], [[7, 7]]]))
    with pytest.raises(gj.Error, match="no input or option named w"):
        kernel(w=2)
    with pytest.raises(gj.Error, match="symbol order"):
        kernel(y=2, order="C", inputs={f(t): 7})


@pytest.mark.once
def test_dask_takes_an_expression():
    pytest.importorskip("dask.array")
    lazy = gj.dask.eval(sp.Matrix([[x * y, 1]]), {x: U}, {"y": 2}, chunks={"x": 2})
    assert lazy.chunks[-1] == (2, 1)
    np.testing.assert_array_equal(lazy.compute(), [[2 * U, [1, 1, 1]]])


UNTRANSLATED = [
    (sp.zeta(x), "zeta"),
    (sp.DiracDelta(x), "DiracDelta"),
    (sp.hyper([1], [2], x), "hyper"),
    (sp.Integral(sp.exp(-(t**3)), (t, 0, x)), "Integral"),
    (sp.elliptic_e(x, y), "elliptic_e"),
    (sp.expint(2, x), "expint"),
    (sp.LambertW(x, 1), "LambertW"),
    (f(x), "f"),
    (f(1) * x, "f"),
    (sp.Function("sin")(x), "sin"),
    (type("cos", (sp.cos,), {})(x), "cos"),
    (implemented_function("g", abs)(x), "g"),
    (f(x).diff(x), "Derivative"),
    (sp.Sum(x**k, (k, 0, sp.oo)), "Sum"),
    (sp.Product(x + t, (t, 0, 2.5)), "Product"),
    (M.inv(), "Inverse"),
    (M**-2 * M.T, "MatPow"),
    (sp.det(M), "Determinant"),
    (sp.MatrixSymbol("S", n, n), "MatrixSymbol"),
    (sp.O(x**2) + x, "Order"),
    (x ** (2**53 + 1), "Pow"),
    (10**400 * x, "1.00e+400"),
    (x**200 / sp.factorial(200), "1.27e-375"),
    (sp.Derivative(f(sp.sin(x)), x), "Derivative"),
    (sp.Symbol("u"), "u"),
]


@pytest.mark.once
@pytest.mark.parametrize(("expr", "subject"), UNTRANSLATED, ids=[name for _, name in UNTRANSLATED])
def test_what_has_no_translation_is_refused_by_name(expr, subject):
    with pytest.raises(gj.Error) as refused:
        gj.lambdify([x, y, M, n], expr)
    assert refused.value.subject == subject
    assert subject in str(refused.value)


REFUSED = {
    "set, which has no order": lambda: gj.lambdify({x, y}, x),
    "x is given twice": lambda: gj.lambdify([x, [x]], x),
    "not a Add": lambda: gj.lambdify([x + y], x + y),
    "sympify": lambda: gj.lambdify(x, "x + 1"),
    "translate Dict": lambda: gj.lambdify(x, {x: 1}),
    "module mpmath": lambda: gj.lambdify(x, x, "mpmath"),
    "Python's own sin": lambda: gj.lambdify(x, sp.sin(x), [{"sin": np.cos}, "numpy"]),
    "no printer": lambda: gj.lambdify(x, x, printer=str),
    "no option named out": lambda: gj.lambdify(x, x, out=U),
    "several symbols have the name x": lambda: gj.eval(x + sp.Dummy("x"), {"x": U}),
    "several symbols have the name y": lambda: gj.lambdify(y, y + sp.Symbol("y", real=True)),
    "x is given both": lambda: gj.eval(x, {"x": U}, {x: 1}),
    "the symbol x, which is not": lambda: gj.lambdify(x, sp.Dummy("x")),
    "f, an undefined": lambda: gj.lambdify(f(k), sp.Sum(f(k), (k, 0, 2))),
    r"Derivative\(f\(t\), \(t, 2\)\) is none": lambda: gj.lambdify(f(t).diff(t), f(t).diff(t, 2)),
    "list of 2, but has 3": lambda: gj.lambdify([[x, y]], x)(U),
    "list of 2, not a float": lambda: gj.lambdify([[x, y]], x)(1.0),
    r"M is a matrix of 2 by 2, but has the shape \(2, 3\)": lambda: gj.lambdify(M, M[0, 0])(WIDE),
    "N is a matrix of 2 by 3": lambda: gj.eval(N[0, 0], inputs={N: SQUARE}),
    r"A\[3\] is not in its argument": lambda: gj.lambdify(A, A[3])(U),
    "dimension 0 of A has extent 3": lambda: gj.lambdify(A, sp.Sum(A[k + 1], (k, 0, 2)))(U),
    "of B has extent 3": lambda: gj.lambdify([B, n], sp.Sum(B[k - 1], (k, 0, n)))(U, 2),
    "whole": lambda: gj.lambdify(n, sp.Sum(k, (k, 0, n)))(2.5),
    "the input y is a masked array": lambda: gj.lambdify(y, y)(np.ma.array(U)),
    "j0 takes real arguments": lambda: gj.lambdify(x, sp.besselj(0, x))(1j),
    "lgamma takes real arguments": lambda: gj.lambdify(x, sp.loggamma(x))(1j),
    r"\bx\b.*\by\b|\by\b.*\bx\b": lambda: gj.lambdify([x, y], x + y)(U, U[:2]),
    "matrix takes no out": lambda: gj.eval(sp.Matrix([x]), {x: U}, out=np.ones((1, 3))),
}


@pytest.mark.once
@pytest.mark.parametrize("message", REFUSED)
def test_bad_arguments_are_refused_with_their_cause(message):
    with pytest.raises(gj.Error, match=message):
        REFUSED[message]()
