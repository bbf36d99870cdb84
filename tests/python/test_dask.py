"""Chunks give what a single call gives."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import gridjit as gj

da = pytest.importorskip("dask.array")

AXES = {"x": gj.linspace(-3, 3, 41), "y": gj.geomspace(0.1, 2, 23), "z": gj.periodic(0, 6, 5)}
RANDOM = np.random.default_rng(1)
ARRAYS = {
    "u": RANDOM.normal(size=(41, 23, 5)),
    "w": RANDOM.normal(size=(23, 1)),
    "c": RANDOM.normal(size=30),
    "id": RANDOM.integers(0, 30, (41, 23, 5)),
    "c0": np.linspace(-1, 1, 7),
    "T": RANDOM.normal(size=(7, 23)),
}
LAZY = ARRAYS | {
    "u": da.from_array(ARRAYS["u"], (10, 23, 2)),
    "w": da.from_array(ARRAYS["w"], 6),
    "id": da.from_array(ARRAYS["id"], 20),
}


@pytest.mark.parametrize(
    "formula",
    [
        "exp(-sum(coords^2))*sin(a*x*y) + index(y)",
        "coords",
        "u*w + 1i*x",
        "c[id] + u",
        "r = rand(); u*r/max(r) + diff(interp(x*y, y, y)^2, a)",
        "v = u; n = 0; repeat 9 while v < x { v = v + rand(); n = n + 1 }; n",
        "f(n, s) = { repeat n { s = s/2 + x }; s }; f(id, u)",
        "interp([u, x], [c0, y], T)",
        "sum(u*z for z)",
        "u/max(abs(u))",
        "[min(u*x), argmax(u), all(u < 9)]",
        "argmin(floor(u) for x, y)",
        "sum(id for x) % 7",
        "max(max(u for x) - min(w*u for x) for y)",
    ],
)
@pytest.mark.parametrize("chunks", [None, (16, 9, 3)])
def test_the_same_bits(on, formula, chunks):
    lazy = gj.dask.eval(formula, AXES, LAZY | {"a": 3}, chunks=chunks, device=on.device, seed=0)
    expected = on.eval(formula, AXES, ARRAYS | {"a": 3}, seed=0)
    assert isinstance(lazy, da.Array)
    assert (lazy.shape, lazy.dtype) == (expected.shape, expected.dtype)
    assert_array_equal(lazy.compute(), expected, strict=True)


def test_a_graph_without_a_seed_keeps_one_draw(on):
    def graph():
        return gj.dask.eval("r = rand(); r/sum(r)", {"i": range(90)}, chunks=30, device=on.device)

    lazy = graph()
    shares = lazy.compute()
    assert shares.sum() == pytest.approx(1, 1e-12)
    assert_array_equal(lazy.compute(), shares)
    assert not np.any(graph().compute() == shares)


@pytest.mark.parametrize(
    "formula",
    [
        "integrate(exp(-x^2)*y*(2 + cos(z)))",
        "sqrt(mean((u - mean(u))^2))",
        "f = exp(-x^2*y); f/integrate(f for x)",
        "nanmean(u > 0 ? u : nan for x, y)",
        "prod(1 + 0.001i*u)",
        "sum(c[n]*cos(n*x) for n)*u",
        "sum(sum(u*c[n]^2 for x) for n)",
    ],
)
def test_sums_agree_to_rounding(on, formula):
    lazy = gj.dask.eval(formula, AXES, LAZY, chunks={"x": 2, 1: 12}, device=on.device)
    assert_allclose(lazy.compute(), on.eval(formula, AXES, ARRAYS), rtol=1e-12, atol=1e-13)


def test_a_factored_integral(on):
    axes = dict.fromkeys("xyzu", gj.cells(-6, 6, 1000))
    lazy = gj.dask.eval(
        "integrate(exp(-sum(coords^2)))", axes, chunks=300, math="fast", device=on.device
    )
    assert_allclose(lazy.compute(), np.pi**2, rtol=1e-13)


@pytest.mark.once
@given(
    st.tuples(*[st.integers(4, 50)] * 3),
    st.tuples(
        *[st.builds(slice, st.integers(-45, 45) | st.none(), st.none() | st.integers(-9, 45))] * 3
    ),
    st.sampled_from(["[u*w, index(x) + z]", "u - max(u for x)", "v[i,j,k] = u[i,j,k]*w[j,0] + i"]),
)
def test_any_chunks_of_any_region_of_a_window(chunks, region, formula):
    axes = AXES | {"x": gj.periodic(0, 1, 50).window(-4, 37)} if "v[" not in formula else None
    inputs = LAZY | {"w": LAZY["w"].rechunk({1: -1})}
    options = {"region": region, "components": "last", "dtype": "float32"}
    lazy = gj.dask.eval(formula, axes, inputs, chunks=chunks, **options)
    assert_array_equal(lazy.compute(), gj.eval(formula, axes, ARRAYS, **options), strict=True)


@pytest.mark.once
def test_a_huge_grid_is_lazy():
    axes = dict.fromkeys("xyz", gj.linspace(-3, 3, 10**4))
    lazy = gj.dask.eval("exp(-sum(coords^2))", axes, chunks=200)
    part = np.s_[5000:5002, 4999:5001, 7:9]
    assert lazy.nbytes == 8 * 10**12
    assert_array_equal(lazy[part], gj.eval("exp(-sum(coords^2))", axes, region=part))


@pytest.mark.once
def test_chunks_and_names():
    assert gj.dask.eval("u", AXES, LAZY).chunks == LAZY["u"].chunks
    assert gj.dask.eval("coords", AXES, chunks=32).chunks == ((3,), (32, 9), (23,), (5,))
    names = {gj.dask.eval("a*x", AXES, {"a": a}, chunks=n).name for a in (1, 2, 1) for n in (8, 9)}
    assert len(names) == 4


@pytest.mark.once
def test_arrays_alone_several_results_and_scalars():
    u = da.from_array(ARRAYS["u"].astype(">f4"), 7)
    results = gj.dask.eval(
        "m = max(u); d = u - s", inputs={"u": u, "s": u.min()}, results=["m", "d"]
    )
    single = ARRAYS["u"].astype("f4")
    assert results["m"].compute() == single.max()
    assert_array_equal(results["d"].compute(), single - single.min(), strict=True)
    assert gj.dask.eval("1 + 2").compute() == 3


@pytest.mark.once
def test_a_stencil_runs_along_dimensions_in_one_chunk_or_many():
    formula = "v[i,j,k] = u[i+1,j+1,k] - u[i+1,j-1,k]"
    assert_array_equal(gj.dask.eval(formula, inputs=LAZY), gj.eval(formula, inputs=ARRAYS))


@pytest.mark.once
def test_a_subscript_out_of_bounds_in_one_chunk_is_an_error():
    with pytest.raises(gj.Error, match="reaches 30"):
        gj.dask.eval("c[id + 1]", inputs=LAZY).compute()


@pytest.mark.once
@pytest.mark.parametrize(
    ("formula", "options", "reason"),
    [
        ("a[i] = c[i]; b[i] = a[i+1]", {}, "reads a, which another statement assigns"),
        ("u", {"out": np.empty((41, 23, 5))}, "takes no out"),
        ("u", {"stream": 1}, "takes no stream"),
        ("m", {}, "mask"),
        ("unknown", {}, "unknown chunk sizes"),
        ("x", {"axes": AXES, "chunks": (2, 2)}, "2 entries"),
        ("x", {"axes": AXES, "chunks": {"t": 2}}, "'t'"),
        ("x", {"axes": AXES, "chunks": ((1, 2), 3, 3)}, "do not suit"),
        ("sinn(u)", {}, "unknown function"),
    ],
)
def test_refused_at_once(formula, options, reason):
    u = LAZY["u"]
    inputs = LAZY | {"m": da.ma.masked_less(u, 0), "unknown": u[u > 0]}
    with pytest.raises(gj.Error, match=reason):
        gj.dask.eval(formula, inputs=inputs, **options)


@pytest.mark.hardware
def test_cupy_chunks_stay_on_the_gpu():
    import cupy

    lazy = gj.dask.eval("u - max(u)", inputs={"u": LAZY["u"].map_blocks(cupy.asarray)})
    assert_array_equal(lazy.compute().get(), ARRAYS["u"] - ARRAYS["u"].max())
