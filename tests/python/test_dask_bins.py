"""Bins, scatters, running reductions and loops over arrays, on Dask and through xarray."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gridjit as gj

da = pytest.importorskip("dask.array")
xr = pytest.importorskip("xarray")

RANDOM = np.random.default_rng(2)
A, B = RANDOM.normal(size=(2, 600))
W = RANDOM.random(600)
K = RANDOM.integers(0, 70, 600)
M = RANDOM.random((90, 80))
RHO = RANDOM.random(70)
ARRAYS = {"a": A, "b": B, "w": W, "k": K, "m": M, "v": RANDOM.random((600, 3))}
WHOLE = {"rho": RHO, "J": np.ones((70, 3)), "n": np.ones(70, int)}
X = {"x": gj.cells(-2, 2, 9)}
PLANE = {"x": gj.linspace(-1, 1, 90), "y": gj.linspace(-1, 1, 80)}


def compare(on, formula, axes=None, cut=(250, 30), **options):
    """The chunks are too long to be joined, so a block that needed all of one would be refused."""
    lazy = {x: da.from_array(a, cut[1] if x == "m" else cut[0]) for x, a in ARRAYS.items()}
    chunks = options.pop("chunks", None)
    used = {x: a for x, a in WHOLE.items() if f"{x}[" in formula}
    found = gj.dask.eval(formula, axes, lazy | used, chunks=chunks, device=on.device, **options)
    expected = on.eval(formula, axes, ARRAYS | used, **options)
    if not isinstance(found, dict):
        found, expected = {"": found}, {"": expected}
    assert found.keys() == expected.keys()
    for name, array in found.items():
        assert_allclose(array.compute(), expected[name], 1e-12, 1e-12, strict=True)


@pytest.mark.parametrize(
    "reduction",
    ["sum", "prod", "mean", "min", "max", "argmin", "argmax", "var", "std", "logsumexp"],
)
@pytest.mark.once
def test_every_reduction_crosses_chunks(on, reduction):
    compare(on, f"{reduction}(2*w[p] for p if a[p] in x)", X)
    compare(on, f"{reduction}(2*w[p] for p if a[p] > 1)")
    compare(on, f"{reduction}(2*m)")


@pytest.mark.parametrize("order", "CF")
def test_a_histogram_is_numpys(on, order):
    lazy = {x: da.from_array(ARRAYS[x], 250) for x in "abw"}
    found = gj.dask.eval(
        "sum(w[p] for p if a[p] in x and b[p] in y)",
        X | {"y": gj.cells(-1, 1, 4)},
        lazy,
        chunks={"x": 4},
        order=order,
        device=on.device,
    )
    assert_allclose(found, np.histogram2d(A, B, (9, 4), ((-2, 2), (-1, 1)), weights=W)[0])
    assert_array_equal(found.compute(scheduler="sync"), found.compute())


@pytest.mark.parametrize(
    ("formula", "axes", "options"),
    [
        ("sum(1 for p if a[p] in x)", X, {"region": np.s_[2:7,], "chunks": {"x": 2}}),
        ("sum(1i*w[p]*x for p if a[p] in x)", {"x": [-1, 0, 0.5, 2]}, {}),
        ("[any(w[p] > 0.95 for p if a[p] in x), all(w[p] > 0.05 for p if a[p] in x)]", X, {}),
        ("h = sum(1 for p if a[p] in x); h/sum(h for x)", X, {}),
        ("sum(w[p] for p if a[p] in x)", {"x": gj.periodic(0, 1, 8).window(-2, 9)}, {}),
        ("h[i,x] = sum(m[i,j] for j if m[i,j] in x)", X, {}),
        ("mean(m[x,y] for x, y if hypot(x, y) in r)", PLANE | {"r": gj.cells(0, 1, 6)}, {}),
        ("mean(x*x for x, y if hypot(x, y) in r)", PLANE | {"r": [0, 0.3, 1]}, {"chunks": 50}),
        ("rho[k[p]] += w[p]", None, {"chunks": {"p": 100}}),
        ("rho[k] -= w", None, {}),
        ("rho[k[p]] += w[p]; rho[wrap(k[p] + 1)] += a[p]; n[k[p]] += 1", None, {}),
        ("n[k[p]] += 1; n[clamp(k[p] + 1)] += 2", None, {}),
        ("rho[wrap(k[p] + s)] += s ? w[p] : 1 - w[p]", {"s": range(2)}, {}),
        ("J[k[p],:] += v[p,:]", None, {}),
        ("J[k[p],c] += v[p,c]", None, {"order": "F"}),
    ],
)
def test_bins_and_scatters_cross_chunks(on, formula, axes, options):
    compare(on, formula, axes, **options)


@pytest.mark.once
@pytest.mark.parametrize("index", "cp")
def test_a_scatter_after_an_assignment(index):
    inputs = {"rho": RHO, "k": da.from_array(K, 250), "w": W}
    found = gj.dask.eval(f"r[{index}] = 2*rho[{index}]; r[k[p]] += w[p]", inputs=inputs)
    assert_allclose(found, 2 * RHO + np.bincount(K, W, 70))


@pytest.mark.parametrize("statements", ["", "rho[wrap(k[p])] += 2; "])
def test_a_scatter_checks_each_chunk(on, statements):
    k = da.from_array(np.r_[K, 70], 250)
    formula = statements + "rho[k[p]] += 1"
    lazy = gj.dask.eval(formula, inputs={"rho": RHO, "k": k}, device=on.device)
    with pytest.raises(gj.Error, match="70") as caught:
        lazy.compute()
    assert caught.value.kind == "bounds"


@pytest.mark.once
def test_a_scatter_into_a_dask_array():
    inputs = {"rho": da.from_array(RHO, 30), "k": da.from_array(K, 250)}
    found = gj.dask.eval("rho[k[p]] += 1", inputs=inputs)
    assert found.chunks == inputs["rho"].chunks
    assert_allclose(found, RHO + np.bincount(K, minlength=70))


@pytest.mark.parametrize(
    ("formula", "cut", "options"),
    [
        ("c[i,j] = cumsum(m[i,j] for j)", (40, -1), {"chunks": {"j": 50}}),
        ("c[j,i] = cummax(m[i,j] for i) - m[i,j]", (-1, 30), {"order": "F"}),
        ("c[i,j] = cumsum(cumprod(m[i,j] for j) for j)", (40, -1), {"region": np.s_[3:, 9:]}),
        ("sum(cumsum(m[i,j] for j) for i, j)", (40, -1), {}),
        ("cumintegrate(m*y for y)", (40, -1), {"axes": PLANE}),
        ("cumsum(x*y for x)", -1, {"axes": PLANE, "chunks": 50}),
        ("cumsum(sum(1 for p if a[p] in x) for x)", -1, {"axes": {"x": gj.cells(-2, 2, 60)}}),
    ],
)
def test_running_reductions_along_one_chunk(on, formula, cut, options):
    compare(on, formula, cut=(250, cut), **options)


@pytest.mark.once
def test_what_cannot_be_split_is_refused():
    inputs = {"m": da.from_array(M, 30)}
    with pytest.raises(gj.Error, match=r"running reduction.*rechunk it with \{1: -1\}"):
        gj.dask.eval("c[i,j] = cumsum(m[i,j] for j)", inputs=inputs)
    with pytest.raises(gj.Error, match="a loop over arrays cannot be split"):
        gj.dask.eval("repeat 3 { m[i,j] += m[wrap(i+1),j] }", inputs=inputs)


@pytest.mark.once
def test_a_far_wrap_has_a_halo(on):
    compare(on, "d[p] = w[wrap(p - 1201)] - w[wrap(p - 1199)] + a[p]")


FIELD = xr.DataArray(M, {name: np.asarray(axis) for name, axis in PLANE.items()}, ("x", "y"))


@pytest.mark.once
@pytest.mark.parametrize("hold", [lambda array: array, lambda array: array.chunk(50)])
def test_bins_and_running_reductions_are_labelled(hold):
    r = gj.cells(0, 1, 5)

    def check(formula, inputs, expected):
        found = gj.xarray.eval(formula, {"r": r}, inputs)
        xr.testing.assert_allclose(found, xr.DataArray(expected, {"r": np.asarray(r)}, "r"))

    samples = hold(xr.DataArray(W, dims="sample"))
    check("sum(1 for p if w[p] in r)", {"w": samples}, np.histogram(W, 5, (0, 1))[0])
    check("sum(1 for sample if w in r)", {"w": samples}, np.histogram(W, 5, (0, 1))[0])
    radius = np.hypot(FIELD.x, FIELD.y).values
    total, count = (np.histogram(radius, 5, (0, 1), weights=w)[0] for w in (M, None))
    for term in "f", "f[x,y]":
        check(f"mean({term} for x, y if hypot(x, y) in r)", {"f": hold(FIELD)}, total / count)

    rho = xr.DataArray(RHO, {"cell": np.arange(70) / 2}, "cell")
    k = hold(xr.DataArray(K, dims="sample"))
    found = gj.xarray.eval("rho[k[p]] += w[p]", inputs={"rho": rho, "k": k, "w": samples})
    xr.testing.assert_allclose(found, rho + np.bincount(K, W, 70))
    rows = FIELD if samples.chunks is None else FIELD.chunk(x=50)
    for formula in "cumsum(f for y)", "c[i,j] = cumsum(f[i,j] for j)":
        xr.testing.assert_allclose(gj.xarray.eval(formula, inputs={"f": rows}), FIELD.cumsum("y"))


@pytest.mark.once
def test_a_loop_over_arrays_is_labelled():
    formula = "t = 1; repeat 2 { g[i,j] = f[wrap(i+1),j]; f[i,j] += t*g[i,j]; t = t + 1 }"
    once = FIELD + FIELD.roll(x=-1)
    expected = xr.Dataset({"g": once.roll(x=-1), "f": once + 2 * once.roll(x=-1)})
    xr.testing.assert_allclose(gj.xarray.eval(formula, inputs={"f": FIELD}), expected)


@pytest.mark.once
def test_dates_are_no_bins():
    days = xr.DataArray(np.arange(3).astype("datetime64[D]").astype("datetime64[ns]"))
    with pytest.raises(gj.Error, match="coordinates of day are no numbers"):
        gj.xarray.eval("sum(1 for p if w[p] in day)", {"day": days}, {"w": W})
