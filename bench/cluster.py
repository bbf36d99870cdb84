"""Reduces a grid that is ten times the memory limit of two Dask workers."""

import math
import time
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np

import gridjit as gj

from . import harness

WORKERS = 2
LIMIT = 400_000_000


def reduce_grid(size: int) -> Iterator[str]:
    import dask.array as da
    import distributed

    n = math.ceil((10 * WORKERS * LIMIT / 8) ** (1 / 3) * size / 384 - 1e-6)
    axes = dict.fromkeys("xyz", gj.linspace(-3, 3, n))
    chunks = (max(n // 10, 1), max(n // 25, 1), n)
    line = np.linspace(-3, 3, n)
    warnings.simplefilter("ignore", da.PerformanceWarning)  # It doubts the chunks of a broadcast.
    x, y, z = (da.from_array(line, own) for own in chunks)
    sums: dict[str, Any] = {
        "summed by gridjit": gj.dask.eval("sum(exp(-sum(coords^2)))", axes, chunks=chunks),
        "with chunks that Dask sums": gj.dask.eval(
            "exp(-sum(coords^2))", axes, chunks=chunks
        ).sum(),
        "by dask.array alone": da.exp(-(x[:, None, None] ** 2 + y[:, None] ** 2 + z**2)).sum(),
    }
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with (
        distributed.LocalCluster(n_workers=WORKERS, memory_limit=LIMIT, **options) as cluster,
        distributed.Client(cluster) as client,
    ):
        gj.dask.eval("x", {"x": gj.range(99)}, chunks=9).sum().compute()
        yield f"cluster: {8 * n**3 / 1e9:.1f} GB on {WORKERS} workers of {LIMIT / 1e6:.0f} MB"
        for name, lazy in sums.items():
            start = time.perf_counter()
            value = float(lazy.compute())
            seconds = time.perf_counter() - start
            if not math.isclose(value, np.exp(-(line**2)).sum() ** 3, rel_tol=1e-12):
                raise SystemExit(f"the grid {name} is wrong")
            peak = max(client.run(harness.status_bytes, "VmHWM").values())
            yield f"  {name}: {seconds:.1f} s, with a worker's peak so far at {peak / 1e6:.0f} MB"
