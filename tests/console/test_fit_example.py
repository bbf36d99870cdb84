"""examples/fit, from its CSV file to its figure."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import curve_fit

EXAMPLE = Path(__file__).parents[2] / "examples" / "fit"


def test_it_finds_scipys_own_fit_and_draws_it(program, tmp_path):
    folder = Path(program).parent
    environment = os.environ | {
        "PYTHONPATH": str(folder.parent / "package"),
        "PATH": f"{folder}:{os.environ['PATH']}",
    }
    command = [sys.executable, EXAMPLE / "fit.py", "fit.pdf"]
    printed = subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)
    found = np.array(re.findall(r"= (\S+) \+- (\S+)", printed), float)

    t, rate, sigma = np.loadtxt(EXAMPLE / "decay.csv", delimiter=",", skiprows=2, unpack=True)
    best, covariance = curve_fit(
        lambda t, a, tau, b: a * np.exp(-t / tau) + b, t, rate, [100, 4, 10], sigma, True
    )
    assert found == pytest.approx(np.c_[best, np.sqrt(np.diag(covariance))], abs=1e-3)

    words = subprocess.check_output(["pdftotext", tmp_path / "fit.pdf", "-"], text=True).split()
    assert {"fit", "measured", "(1/s)", "120", "20"} <= set(words)
