"""A cluster of two worker processes on loopback."""

import contextlib
import os
import signal
import time

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import gridjit as gj

da = pytest.importorskip("dask.array")
distributed = pytest.importorskip("distributed")
zarr = pytest.importorskip("zarr")

FORMULA = "f = exp(-sum(coords^2))*cos(x*y); f/max(f)"
AXES = dict.fromkeys("xyz", gj.linspace(-3, 3, 48))


WORKER_BYTES = 400 * 10**6
SIDE = 12_000


@contextlib.contextmanager
def two_workers(folder, **settings):
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            local_directory=folder,
            **settings,
        ) as cluster,
        distributed.Client(cluster) as opened,
    ):
        yield opened


@pytest.fixture
def client(tmp_path):
    with two_workers(tmp_path) as opened:
        yield opened


@pytest.fixture
def small_workers(tmp_path):
    """A worker that outgrows its memory is replaced, which fails the test."""
    with two_workers(tmp_path, memory_limit=WORKER_BYTES) as opened:
        before = opened.run(os.getpid)
        yield opened
        assert opened.run(os.getpid) == before


@pytest.fixture
def large():
    """A lazy array that both workers together cannot hold, and the rule for its elements."""

    def element(i, j):
        return (i * i % 1009 + 1.0) * (j * j % 997 + 1.0)

    line = da.arange(SIDE, chunks=750)
    u = da.map_blocks(element, line[:, None], line[None, :], dtype=float)
    assert u.nbytes > 2 * WORKER_BYTES
    return u, element


def test_a_grid_is_written_to_zarr(on, client, tmp_path):
    gj.dask.eval(FORMULA, AXES, chunks=24, device=on.device).to_zarr(tmp_path / "grid.zarr")
    assert_array_equal(zarr.open_array(tmp_path / "grid.zarr")[:], on.eval(FORMULA, AXES))


def test_a_worker_is_killed_part_way(on, client, tmp_path):
    def pause(chunk, block_id):
        """One chunk says who has it, and waits there to be killed."""
        if block_id == (2, 1, 1) and not (tmp_path / "victim").exists():
            (tmp_path / "pid").write_text(str(os.getpid()))
            (tmp_path / "pid").rename(tmp_path / "victim")
            time.sleep(600)
        return chunk

    lazy = gj.dask.eval(FORMULA, AXES, chunks=12, device=on.device)
    lazy = lazy.map_blocks(pause, meta=np.empty((0, 0, 0)))
    writing = client.compute(lazy.to_zarr(tmp_path / "grid.zarr", compute=False))
    deadline = time.monotonic() + 600
    while not (tmp_path / "victim").exists():
        assert time.monotonic() < deadline, "no worker has reached the chunk"
        assert not writing.done(), writing.exception()
        time.sleep(0.05)
    victim = int((tmp_path / "victim").read_text())
    assert victim != os.getpid()
    os.kill(victim, signal.SIGKILL)
    writing.result(timeout=300)
    assert_array_equal(zarr.open_array(tmp_path / "grid.zarr")[:], on.eval(FORMULA, AXES))


@pytest.mark.once
def test_an_error_on_a_worker_comes_back_whole(client):
    lazy = gj.dask.eval("c[i*i]", {"i": range(40)}, {"c": np.ones(99)}, chunks=8)
    with pytest.raises(gj.Error) as caught:
        lazy.compute()
    assert caught.value.kind == "bounds"


@pytest.mark.once
def test_a_stencil_on_more_than_the_workers_hold(small_workers, large):
    u, element = large

    def count_right(chunk, block_info):
        rows, columns = block_info[0]["array-location"]
        i, j = np.ogrid[slice(*rows), slice(*columns)]
        expected = (
            element((i + 1) % SIDE, (j - 1) % SIDE)
            - 2 * element(i, j)
            + element(np.maximum(i - 2, 0), j)
        )
        return np.full((1, 1), np.count_nonzero(chunk == expected))

    formula = "v[i,j] = u[wrap(i+1),wrap(j-1)] - 2*u[i,j] + u[clamp(i-2),j]"
    v = gj.dask.eval(formula, inputs={"u": u})
    right = v.map_blocks(count_right, chunks=(1, 1), meta=np.empty((0, 0), int))
    assert small_workers.compute(right.sum()).result(timeout=600) == SIDE**2


@pytest.mark.once
def test_a_histogram_of_more_than_the_workers_hold(small_workers, large):
    u, element = large
    # Each element is a factor of its row times one of its column, and few of those differ.
    rows, columns = (
        np.unique(factors, return_counts=True)
        for factors in (element(np.arange(SIDE), 0), element(0, np.arange(SIDE)))
    )
    values, repeats = map(np.outer, rows, columns)
    expected = np.histogram(values, 64, (0, 2**20), weights=repeats)[0]
    assert expected.sum() == SIDE**2
    bins = {"x": gj.cells(0, 2**20, 64)}
    counts = gj.dask.eval("sum(1 for i, j if u[i,j] in x)", bins, {"u": u})
    assert_array_equal(small_workers.compute(counts).result(timeout=600), expected)
