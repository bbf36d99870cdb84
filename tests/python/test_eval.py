"""Calls, options, kernels, axes and errors."""

import copy
import inspect
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gridjit as gj

X = np.linspace(-3, 3, 37)
Y = np.linspace(0, 1, 21)
AXES = {"x": gj.linspace(-3, 3, 37), "y": Y}
XY = X[:, None] * Y


def test_gaussian(on):
    assert_allclose(on.eval("exp(-x*x-y*y)", AXES), np.exp(-(X[:, None] ** 2) - Y**2), rtol=1e-15)


def test_the_default_device_is_the_cpu_whatever_the_machine_has(monkeypatch):
    monkeypatch.setenv("GRIDJIT_DEVICE", "cuda")
    assert type(gj.eval("x*y", AXES)) is np.ndarray
    assert type(gj.compile("a*x*y", AXES)(a=1)) is np.ndarray


def test_the_default_device_is_that_of_the_arrays_in_use(on):
    u = on.put(X)
    assert_array_equal(on.get(gj.eval("u*w", inputs={"u": u, "w": [2]})), 2 * X)
    assert_array_equal(on.get(gj.compile("2*u")(u=u)), 2 * X)
    assert type(gj.eval("x*y", AXES, {"u": u})) is np.ndarray


def test_out_is_written_in_place_and_returned(on):
    u = on.put(X.copy())
    assert gj.eval("a*u + b", inputs={"u": u, "a": 2, "b": 1}, out=u) is u
    assert_array_equal(on.get(u), 2 * X + 1)


@pytest.mark.parametrize("region", [np.s_[1:-1, 2:-1], "1:-1, 2:-1", np.s_[1:36, 2:20:1, ...]])
def test_region(on, region):
    out = on.put(np.full(XY.shape, 7.0))
    gj.eval("x*y", AXES, out=out, region=region)
    expected = np.full(XY.shape, 7.0)
    expected[1:-1, 2:-1] = XY[1:-1, 2:-1]
    assert_array_equal(on.get(out), expected)
    assert_array_equal(on.eval("x*y", AXES, region=region), XY[1:-1, 2:-1])


def test_layout_options(on):
    result = on.eval("coords", AXES, dtype=np.float32, order="F", components="last")
    assert result.flags.f_contiguous
    assert result.flags.writeable
    assert_array_equal(
        result, np.stack(np.meshgrid(X, Y, indexing="ij"), -1).astype("f"), strict=True
    )
    assert on.eval("x", AXES, precision="single", threads=1).dtype == np.float32


def test_several_results_are_a_dict(on):
    formula, u = "even[i] = u[2*i]; odd[i] = u[2*i+1]", np.arange(8.0)
    results = on.eval(formula, inputs={"u": u})
    assert list(results) == ["even", "odd"]
    assert_array_equal(results["odd"], u[1::2])
    assert_array_equal(on.eval(formula, inputs={"u": u}, results="even"), u[::2])
    even = on.put(np.zeros(4))
    results = gj.eval(formula, inputs={"u": on.put(u)}, out={"even": even})
    assert results["even"] is even
    assert_array_equal(on.get(even), u[::2])
    assert_array_equal(on.get(results["odd"]), u[1::2])


def test_a_kernel_takes_inputs_axes_and_options_without_compiling(on):
    engine = gj.Engine(disk_cache_bytes=0)
    wave = engine.compile("(x - c*t)*y", AXES, device=on.device)
    assert (wave.inputs, wave.results) == (("c", "t"), ("",))
    out = on.put(np.empty(XY.shape))
    assert wave(c=2.0, t=0.1, out=out) is out
    compiled = engine.statistics().compiled
    assert compiled > 0
    assert_array_equal(on.get(out), (X[:, None] - 2 * 0.1) * Y)
    part = wave(c=np.float32(1), t=0, axes={"y": [1.0, 2.0, 4.0]}, region=np.s_[1:])
    assert_array_equal(on.get(part), X[1:, None] * [1, 2, 4])
    assert engine.statistics().compiled == compiled


def test_inputs_may_have_the_names_of_keywords_and_options():
    kernel = gj.compile("lambda*order + self + e", inputs=["e"])
    assert kernel(inputs={"lambda": 2, "order": 3}, self=10, e=1) == 17
    with pytest.raises(gj.Error, match="order is an option"):
        kernel(inputs={"lambda": 2}, order=3, self=1)
    with pytest.raises(gj.Error, match="given twice"):
        kernel(inputs={"lambda": 2, "order": 3, "self": 1}, self=1)
    with pytest.raises(gj.Error, match="did you mean dtype"):
        gj.compile("2*a")(a=1, dytpe="f4")
    assert gj.compile("e*a")(a=1, e=2) == 2


def test_unused_inputs_are_ignored_whatever_they_are():
    assert gj.eval("2*a", inputs={"a": 2, "np": np, "title": "run", "nothing": None}) == 4


