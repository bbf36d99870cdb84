"""Runs where the manylinux wheel is installed with its cuda extra and Numba, and nothing else."""

import ctypes
import re
import subprocess
import sys
from pathlib import Path

import numba
import numpy as np

# As PyTorch does, this lets the machine's C++ runtime come before any that is loaded later.
ctypes.CDLL("libstdc++.so.6", ctypes.RTLD_GLOBAL)

import gridjit as gj  # noqa: E402

package = Path(gj.__file__).parent

# auditwheel would also let it need the likes of libX11, which servers lack.
everywhere = re.compile(r"lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+|z)\.so")
for binary in (package / "bin/gridjit", Path(gj._core.__file__)):
    listing = subprocess.check_output(["ldd", binary], text=True)
    for name, path in re.findall(r"(\S+) => (\S+)", listing):
        assert everywhere.match(name) or Path(path).is_relative_to(sys.prefix), listing

# They hide their LLVM, and share the machine's C++ runtime.
for binary in (*(package / "lib").iterdir(), package / "bin/gridjit", Path(gj._core.__file__)):
    symbols = subprocess.check_output(["nm", "-DC", binary], text=True)
    assert " llvm::" not in symbols, binary
    assert " U __cxa_throw@CXXABI" in symbols, binary

x = np.linspace(0, 1, 1_000_000)
np.testing.assert_allclose(gj.eval("sqrt(x) + 1", x=x), numba.njit(lambda x: np.sqrt(x) + 1)(x))


def stop(share):
    raise KeyError(share)


def error_of(*arguments, **keywords):
    try:
        gj.eval(*arguments, **keywords)
    except (gj.Error, KeyError) as error:
        return error
    return None


# Exceptions pass from the library to the module, and from the module through the library and back.
assert "sinn" in str(error_of("sinn(x)", x=x))
assert isinstance(error_of("sin(x)", x=x, progress=stop), KeyError)

assert sys.prefix in gj.info()["nvrtc"][0]
assert sys.prefix in subprocess.check_output([Path(sys.prefix) / "bin/gridjit", "info"], text=True)
assert ".entry" in gj.default_engine().show("ptx", "exp(x)", x=x, arch="sm_90")
