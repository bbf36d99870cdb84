"""Fits a decay to the synthetic measurements in decay.csv, with the model's exact Jacobian.

``python fit.py fit.pdf`` also draws it, with the gridjit program.
"""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import curve_fit

import gridjit as gj

DATA = Path(__file__).with_name("decay.csv")
MODEL = "a*exp(-t/tau) + b"
GUESS = {"a": 100.0, "tau": 1.0, "b": 0.0}


def fit(table: pd.DataFrame) -> tuple[dict[str, float], dict[str, float]]:
    """The parameters and their standard errors."""
    model = gj.function(MODEL, ["t", *GUESS])
    best, covariance = curve_fit(
        model,
        table["t"],
        table["rate"],
        p0=list(GUESS.values()),
        sigma=table["sigma"],
        absolute_sigma=True,
        jac=model.jacobian(list(GUESS)),
    )
    errors = np.sqrt(np.diag(covariance))
    return dict(zip(GUESS, best.tolist(), strict=True)), dict(
        zip(GUESS, errors.tolist(), strict=True)
    )


def draw(values: dict[str, float], end: float, figure: str) -> None:
    bindings = [f"{name}={value}" for name, value in values.items()]
    points = f"measured=@{DATA.name}:t,@{DATA.name}:rate,@{DATA.name}:sigma"
    command = ["gridjit", "eval", f"fit = {MODEL}", f"t=0..{end}:200", *bindings]
    command += ["--figure", str(Path(figure).absolute()), "--points", points, "--title", MODEL]
    subprocess.run(
        [*command, "--xlabel", "t (s)", "--ylabel", "rate (1/s)"], check=True, cwd=DATA.parent
    )


def main() -> None:
    table = pd.read_csv(DATA, comment="#")
    values, errors = fit(table)
    print(f"rate = {MODEL}")
    for name, value in values.items():
        print(f"{name} = {value:.3f} +- {errors[name]:.3f}")
    chi2 = gj.eval(f"sum((({MODEL} - rate)/sigma)^2)", inputs=table, **values)
    print(f"chi^2 = {chi2:.1f} for {len(table) - len(values)} degrees of freedom")
    if len(sys.argv) > 1:
        draw(values, table["t"].max(), sys.argv[1])


if __name__ == "__main__":
    main()
