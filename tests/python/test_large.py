"""Grids that are large enough for streaming stores, flattened loops and long sweeps."""

import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose

import gridjit as gj
from fences import fenced

TARGETS = gj.info()["cpu_targets"][:-1]


@pytest.fixture(params=range(len(TARGETS)))
def engine(request, device):
    if device == "cuda" and request.param > 0:
        pytest.skip("a GPU has one target")
    return gj.Engine(cpu_target=TARGETS[request.param])


def same(actual, expected):
    return np.array_equal(actual, np.broadcast_to(expected, actual.shape))


@pytest.mark.parametrize(
    ("shape", "dtype"),
    [
        ((131, 129, 263), "float64"),
        ((3, 1217, 1216), "float64"),
        ((1300, 1201, 3), "float64"),
        ((7,) * 8, "float64"),
        ((4_300_003,), "float64"),
        ((97, 301, 303), "float32"),
        ((33, 257, 259), "complex128"),
        ((133, 503, 515), "int8"),
    ],
)
def test_grids(on, engine, shape, dtype):
    axes = {f"x{d}": gj.range(n) for d, n in enumerate(shape)}
    points = np.ix_(*map(np.arange, shape))
    formula = "(" + " + ".join(f"{d + 1}*{x}" for d, x in enumerate(axes)) + ") % 101"
    expected = (sum((d + 1) * x for d, x in enumerate(points)) % 101).astype(dtype)
    # One element in, so that no row starts a cache line.
    memory = np.full(expected.size + 2, 111, dtype)
    out = on.put(memory[1:-1].reshape(shape))
    engine.eval(formula, axes, out=out)
    assert same(on.get(out), expected)
    if on.device == "cpu":  # A GPU has a copy, without the neighbours.
        assert memory[0] == memory[-1] == 111
    inner = (*(np.s_[:],) * (len(shape) - 1), np.s_[1:-1])
    engine.eval("7", axes, out=out, region=inner)
    expected[inner] = 7
    assert same(on.get(out), expected)


@pytest.mark.parametrize("place", [0, -1])
def test_vectors(on, engine, place):
    shape = 71, 200, 209
    axes = {f"x{d}": gj.range(n) for d, n in enumerate(shape)}
    components = "first" if place == 0 else "last"
    result = engine.eval("coords", axes, dtype="f4", components=components, device=on.device)
    assert same(on.get(result), np.stack(np.indices(shape), place))


@pytest.mark.parametrize("at_end", [False, True])
@pytest.mark.parametrize("shape", [(47, 301, 303), (5, 7, 45), (2, 2, 1_100_001)])
def test_no_read_leaves_its_array(on, engine, shape, at_end):
    random = np.random.default_rng(0)
    u = fenced(random.integers(-99, 99, shape).astype(float), at_end)
    w = fenced(random.integers(-99, 99, shape[-1]).astype("i2"), at_end)
    inputs = {"u": on.put(u), "w": on.put(w), "back": on.put(u[::-1, ::-1])}
    out = on.put(np.zeros(u.size + 1)[1:].reshape(shape))
    assert same(on.get(engine.eval("u*w + back", inputs=inputs, out=out)), u * w + u[::-1, ::-1])
    stencil = engine.eval("v[i,j,k] = u[i-1,j,k] + u[i,j-1,k] + u[i,j,k+1]", inputs=inputs)
    assert same(on.get(stencil), u[:-1, 1:, :-1] + u[1:, :-1, :-1] + u[1:, 1:, 1:])
    rolled = engine.eval("v[i,j,k] = u[i,j,wrap(k+1)]", inputs=inputs, out=out)
    assert same(on.get(rolled), np.roll(u, -1, 2))
    assert on.get(engine.eval("sum(u*w)", inputs=inputs)) == (u * w).sum()
    rows = engine.eval("v[j] = sum(u[i,j,k] > 0 for i, k)", inputs=inputs)
    assert same(on.get(rows), (u > 0).sum((0, 2)))


@pytest.mark.parametrize("skipped", [0, 1, 2])
def test_cells_past_the_cache(on, engine, skipped):
    """Their stores stream only from where the result is aligned."""
    u = np.resize(np.arange(-50.0, 51), (480_001, 3, 3))
    out = on.put(np.zeros(u.size + skipped)[skipped:].reshape(u.shape))
    engine.eval("v[n,i,j] = u[n,j,i] - u[n,i,i]", inputs={"u": on.put(u)}, out=out)
    assert same(on.get(out), u.transpose(0, 2, 1) - np.einsum("nii->ni", u)[:, :, None])
    z = np.resize(u * (1 + 2j), (2, 2, 540_000))
    out = on.put(np.zeros(z.size + skipped, complex)[skipped:].reshape(z.shape))
    engine.eval("v[i,j,n] = sum(z[i,k,n]*z[k,j,n] for k)", inputs={"z": on.put(z)}, out=out)
    assert same(on.get(out), np.einsum("ikn,kjn->ijn", z, z))


def test_small_matrices_in_fortran_order(on, engine):
    random = np.random.default_rng(0)
    u = np.asfortranarray(random.integers(-9, 9, (4, 4, 140_003)) * (1 + 2j))
    formula = "v[n,m,k] = sum(u[n,j,k]*u[j,m,k] + u[j,n,k]*u[m,j,k] for j) + u[n,n,k]*u[n,m,k]"
    result = engine.eval(formula, inputs={"u": on.put(u)}, order="F")
    square = np.einsum("njk,jmk->nmk", u, u)
    expected = square + square.transpose(1, 0, 2) + np.einsum("nnk,nmk->nmk", u, u)
    assert same(on.get(result), expected)


@pytest.mark.parametrize("shape", [(5_000_000,), (2200, 2100), (13,) * 6])
def test_a_long_sum_loses_little(on, engine, shape):
    axes = {f"x{d}": gj.range(n) for d, n in enumerate(shape)}
    formula = "sum(0.1 + 0*({}))".format(" + ".join(axes))
    total = on.get(engine.eval(formula, axes, device=on.device))
    assert_allclose(total, 0.1 * np.prod(shape), rtol=1.5e-15)


@pytest.mark.cuda
@pytest.mark.parametrize("shape", ["threads=32,steps=2,terms=1", "threads=1024,bytes=4,blocks=1"])
def test_other_launch_shapes(monkeypatch, shape):
    monkeypatch.setenv("GRIDJIT_LAUNCH_SHAPE", shape)
    program = (
        "import gridjit as gj; axes = {'x': range(99), 'y': range(301)}\n"
        "u = gj.eval('x + y', axes, device='cuda')\n"
        "print(int(gj.eval('sum(u)', inputs={'u': u})))"
    )
    assert int(subprocess.check_output([sys.executable, "-c", program])) == 99 * 301 * 199
    monkeypatch.setenv("GRIDJIT_LAUNCH_SHAPE", "threads=100")
    refused = subprocess.run([sys.executable, "-c", program], capture_output=True)
    assert b"powers of two" in refused.stderr
