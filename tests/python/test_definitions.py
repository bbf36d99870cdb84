"""A program's own constants and functions, check, and progress."""

import ctypes
import ctypes.util
import gc
import math
import pickle
import threading
import weakref

import numba
import numpy as np
import pytest
import sympy
import xarray as xr
from numpy.testing import assert_array_equal
from scipy import integrate

import gridjit as gj

once = pytest.mark.once
X = np.arange(1.0, 6)
ENDLESS = "sum(sin(x*y))", {"x": range(10**8), "y": range(10**7)}


def engine_with(*native, **options):
    return gj.default_engine().with_definitions(gj.Definitions().add_native(*native, **options))


def from_libm(name, restype=ctypes.c_double, argtypes=(ctypes.c_double,)):
    function = ctypes.CDLL(ctypes.util.find_library("m"))[name]
    function.restype = restype
    if argtypes is not None:
        function.argtypes = argtypes
    return function


def test_constants_and_formulas(on):
    host = gj.Definitions().add_constant("T0", 288.0).add_constant("big", 2**53 + 1)
    host.add_constant("z", 2j).add_functions("warm(T) = T - T0")
    engine = gj.default_engine().with_definitions(host)
    host.add_constant("T0", 0.0)
    for each in (engine, pickle.loads(pickle.dumps(engine))):
        assert_array_equal(on.get(each.eval("warm(u) + z", u=on.put(X))), X - 288 + 2j)
        assert on.get(each.eval("big % 2 + T0", T0=5, device=on.device)) == 6
    kernel, f = pickle.loads(pickle.dumps((engine.compile("T0*u"), engine.function("T0*u", "u"))))
    assert_array_equal(on.get(kernel(u=on.put(X))), on.get(f(on.put(X))))
    assert f(2.0) == 576
    assert gj.check("T0").code == "unknown_name"


def test_a_native_function_has_a_form_for_each_device(on):
    source = "__device__ double gap(double a, double b) { return a - 2*b; }"
    engine = engine_with("gap", lambda a, b: a - 2 * b, source)
    assert_array_equal(on.get(engine.eval("gap(u, 1)", u=on.put(X))), X - 2)
    assert_array_equal(on.get(engine.function("gap(1, u)", "u")(on.put(X))), 1 - 2 * X)
    elsewhere = (
        {"cuda_source": source, "arity": 2} if on.device == "cpu" else {"callback": math.pow}
    )
    with pytest.raises(gj.Error, match="gap"):
        engine_with("gap", **elsewhere).eval("gap(u, 1)", u=on.put(X))


@once
def test_machine_code_is_called_and_kept_alive():
    cfunc = numba.cfunc("float64(float64, float64, float64)")(lambda a, b, c: a / b - c)
    host = gj.Definitions().add_native("f", cfunc)
    host.add_native("d", from_libm("fdim", argtypes=2 * [ctypes.c_double]))
    engine = gj.Engine().with_definitions(host)
    kernel, f = engine.compile("f(u, 2, d(u, 3))"), engine.function("f(6, x, 1)", "x")
    with pytest.raises(gj.Error, match="f is machine code"):
        pickle.dumps(kernel)
    del cfunc, host, engine
    gc.collect()
    assert_array_equal(kernel(u=X), X / 2 - np.maximum(X - 3, 0))
    assert f(2.0) == 2
    # Numba itself would print this exception, and return 0.
    for zero in (0.0, X - 2):
        with pytest.raises(ZeroDivisionError):
            f(zero)


@once
def test_what_a_python_callback_raises_comes_out():
    engine = engine_with("root", math.sqrt)
    f = engine.function("root(x)", "x")
    assert f(4.0) == 2
    for call in (lambda: f(-1.0), lambda: engine.eval("root(20000 - x)", {"x": range(40000)})):
        with pytest.raises(ValueError, match=r"domain|nonnegative"):
            call()
    with pytest.raises(SystemError) as raised:
        integrate.quad(f.lowlevel, -1, 1)
    assert isinstance(raised.value.__cause__, ValueError)
    with pytest.raises(TypeError, match="NoneType"):
        engine_with("f", lambda x: None).eval("f(u)", u=X)
    for value in (1j, np.complex128(1j), np.complex64(1j), np.array(1j)):
        with pytest.raises(TypeError, match="complex"):
            engine_with("f", lambda x, value=value: value).eval("f(u)", u=X)
    assert engine_with("f", lambda x: np.array(x, np.float32)).eval("f(a)", a=2) == 2
    rows = engine_with("f", lambda x: gj.eval("1 +\n1 + z")).function("f(y[0])", "y")
    with pytest.raises(gj.Error, match="line 2, column 5: unknown name 'z'"):
        rows(np.ones((2, 2)))


@once
def test_quad_calls_no_callback_after_one_has_raised():
    points = []

    def first_only(x):
        points.append(x)
        return [1.0][len(points) - 1]

    with pytest.raises(SystemError) as raised:
        integrate.quad(engine_with("f", first_only).function("f(x)", "x").lowlevel, 0, 1)
    assert (type(raised.value.__cause__), len(points)) == (IndexError, 2)