AXIS_KINDS = [
    (gj.linspace(0.1, 0.7, 9), np.linspace(0.1, 0.7, 9)),
    (gj.cells(0, 1, 4), [0.125, 0.375, 0.625, 0.875]),
    (gj.periodic(0, 4, 4).window(-1, 6).window(0, 6), [3.0, 0, 1, 2, 3, 0]),
    (gj.geomspace(1, 1000, 4), [1.0, 10, 100, 1000]),
    (gj.range(3).window(1, 3), [1, 2]),
    (gj.axis(np.array([5, 1, 2], ">i2")[::-1]), [2.0, 1, 5]),
    (gj.axis([]), []),
]


@pytest.mark.parametrize(("axis", "expected"), AXIS_KINDS)
def test_axes_are_sequences_and_pickle(on, axis, expected):
    for each in (axis, pickle.loads(pickle.dumps(axis)), copy.deepcopy(axis)):
        assert_array_equal(np.asarray(each), np.array(expected), strict=True)
        assert list(each) == list(expected)
        assert repr(each) == repr(axis)
        assert_array_equal(on.eval("x", {"x": each}), expected)


def test_a_pickled_axis_stays_uniform_and_small():
    axis = gj.cells(0, 1, 10**12).window(5, 8)
    assert len(pickle.dumps(axis)) < 300
    axes = {"x": pickle.loads(pickle.dumps(axis))}
    assert gj.eval("[index(x), spacing(x)]", axes)[:, 0].tolist() == [5, 1e-12]


def test_kernels_pickle(on):
    kernel = gj.compile("e*x*y", AXES, ["e"], dtype="float32", region="1:", device=on.device)
    assert b"gridjit._" not in pickle.dumps(
        [kernel, *AXIS_KINDS, gj.Error("", span=gj.Span(1, 1, 0, 1))]
    )
    again = pickle.loads(pickle.dumps(kernel))
    assert_array_equal(on.get(again(e=2)), on.get(kernel(e=2)), strict=True)
    assert again(e=2).shape == (36, 21)
    with pytest.raises(gj.Error, match="out or a stream"):
        pickle.dumps(gj.compile("x*y", AXES, out=XY.copy()))


@pytest.mark.once
def test_an_error_has_its_kind_and_place_and_pickles():
    with pytest.raises(gj.Error) as caught:
        gj.eval("1 +\n sinn(2)")
    for error in (caught.value, pickle.loads(pickle.dumps(caught.value))):
        assert (error.kind, error.span) == ("name", gj.Span(2, 2, 5, 4))
        assert "did you mean 'sin" in error.cause
        assert "^" in str(error)


@pytest.mark.once
@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: gj.eval(b"x"), "a formula is a string"),
        (lambda: gj.eval("x\ud800"), "Unicode"),
        (lambda: gj.eval("x", [X]), "axes is a dict"),
        (lambda: gj.eval("x", {"x": XY}), "1-D real"),
        (lambda: gj.eval("x", {"x": X * 1j}), "1-D real"),
        (lambda: gj.eval("x", {"x": 2}), "give it as an input"),
        (lambda: gj.eval("x", {1: X}), "a name is a string"),
        (lambda: gj.eval("x", inputs=["x"]), "inputs is a dict"),
        (lambda: gj.eval("1", a=1), "no input or option named a"),
        (lambda: gj.eval("x", AXES, dtyp="f"), "did you mean dtype"),
        (lambda: gj.eval("x", AXES, dtype="float16"), "float16"),
        (lambda: gj.eval("x", AXES, dtype=">f8"), ">f8"),
        (lambda: gj.eval("x", AXES, order="K"), "'C' or 'F'"),
        (lambda: gj.eval("x", AXES, device="gpu"), "gpu"),
        (lambda: gj.eval("x", AXES, threads=1.5), "whole number"),
        (lambda: gj.eval("x", AXES, threads=2**40), "too large"),
        (lambda: gj.eval("x", AXES, region=np.s_[::2]), "without a step"),
        (lambda: gj.eval("x", AXES, region=np.s_[3]), "cannot have 3"),
        (lambda: gj.eval("x", AXES, region=np.s_[..., 1:]), "Ellipsis"),
        (lambda: gj.eval("x", AXES, results=3), "list of names"),
        (lambda: gj.eval("x", AXES, stream=0), "runs on the CPU"),
        (lambda: gj.eval("x", AXES, out=np.empty(3)), "shape"),
        (lambda: gj.linspace(0, 1, 2.0), "whole number"),
        (lambda: gj.linspace(0, "1", 2), "real numbers"),
        (lambda: gj.range(3)[1:], "window"),
        (lambda: gj.Engine(cpu_target="z80"), "unknown CPU target"),
    ],
)
def test_bad_arguments_name_their_cause(call, cause):
    with pytest.raises(gj.Error, match=cause):
        call()


