"""A cluster of two worker processes on loopback."""

import os
import signal
import time

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import gridjit as gj

distributed = pytest.importorskip("distributed")
zarr = pytest.importorskip("zarr")

FORMULA = "f = exp(-sum(coords^2))*cos(x*y); f/max(f)"
AXES = dict.fromkeys("xyz", gj.linspace(-3, 3, 48))


@pytest.fixture
def client(tmp_path):
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            local_directory=tmp_path,
        ) as cluster,
        distributed.Client(cluster) as opened,
    ):
        yield opened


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
