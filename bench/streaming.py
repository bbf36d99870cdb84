"""Has the gridjit program write files of 4 GB, and watches its memory."""

import pathlib
import subprocess
import tempfile
import time
from collections.abc import Iterator

import numpy as np

from . import harness

LIMIT = 512_000_000


def _seconds_and_peak(command: list[str]) -> tuple[float, int]:
    """The peak that wait4 reports would include this process's own."""
    start, peak = time.perf_counter(), 0
    with subprocess.Popen(command) as child:
        while child.poll() is None:
            peak = max(peak, harness.status_bytes("VmHWM", child.pid))
            time.sleep(0.005)
    if child.returncode != 0:
        raise SystemExit("gridjit failed to write the large file")
    return time.perf_counter() - start, peak


def large_files(size: int) -> Iterator[str]:
    n = round(816 * size / 384)
    line = np.exp(-(np.linspace(-3, 3, n) ** 2))
    gauss = "exp(-(x^2+y^2+z^2))"
    for formula, factor in ((gauss, 1), (f"f = {gauss}; f/sum(f)", line.sum() ** -3)):
        # /tmp may itself be in memory.
        with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
            path = pathlib.Path(folder) / "large.npy"
            seconds, peak = _seconds_and_peak(
                ["gridjit", "eval", formula, f"x,y,z=-3..3:{n}", "--device", "cpu", "-o", str(path)]
            )
            plane = factor * np.outer(line, line)
            for along_x, written in zip(line, np.load(path, mmap_mode="r"), strict=True):
                if not np.allclose(written, along_x * plane, rtol=1e-12, atol=0):
                    raise SystemExit("gridjit got the large file wrong")
            verdict = "within" if peak <= LIMIT else "past"
            yield (
                f"large file of {formula}: {path.stat().st_size / 1e9:.1f} GB in {seconds:.1f} s, "
                f"with a peak of {peak / 1e6:.0f} MB, {verdict} {LIMIT / 1e6:.0f}"
            )