@once
def test_check_takes_sympy_expressions():
    x, a = sympy.symbols("x a")
    assert gj.check(a * x, {"x": X}, a=2) is None
    assert gj.check(sympy.Matrix([[x, 1], [a, 2]]), {"x": X}, a=2) is None
    assert "shape" in gj.check(a * x, {"x": X}, a=2, out=np.zeros(2)).cause
    assert isinstance(gj.check(a * x, {"x": X}), gj.Error)


@once
def test_threads_share_a_python_callback_that_calls_gridjit():
    inner = gj.function("2*x", "x")
    engine = engine_with("twice", inner)
    results = []

    def run():
        results.append(engine.eval("sum(twice(x))", {"x": range(20000)}, threads=2).item())

    threads = [threading.Thread(target=run, daemon=True) for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(120)
    assert results == 3 * [20000 * 19999]


@once
def test_a_callback_goes_with_its_engine():
    def half(x):
        return x / 2

    alive = weakref.ref(half)
    engine = gj.Engine().with_definitions(gj.Definitions().add_native("half", half))
    del half
    assert engine.eval("half(a)", a=3.0) == engine.function("half(a)", "a")(3.0) == 1.5
    del engine
    gc.collect()
    assert alive() is None


@once
@pytest.mark.parametrize(
    ("add", "cause"),
    [
        (lambda d: d.add_native("f", from_libm("sinf", ctypes.c_float)), "c_float"),
        (lambda d: d.add_native("f", from_libm("sin", None)), "void"),
        (lambda d: d.add_native("f", from_libm("sin", argtypes=None)), "no signature"),
        (lambda d: d.add_native("f", from_libm("sin"), arity=2), "takes 1 arguments, not 2"),
        (lambda d: d.add_native("f", numba.cfunc("float64(int64)")(lambda n: n)), "c_long"),
        (lambda d: d.add_native("f", ctypes.CFUNCTYPE(*2 * [ctypes.c_double])(abs)), "hide"),
        (lambda d: d.add_native("f", ctypes.CFUNCTYPE(ctypes.c_double)()), "no library"),
        (lambda d: d.add_native("f", lambda *x: 0), "give its arity"),
        (lambda d: d.add_native("f", max, arity=13), "limit"),
        (lambda d: d.add_native("f", arity=1), "neither"),
        (lambda d: d.add_native("f", 3), "cannot be called"),
        (lambda d: d.add_constant("c", X), "as an input"),
        (lambda d: d.add_constant("a b", 1), "a b"),
        (lambda d: d.add_constant("seed", 1), "is an option"),
        (lambda d: d.add_functions("f(x) = x*k"), "unknown name 'k'"),
    ],
)
def test_bad_definitions_name_their_cause(add, cause):
    with pytest.raises(gj.Error, match=cause):
        add(gj.Definitions())


def test_dask_and_xarray_take_an_engine(on):
    da = pytest.importorskip("dask.array")
    lazy = []
    for k in (2, 3):
        source = f"__device__ double f(double x) {{ return {k}*x; }}"
        engine = engine_with("f", lambda x, k=k: k * x, source)
        lazy.append(gj.dask.eval("f(u)", u=da.from_array(X, 2), engine=engine, device=on.device))
    assert_array_equal(da.stack(lazy).compute(), [2 * X, 3 * X])
    labelled = gj.xarray.eval("f(x)", {"x": X}, engine=engine, device=on.device)
    xr.testing.assert_equal(labelled, xr.DataArray(3 * X, {"x": X}))


def test_check_returns_what_eval_would_raise(on):
    engine, u = gj.Engine(), on.put(X)
    assert engine.check("a*u + w", u=u, a=2, w=[1, 2, 3, 4, 5], out=on.put(X + 0)) is None
    for formula, keywords in [
        ("sine(u)", {}),
        ("u + v", {"v": on.put(X[:2])}),
        ("u", {"out": on.put(X[:2] + 0)}),
        ("u", {"dtyp": "f"}),
        ("u + v", {"v": "text"}),
    ]:
        error = engine.check(formula, u=u, **keywords)
        with pytest.raises(gj.Error) as raised:
            engine.eval(formula, u=u, **keywords)
        assert (str(error), vars(error)) == (str(raised.value), vars(raised.value))
    assert engine.statistics().resident == 0


def test_progress_ends_at_one(on):
    shares = []
    kernel = gj.compile("2*u", progress=shares.append)
    gj.eval("2*u", u=on.put(X), progress=shares.append)
    kernel(u=on.put(X))
    assert shares.count(1) == 2
    assert shares[-1] == 1
    with pytest.raises(gj.Error, match="progress is a function"):
        gj.eval("1", progress=True)
    with pytest.raises(gj.Error, match="Dask's progress bar"):
        gj.dask.eval("x", {"x": X}, progress=print)


@pytest.mark.parametrize("kind", [LookupError, KeyboardInterrupt])
def test_what_progress_raises_stops_the_call(on, kind):
    shares = []

    def watch(share):
        shares.append(share)
        if len(shares) == 2:
            raise kind

    with pytest.raises(kind):
        gj.eval(*ENDLESS, progress=watch, device=on.device)
    assert 0 <= shares[0] <= shares[1] < 1
    assert len(shares) == 2
