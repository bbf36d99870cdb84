"""Results with named coordinates, and inputs that broadcast by name."""

import numpy as np
import pytest

import gridjit as gj

xr = pytest.importorskip("xarray")

X = xr.DataArray(np.linspace(0, 1, 5), {"x": np.linspace(0, 1, 5)}, "x")
Y = xr.DataArray([1.0, 2, 4], {"y": [1.0, 2, 4]}, "y")
AXES = {"x": gj.linspace(0, 1, 5), "y": [1, 2, 4]}
DAYS = np.arange("2026-01-01", "2026-01-05", dtype="datetime64[D]").astype("datetime64[ns]")
U = xr.DataArray(np.arange(12.0).reshape(4, 3), {"time": DAYS, "y": Y, "run": 7}, ("time", "y"))


def test_axes_become_coordinates(device):
    xr.testing.assert_identical(gj.xarray.eval("x*y", AXES, device=device), X * Y)


@pytest.mark.once
def test_regions_reductions_vectors_and_indices():
    xr.testing.assert_identical(gj.xarray.eval("x*y", AXES, region=np.s_[1:-1]), (X * Y)[1:-1])
    xr.testing.assert_identical(gj.xarray.eval("f = sum(x*y for x)", AXES), (2.5 * Y).rename("f"))
    assert gj.xarray.eval("coords", AXES, components="last").dims == ("x", "y", "component")
    steps = gj.xarray.eval("d[i] = u[i] - u[i-1]", inputs={"u": [1, 2, 4]})
    xr.testing.assert_identical(steps, xr.DataArray([1.0, 2], {"i": [1, 2]}, "i", "d"))
    both = gj.xarray.eval("a = x*y; b = max(a)", AXES, results=["a", "b"])
    xr.testing.assert_identical(both, xr.Dataset({"a": X * Y, "b": 4.0}))


@pytest.mark.once
def test_inputs_broadcast_by_name():
    inputs = {"u": U, "t": U.T, "w": X, "unused": X.rename(x="q")}
    xr.testing.assert_identical(gj.xarray.eval("u*t*w + y", inputs=inputs), U * U.T * X + Y)
    mean = gj.xarray.eval("mean(u for time)", inputs=U.to_dataset(name="u"))
    xr.testing.assert_identical(mean, U.mean("time"))
    weighted = gj.xarray.eval("sum(u*w)/sum(w)", inputs={"w": Y, "u": U})
    xr.testing.assert_allclose(weighted, (U * Y).sum() / Y.sum())
    odd = U.rename(time="the day").assign_coords(e=2 * U[0].drop_vars("time"))
    xr.testing.assert_identical(gj.xarray.eval("u*e + run", inputs={"u": odd}), odd * odd.e + 7)


@pytest.mark.once
def test_lazy_inputs_give_lazy_results():
    result = gj.xarray.eval("u - mean(u for y)", inputs={"u": U.chunk(time=2)})
    assert result.chunks == ((2, 2), (3,))
    xr.testing.assert_identical(result.compute(), U - U.mean("y"))


@pytest.mark.once
@pytest.mark.parametrize(
    ("formula", "axes", "inputs", "cause"),
    [
        ("u*w", None, {"u": U, "w": Y[::-1]}, "other coordinates along y"),
        ("u*y", {"y": [1, 2, 5]}, {"u": U}, "other coordinates along y"),
        ("u*w", None, {"u": U, "w": Y[:1]}, "1 points along y"),
        ("sum(u)/sum(1)", None, {"u": U}, "would run over time too"),
        ("sum(time > 0 ? u : 0)", None, {"u": U}, "coordinates of time are no numbers"),
        ("integrate(u for time)", None, {"u": U}, "coordinates of time are no numbers"),
        ("u*spacing(time)", None, {"u": U}, "coordinates of time are no numbers"),
        ("u*spacing(y)", None, {"u": U}, "not evenly spaced"),
        ("w = 1; w*u", None, {"u": U, "w": Y}, "never read"),
        ("u*a", None, {"u": U, "a": np.ones(3)}, "a has no names"),
        ("u*w*run", None, {"u": U, "w": U.assign_coords(run=8)}, "disagree"),
        ("a[i] = u[i]; b[i] = u[i-1]", None, {"u": [1, 2]}, "differ in range"),
    ],
)
def test_refused(formula, axes, inputs, cause):
    with pytest.raises(gj.Error, match=cause):
        gj.xarray.eval(formula, axes, inputs)


@pytest.mark.once
def test_plain_eval_refuses_labels():
    with pytest.raises(gj.Error, match=r"gridjit\.xarray\.eval"):
        gj.eval("u", inputs={"u": U})


@pytest.mark.once
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_even_coordinates_have_a_spacing(dtype):
    lon = np.linspace(-180, 179.9, 3600).astype(dtype)
    u = xr.DataArray(np.ones(3600), {"lon": lon}, "lon")
    whole = gj.xarray.eval("u*spacing(lon)", inputs={"u": u})
    np.testing.assert_allclose(whole, 0.1, rtol=1e-7)
    pytest.importorskip("dask.array")
    xr.testing.assert_identical(gj.xarray.eval("u*spacing(lon)", inputs={"u": u.chunk(999)}), whole)


