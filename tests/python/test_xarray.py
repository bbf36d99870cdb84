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
        ("t[0,1]*u", None, {"u": U, "t": U.T}, "pass its .data"),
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
