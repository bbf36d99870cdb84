"""Runs in an environment that has the wheel with its cuda extra, and nothing else."""

import pathlib
import re
import sys

import numpy as np

import gridjit as gj

package = pathlib.Path(gj.__file__).parent
assert package.is_relative_to(sys.prefix)
assert (package / "py.typed").exists()
assert (package / "_core.pyi").exists()

x = np.linspace(-3, 3, 400)
axes = {"x": gj.linspace(-3, 3, 400), "y": x}
expected = np.exp(-(x[:, None] ** 2) - x**2) * np.cbrt(x)
np.testing.assert_allclose(gj.eval("exp(-x*x-y*y)*cbrt(y)", axes), expected, rtol=1e-14)

# The subpackages are in it, and need no library of their own.
assert gj.numexpr.evaluate("x > 0").sum() == 200
assert gj.function("a*x", ["x", "a"])(2.0, 3.0) == 6

loaded = pathlib.Path("/proc/self/maps").read_text()
for name in ("tbb", "fmt", "utf8proc"):
    files = set(re.findall(rf"/\S*lib(?:gridjit-)?{name}\.so\S*", loaded))
    assert [pathlib.Path(file).parent for file in files] == [package / "libs"], files

assert sys.prefix in gj.info()["nvrtc"][0]
assert ".entry" in gj.default_engine().show("ptx", "exp(x*y)", axes, arch="sm_90")
