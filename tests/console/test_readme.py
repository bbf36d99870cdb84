"""The README's examples run as they are written."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np

ROOT = Path(__file__).parents[2]
BLOCKS = re.findall(r"^```(\w*)\n(.*?)^```", (ROOT / "README.md").read_text("utf-8"), re.M | re.S)


def blocks(language):
    found = [text for kind, text in BLOCKS if kind == language]
    assert found
    return found


def test_each_block_is_of_a_kind_that_is_run():
    assert {kind for kind, _ in BLOCKS} == {"sh", "console", "python", "cpp"}


def test_the_shell_commands(program, device, tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    for line in "".join(blocks("sh")).splitlines():
        script, *arguments = shlex.split(line)
        # The first runs these tests, and the test of installing does what the second does.
        if script in ("scripts/test.sh", "cmake"):
            continue
        assert script == "scripts/run.sh"
        if device == "cuda":
            arguments = [word.replace(":384", ":24") for word in arguments]
        subprocess.run([program, *arguments], cwd=tmp_path, check=True)
    gauss = np.load(tmp_path / "gauss.npy", mmap_mode="r")
    expected = gauss.sum(axis=1) @ np.exp(1j * np.arange(len(gauss)))
    np.testing.assert_allclose(np.load(tmp_path / "v.npy"), expected, atol=1e-9)


def test_the_console(program):
    typed = blocks("console")[0].replace("> ", "")
    printed = subprocess.run([program], input=typed, capture_output=True, text=True, check=True)
    x = np.linspace(-3, 3, 512)
    expected = np.trapezoid(np.trapezoid(np.sin(2 * np.hypot(x, x[:, None])) ** 2, x), x)
    np.testing.assert_allclose(float(printed.stdout.split()[-1]), expected, rtol=1e-12)


def test_python(program):
    check = "assert abs(values.sum()*(6/127)**2 - 3.1415) < 1e-3"
    package = Path(program).parents[1] / "package"
    environment = os.environ | {"PYTHONPATH": str(package)}
    subprocess.run([sys.executable, "-c", blocks("python")[0] + check], env=environment, check=True)


def test_cpp(program, tmp_path):
    include, body = blocks("cpp")[0].split("\n", 1)
    source = f"{include}\nint main() {{ {body} return values.at(64*128 + 64) > 0.99 ? 0 : 1; }}"
    (tmp_path / "main.cpp").write_text(source)
    library = Path(program).parents[1] / "lib"
    flags = [f"-I{ROOT / 'include'}", f"-L{library}", f"-Wl,-rpath,{library}", "-lgridjit"]
    subprocess.run(["c++", "-std=c++20", "main.cpp", *flags], cwd=tmp_path, check=True)
    subprocess.run([tmp_path / "a.out"], check=True)