@pytest.mark.once
@pytest.mark.parametrize(
    ("call", "code", "subject"),
    [
        (lambda: gj.eval("2*θ"), "unknown_name", "θ"),
        (lambda: gj.eval("1", oder="F"), "unknown_option", "oder"),
        (lambda: gj.eval("1", order="K"), "bad_option_value", "order"),
        (lambda: gj.eval("1 +"), "other", ""),
    ],
)
def test_an_error_has_a_code_and_a_subject_that_pickle(call, code, subject):
    with pytest.raises(gj.Error) as raised:
        call()
    error = pickle.loads(pickle.dumps(raised.value))
    assert (error.code, error.subject) == (code, subject)


@pytest.mark.once
def test_an_engine_keeps_its_cache_where_it_is_told(tmp_path):
    gj.Engine(tmp_path / "cache").eval("x+y", AXES)
    engine = pickle.loads(pickle.dumps(gj.Engine(tmp_path / "cache")))
    engine.eval("x+y", AXES)
    assert engine.statistics() == gj.Statistics(compiled=0, from_disk=1, resident=1)
    assert "__global__" in engine.show("cuda", "x+y", AXES)


@pytest.mark.once
def test_everything_public_has_a_docstring():
    public = [getattr(gj, name) for name in [*gj.__all__, "eval", "compile", "range"]]
    for kind in (gj.Axis, gj.Definitions, gj.DeviceArray, gj.Engine, gj.Function, gj.Kernel):
        public += [value for name, value in vars(kind).items() if not name.startswith("_")]
    assert [each for each in public if not inspect.getdoc(each)] == []


def test_a_seed_chooses_the_numbers(on):
    axes = {"x": gj.range(5)}
    kernel = gj.compile("rand()", axes, device=on.device)
    assert_array_equal(on.get(kernel(seed=2**64 - 1)), gj.eval("rand()", axes, seed=2**64 - 1))
    assert not np.any(on.get(kernel(seed=np.int8(1))) == on.get(kernel()))
    assert not np.any(on.get(kernel()) == on.get(kernel()))
    for wrong in (-1, 2**64, 0.5, "1"):
        with pytest.raises(gj.Error, match="seed is a whole number"):
            kernel(seed=wrong)


def test_a_kernel_refuses_an_unknown_keyword(on):
    kernel = gj.compile("speed*x", {"x": gj.range(2)}, device=on.device)
    for name, value, meant in [
        ("regoin", np.s_[:1], "region"),
        ("outt", np.zeros(2), "out"),
        ("sped", 1, "speed"),
    ]:
        with pytest.raises(gj.Error, match=f"named {name}; did you mean {meant}"):
            kernel(speed=2.0, **{name: value})
    assert_array_equal(on.get(kernel(inputs={"speed": 2.0, "extra": 1})), [0, 2])


@pytest.mark.parametrize("code", "?bhilqBHILQfdFD")
def test_each_of_numpys_types_comes_in_and_goes_out(on, code):
    given = np.arange(24).astype(code).reshape(4, 6)[::-1, ::2]
    result = on.eval("u", inputs={"u": given}, dtype=code)
    assert result.dtype == given.dtype
    assert result.flags.writeable
    assert_array_equal(result, given)


@pytest.mark.once
def test_warm_calls_give_results_of_their_own():
    arrays = [np.arange(1000.0) + n for n in range(8)]
    kernel = gj.compile("s*a + 1")
    results = [gj.eval("s*a + 1", inputs={"a": a, "s": s}) for s, a in enumerate(arrays)]
    results += [kernel(a=a, s=s)[::-1][::-1] for s, a in enumerate(arrays)]
    assert_array_equal(results, 2 * [s * a + 1 for s, a in enumerate(arrays)])


@pytest.mark.once
def test_a_warm_call_sees_what_has_changed_in_its_arrays():
    engine, a, out = gj.Engine(), np.arange(6.0), np.empty(6)
    for _ in range(4):
        assert engine.eval("2*a", inputs={"a": a}, out=out) is out
    assert_array_equal(engine.eval("2*a", inputs={"a": a.astype(">f8")}, out=out), 2 * a)
    with pytest.raises(gj.Error, match="masked"):
        engine.eval("2*a", inputs={"a": np.ma.array(a)}, out=out)
    engine.clear_cache()
    assert_array_equal(engine.eval("2*a", inputs={"a": a + 1}, out=out), 2 * a + 2)
    out.flags.writeable = False
    with pytest.raises(gj.Error, match="read-only"):
        engine.eval("2*a", inputs={"a": a}, out=out)


@pytest.mark.once
def test_options_are_read_anew_if_they_may_have_changed():
    wanted = ["p"]
    assert gj.eval("p = 1; q = 2", results=wanted) == 1
    wanted[0] = "q"
    assert gj.eval("p = 1; q = 2", results=wanted) == 2
    for dtype in 2 * [np.float32, "int8", np.dtype("complex64")]:
        assert gj.eval("1", dtype=dtype).dtype == dtype
    assert gj.eval("1", threads=1) == 1
    with pytest.raises(gj.Error, match="whole number"):
        gj.eval("1", threads=1.0)
