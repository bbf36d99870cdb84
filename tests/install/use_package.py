"""Uses an installed package as its user would: the module, and the program beside the Python."""

import os
import pty
import re
import select
import subprocess
import sys
import tempfile
import zlib
from pathlib import Path

import numpy as np

import gridjit as gj

PACKAGE = Path(gj.__file__).parent
PROGRAM = Path(sys.prefix) / "bin/gridjit"


def run(*arguments, status=0):
    done = subprocess.run([PROGRAM, *arguments], capture_output=True, text=True, timeout=300)
    assert done.returncode == status, done.stderr
    assert status != 0 or done.stderr == "", done.stderr
    return done.stdout + done.stderr


def check_files():
    assert PACKAGE.is_relative_to(sys.prefix)
    assert (PACKAGE / "py.typed").exists()
    assert (PACKAGE / "_core.pyi").exists()
    folders = [PACKAGE / "notices", Path(sys.prefix) / "share/doc/gridjit/notices"]
    notices = [file for folder in folders for file in folder.rglob("*") if file.is_file()]
    for name in ("llvm", "xxhash", "fmt", "tbb", "cli11", "nanobind", "robin_map"):
        own = [file for file in notices if name in str(file).partition("/notices/")[2]]
        assert any(b"copyright" in file.read_bytes().lower() for file in own), name


def check_module():
    x = np.linspace(-3, 3, 128)
    axes = {"x": gj.linspace(-3, 3, 128), "y": gj.linspace(-3, 3, 128)}
    expected = np.exp(-(x[:, None] ** 2) - x**2)
    np.testing.assert_allclose(gj.eval("exp(-x*x-y*y)", axes), expected, rtol=1e-13)
    # The subpackages are in it, and need no library of their own.
    assert gj.numexpr.evaluate("x > 0", {"x": x}).sum() == 64
    assert gj.function("a*x", ["x", "a"])(2.0, 3.0) == 6
    assert "sinn" in str(gj.check("sinn(x)", axes))


def check_program():
    plot = [PROGRAM, "eval", "x", "x=0..1:9", "--plot"]
    assert subprocess.check_output(plot, env={"LANG": "C", "GRIDJIT_CACHE_DIR": "cache"}).isascii()
    run("eval", "exp(-(x^2+y^2+z^2))", "x,y,z=-3..3:384", "-o", "gauss.npy")
    along = np.exp(-(np.linspace(-3, 3, 384) ** 2))
    saved = np.load("gauss.npy", mmap_mode="r")
    assert saved.shape == (384, 384, 384)
    for plane in (0, 191, 383):
        np.testing.assert_allclose(saved[plane], along[plane] * np.outer(along, along), rtol=1e-13)
    np.savez_compressed("packed.npz", u=np.arange(5.0))
    assert run("eval", "sum(u)", "u=@packed.npz").strip() == "10"
    # The library throws this, and the program catches it.
    assert "sinn" in run("eval", "sinn(2)", status=2)
    # The program throws this, with empty strings that the library made.
    Path("open.csv").write_text('x,note\n1,"a\n')
    assert "not closed" in run("eval", "a", "a=@open.csv:x", status=2)


def check_figure():
    run("eval", "sin(τ)", "τ=0..6:50", "--figure", "wave.pdf")
    pdf = Path("wave.pdf").read_bytes()
    streams = re.findall(rb"stream\n(x.*?)endstream", pdf, re.DOTALL)
    pdf += b"".join(zlib.decompressobj().decompress(stream) for stream in streams)
    assert b"+DejaVuSans" in pdf
    assert b"<03c4>" in pdf


def check_console():
    ours, theirs = pty.openpty()
    with subprocess.Popen([PROGRAM], stdin=theirs, stdout=theirs, stderr=theirs) as console:
        shown = b""
        try:
            # The left arrow makes 1234*5 of 123*5.
            for keys, answer in ((b"", b"> "), (b"123*5\x1b[D\x1b[D4\r", b"6170")):
                os.write(ours, keys)
                while answer not in shown:
                    assert select.select([ours], [], [], 60)[0], shown
                    shown += os.read(ours, 4096)
        finally:
            console.kill()
    # libedit says so if it finds no description of the terminal.
    assert b"dumb terminal" not in shown, shown


with tempfile.TemporaryDirectory() as scratch:
    os.chdir(scratch)
    for name in ("HOME", "XDG_CACHE_HOME", "XDG_STATE_HOME", "GRIDJIT_CACHE_DIR"):
        os.environ[name] = scratch
    os.environ["TERM"] = "xterm-256color"
    for check in (check_files, check_module, check_program, check_figure, check_console):
        check()
