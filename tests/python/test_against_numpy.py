"""Random shapes, strides and types give NumPy's bits."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from numpy.testing import assert_allclose, assert_array_equal

import gridjit as gj

INTEGERS = ["bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32"]
REALS = ["float32", "float64"]
SHAPES = hnp.array_shapes(min_dims=0, max_dims=4, min_side=0, max_side=7)


@st.composite
def views(draw, shape, dtypes):
    """Random values, in memory that is permuted, reversed, strided and perhaps misaligned."""
    dtype = np.dtype(draw(st.sampled_from(dtypes)))
    steps = [draw(st.sampled_from([1, 1, -1, 2, -3])) for _ in shape]
    order = draw(st.permutations(range(len(shape))))
    record = np.dtype([("pad", "u1", draw(st.sampled_from([0, 0, 0, 1]))), ("value", dtype)])
    whole = np.zeros([shape[d] * abs(steps[d]) for d in order], record)["value"]
    view = whole.transpose(np.argsort(order))[(*(np.s_[::step] for step in steps), ...)]
    random = np.random.default_rng(draw(st.integers(0, 2**16)))
    values = random.uniform(-100 * (dtype.kind in "ifc"), 100, shape)
    view[...] = values + 1j * random.uniform(-9, 9, shape) if dtype.kind == "c" else values // 0.8
    if dtype.kind in "bf":
        view[...] = values > 50 if dtype.kind == "b" else values
    return view


@st.composite
def operands(draw, dtypes):
    shapes = draw(
        hnp.mutually_broadcastable_shapes(num_shapes=2, max_dims=4, min_side=0, max_side=7)
    )
    return [draw(views(shape, dtypes)) for shape in shapes.input_shapes]


@given(operands(INTEGERS + REALS))
def test_arithmetic_broadcasts(on, arrays):
    has_floats = any(array.dtype.kind == "f" for array in arrays)
    working = np.result_type(*arrays) if has_floats else np.float64
    a, b = (array.astype(working) for array in arrays)
    actual = on.eval("a < b ? a*b - a : (a + b)/3", inputs=dict(zip("ab", arrays, strict=True)))
    expected = np.where(a < b, a * b - a, (a + b) / np.array(3, working))
    assert_array_equal(actual, expected, strict=True)


@given(operands(INTEGERS))
def test_integers_divide_as_in_python(on, arrays):
    a, b = (array.astype(np.int64) for array in arrays)
    inputs = dict(zip("ab", arrays, strict=True))
    actual = on.eval("b != 0 ? a//b + a%b : 0", inputs=inputs, dtype="int64")
    with np.errstate(divide="ignore"):
        assert_array_equal(actual, a // b + a % b, strict=True)


@given(st.data(), SHAPES)
def test_any_view_is_copied_into_any_view(on, data, shape):
    source = data.draw(views(shape, [*INTEGERS, *REALS, "uint64", "complex64", "complex128"]))
    out = on.put(data.draw(views(shape, [source.dtype])))
    gj.eval("u", inputs={"u": on.put(source)}, out=out)
    dense = gj.eval("u", inputs={"u": out}, dtype=source.dtype)
    assert_array_equal(on.get(dense if on.device == "cuda" else out), source, strict=True)


@given(st.data(), SHAPES)
def test_reductions(on, data, shape):
    u = data.draw(views(shape, ["int16", "float64", "complex128"]))
    assert_allclose(on.eval("sum(u)", inputs={"u": u}), u.sum(), rtol=0, atol=1e-9)
    if u.size > 0 and u.dtype.kind != "c":
        assert on.eval("[max(u), argmin(u)]", inputs={"u": u}).tolist() == [u.max(), u.argmin()]


@given(st.data(), st.lists(st.integers(0, 40), min_size=1, max_size=3), st.sampled_from("CF"))
def test_regions_of_grids(on, data, shape, order):
    ends = st.floats(-1e6, 1e6)
    spans = [(data.draw(ends), data.draw(ends), n) for n in shape]
    bound = st.none() | st.integers(-45, 45)
    region = tuple(slice(data.draw(bound), data.draw(bound)) for _ in shape)
    axes = {f"x{d}": gj.linspace(*span) for d, span in enumerate(spans)}
    expected = np.stack(np.meshgrid(*(np.linspace(*span) for span in spans), indexing="ij"))
    actual = on.eval("coords", axes, region=region, order=order)
    assert_array_equal(actual, expected[(slice(None), *region)], strict=True)


SPECIAL = st.sampled_from([0.0, 1.0, -2.5, np.inf, -np.inf])


@given(st.data(), st.integers(1, 40))
def test_interp(on, data, count):
    numbers = SPECIAL | st.floats(-9, 9)
    xs = np.sort(data.draw(hnp.arrays(float, count, elements=numbers)))
    ys = data.draw(hnp.arrays(float, count, elements=numbers | st.just(np.nan)))
    x = np.concatenate([xs, np.linspace(-10, 10, 31), [np.nan, np.inf, -np.inf]])
    found = on.eval("interp(x, xs, ys)", inputs={"x": x, "xs": xs, "ys": ys})
    assert_array_equal(found, np.interp(x, xs, ys))