@pytest.mark.once
@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize(
    ("x", "step"),
    [
        (np.arange(10, 70, 3), 3),
        (np.arange(20, dtype=np.uint8)[::-1], -1),
        (np.linspace(90, -90, 181, dtype=np.float32), -1),
        (np.linspace(0, 1, 11, dtype=np.float32), 0.1),
    ],
)
def test_a_derivative_by_the_spacing(x, step, lazy):
    u = xr.DataArray(np.sin(np.arange(len(x))), {"x": x}, "x")
    if lazy:
        pytest.importorskip("dask.array")
    d = gj.xarray.eval(
        "d[i] = (u[i+1] - u[i-1])/(2*spacing(x))", inputs={"u": u.chunk(4) if lazy else u}
    )
    assert d.x.dtype == x.dtype
    xr.testing.assert_allclose(d, ((u.shift(x=-1) - u.shift(x=1)) / (2 * step))[1:-1], rtol=1e-6)


FIELD = xr.DataArray(
    np.random.default_rng(3).normal(size=(60, 60)),
    {"x": ("x", np.arange(60) / 4, {"units": "m"}), "y": np.linspace(9, 2, 60), "run": 7},
    ("x", "y"),
)
AHEAD, BEHIND = FIELD.roll(x=-1), FIELD.roll(x=1)
ROW = FIELD[0].drop_vars("x")


@pytest.mark.once
@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        (
            "v[i,j] = (u[wrap(i+1),j] - 2*u[i,j] + u[wrap(i-1),j])/spacing(x)^2",
            (AHEAD - 2 * FIELD + BEHIND) * 16,
        ),
        ("v[i,j] = u[i+1,j] - u[i-1,j]", (AHEAD - BEHIND)[1:-1]),
        ("v[j,i] = x[i]*u[i,j] + t[j,i]", (FIELD.x * FIELD + FIELD).T),
        ("v = u[x,y] + t[y,x]*y", FIELD + FIELD * FIELD.y),
        ("v[x,y] = u[index(x)+1,y] - u[x,y]", (AHEAD - FIELD)[:-1]),
        ("v = u[wrap(index(x)+1),y] - u", AHEAD - FIELD),
        ("v[i] = sum(u[i,j]*row[j] for j)", (FIELD * ROW).sum("y")),
        ("v[j] = sum(w[k]*row[j+k] for k)", (ROW - ROW.shift(y=-1))[:-1]),
        ("v = sum(u[i,j]^2 for i, j)*spacing(x)", (FIELD**2).sum() / 4),
        ("v = sum(u[i,i] for i)", xr.DataArray(np.trace(FIELD.data), {"run": 7})),
        ("v = u[0,y]", ROW),
    ],
)
def test_subscripts_keep_dimensions_and_coordinates(formula, expected, lazy):
    inputs = {"u": FIELD, "t": FIELD.T, "row": ROW, "w": xr.DataArray([1.0, -1], dims="tap")}
    if lazy:
        pytest.importorskip("dask.array")
        inputs = {name: array.chunk(25) for name, array in inputs.items()}
    found = gj.xarray.eval(formula, inputs=inputs)
    assert (found.name, found.dims) == ("v", expected.dims)
    assert (found.chunks is not None) == lazy
    xr.testing.assert_allclose(found, expected)
    assert "x" not in found.dims or found.x.attrs == {"units": "m"}


@pytest.mark.once
def test_an_assigned_array_hands_its_dimensions_on():
    formula = "f[i,j] = u[i+1,j] - u[i,j]; g[q,p] = f[p,q]"
    found = gj.xarray.eval(formula, inputs={"u": U})
    steps = U.diff("time", label="lower")
    xr.testing.assert_identical(found, xr.Dataset({"f": steps, "g": steps.T}))
    xr.testing.assert_identical(gj.xarray.eval("u[time,y]", inputs={"u": U}), U)


@pytest.mark.once
@pytest.mark.parametrize(
    ("formula", "dims"),
    [("v[i] = row[2*i]", ("i",)), ("v[i] = row[i-1]", ("i",)), ("v[i,j] = row[i]*row[j]", "ij")],
)
def test_an_index_that_has_no_coordinates_keeps_its_name(formula, dims):
    found = gj.xarray.eval(formula, inputs={"row": ROW})
    assert found.dims == tuple(dims)
    np.testing.assert_array_equal(found, gj.eval(formula, inputs={"row": ROW.data}))


@pytest.mark.once
@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        ("v[i,j] = u[i,j] + t[i,j]", "i runs along the dimension x of u and the dimension y of t"),
        ("v[i,j] = u[i,j] + t[wrap(i+1),j]", "i runs along"),
        ("v[j] = sum(u[i,j]*row[i] for i)", "i runs along"),
        ("v[i,j] = y[i]*u[i,j]", "the axis y and the dimension x of u"),
        ("u[y,x]", "own order of dimensions"),
        ("v[i] = u[i,i]", "i runs along"),
        ("f[i,j] = u[i,j]; g[i,j] = f[i,j] + t[i,j]", "dimension x of f"),
        ("f[i,j] = u[j,i]; sum(f*u)", "broadcasting runs along"),
        ("f[i,j] = u[j,i]; f*u", "dimension y of f"),
        ("u*t/len(t)", "len or size has two readings"),
        ("u*t + t[0,0]", "both with subscripts and without"),
    ],
)
def test_subscripts_with_two_readings_are_refused(formula, cause):
    with pytest.raises(gj.Error, match=cause):
        gj.xarray.eval(formula, inputs={"u": FIELD, "t": FIELD.T, "row": ROW})
