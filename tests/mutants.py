"""Plants a fault in a copy of the library, and checks that the differential tests notice it.

Usage: mutants.py BUILD_FOLDER, after a build with Ninja. Neither it nor the sources change.
"""

import os
import pathlib
import shlex
import subprocess
import sys
import tempfile

ROOT = pathlib.Path(__file__).resolve().parents[1]
# A name, a back end, a file, its right text, and the wrong one.
MUTANTS = [
    (
        "x - x is rewritten as 0",
        "sse2",
        "engine/lower/arithmetic.cpp",
        "case Operator::Subtract: return apply(",
        "case Operator::Subtract: return a.node == b.node ? real(0) : apply(",
    ),
    (
        "a CPU's tail is one point short",
        "sse2",
        "engine/cpu/slab_runner.cpp",
        "static_cast<std::size_t>((part.end - part.begin) *",
        "static_cast<std::size_t>((part.end - part.begin - 1) *",
    ),
    (
        "a GPU's tail is one point short",
        "cuda",
        "engine/cuda/map_kernel.cpp",
        "in_run >= a.run;",
        "in_run + 1 >= a.run;",
    ),
]


def command_for(build, target):
    listed = subprocess.check_output(
        ["ninja", "-t", "commands", "-s", target], cwd=build, text=True
    )
    words = shlex.split(listed)
    return words[2:-2] if words[0] == ":" else words


def is_noticed(build, backend, file, right, wrong):
    text = (ROOT / file).read_text()
    assert text.count(right) == 1, f"{file} has changed, so the fault needs another place"
    library = (build / "lib" / "libgridjit.so").resolve()
    target = f"CMakeFiles/gridjit.dir/{file}.o"
    with tempfile.TemporaryDirectory() as folder:
        swaps = {
            str(ROOT / file): f"{folder}/mutant.cpp",
            target: f"{folder}/mutant.o",
            f"{target}.d": f"{folder}/mutant.d",
            f"lib/{library.name}": f"{folder}/{library.stem}",
            "-O3": "-O0",
        }
        pathlib.Path(folder, "mutant.cpp").write_text(text.replace(right, wrong))
        for made in (target, f"lib/{library.name}"):
            words = [swaps.get(word, word) for word in command_for(build, made)]
            subprocess.run(words, cwd=build, check=True)
        tests = [build / "bin" / "gridjit-tests", "--backend", backend, "--abort", "[differential]"]
        run = subprocess.run(
            tests,
            env=os.environ | {"LD_LIBRARY_PATH": folder},
            capture_output=True,
            text=True,
            check=False,
        )
    return run.returncode == 1 and "program.text" in run.stdout


missed = 0
for name, *mutant in MUTANTS:
    noticed = is_noticed(pathlib.Path(sys.argv[1]).resolve(), *mutant)
    print("noticed:" if noticed else "MISSED:", name)
    missed += not noticed
sys.exit(missed)
