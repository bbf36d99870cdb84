"""Console scripts of format version 1, which commit b54b35c saved, keep opening."""

import os
import subprocess
from pathlib import Path

import numpy as np

VALUES = {
    "m": 2.756181740501424,
    "mean(n)": 13.1103515625,
    "sum(w[j]*j^2 for j)": 2,
    "integrate(r)": 49.5,
    "mean(noise^2)": 0.08097752391500782,
}


def test_a_released_script_gives_its_values(program, device):
    done = subprocess.run(
        [program],
        input="\n".join([":load session.gj", *VALUES]),
        cwd=Path(__file__).parents[1] / "released",
        env=os.environ | {"GRIDJIT_DEVICE": device},
        capture_output=True,
        text=True,
        check=True,
    )
    assert done.stderr == ""
    printed = [float(line) for line in done.stdout.splitlines()[-len(VALUES) :]]
    np.testing.assert_allclose(printed, list(VALUES.values()), rtol=1e-13)
