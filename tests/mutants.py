"""Plants a fault in a copy of the library, and checks that the suite notices it.

Usage: mutants.py BUILD_FOLDER, after a build with Ninja. Neither it nor the sources change.
"""

import json
import os
import pathlib
import shlex
import subprocess
import sys
import tempfile

ROOT = pathlib.Path(__file__).resolve().parents[1]
# A name, a back end, the tests that must fail, a file, its right text, and the wrong one.
MUTANTS = [
    (
        "x - x is rewritten as 0",
        "sse2",
        "[differential]",
        "engine/passes/numbers/arithmetic.cpp",
        "case Operator::Subtract: return apply(",
        "case Operator::Subtract: return a.node == b.node ? real(0) : apply(",
    ),
    (
        "a CPU's tail is one point short",
        "sse2",
        "[differential]",
        "engine/backends/cpu/slab_runner.cpp",
        "static_cast<std::size_t>((part.end - part.begin) *",
        "static_cast<std::size_t>((part.end - part.begin - 1) *",
    ),
    (
        "a GPU's tail is one point short",
        "cuda",
        "[differential]",
        "engine/backends/cuda/map_kernel.cpp",
        "in_run >= a.run;",
        "in_run + 1 >= a.run;",
    ),
    (
        "a GPU's rows are read with no barrier",
        "cuda",
        "[differential]",
        "engine/backends/cuda/map_kernel.cpp",
        'w_.line("__syncthreads();");',
        'w_.line("");',
    ),
    (
        "a GPU's warps read each other's totals with no barrier",
        "cuda",
        "[#reductions] ~[heavy]",
        "engine/backends/cuda/reduction_kernel.cpp",
        "  __syncthreads();\n",
        "",
    ),
    (
        "a GPU's warps leave all their totals in one place",
        "cuda",
        "[#tiles]",
        "engine/backends/cuda/reduction_kernel.cpp",
        "s % 2);",
        "0);",
    ),
    (
        "a GPU's contraction reads a stage before it is whole",
        "cuda",
        "[#tiles]",
        "engine/backends/cuda/contraction_kernel.cpp",
        "__syncthreads();  // The stage is whole.",
        "",
    ),
    (
        "a GPU's contraction overwrites a stage that is still read",
        "cuda",
        "[#tiles]",
        "engine/backends/cuda/contraction_kernel.cpp",
        "__syncthreads();  // The stage is free.",
        "",
    ),
    (
        "a GPU's transpose reads its tile with no barrier",
        "cuda",
        "[#tiles]",
        "engine/backends/cuda/transpose_kernel.cpp",
        "__syncthreads();",
        "",
    ),
]


def link_command(build, library):
    listed = subprocess.check_output(
        ["ninja", "-t", "commands", "-s", f"lib/{library.name}"], cwd=build, text=True
    )
    return shlex.split(listed)[2:-2]


def compilation_of(build, source):
    """The file that is compiled, which in a unity build includes `source`, and its command."""
    for entry in json.loads((build / "compile_commands.json").read_text()):
        file = pathlib.Path(entry["file"])
        if file == source or (file.suffix == ".cxx" and str(source) in file.read_text()):
            return file, shlex.split(entry["command"])
    raise LookupError(source)


def is_noticed(build, backend, tests, file, right, wrong):
    source = ROOT / file
    text = source.read_text()
    assert text.count(right) == 1, f"{file} has changed, so the fault needs another place"
    library = (build / "lib" / "libgridjit.so").resolve()
    compiled, compile_command = compilation_of(build, source)
    with tempfile.TemporaryDirectory() as folder:
        mutant, joined = pathlib.Path(folder, "mutant.cpp"), pathlib.Path(folder, "joined.cpp")
        mutant.write_text(text.replace(right, wrong))
        joined.write_text(compiled.read_text().replace(str(source), str(mutant)))
        swaps = {
            str(compiled): str(mutant if compiled == source else joined),
            compile_command[compile_command.index("-o") + 1]: f"{folder}/mutant.o",
            f"lib/{library.name}": f"{folder}/{library.stem}",
            "-O1": "-O0",
            "-O2": "-O0",
            "-Winvalid-pch": "-Wno-invalid-pch",
        }
        for command in (compile_command, link_command(build, library)):
            subprocess.run([swaps.get(word, word) for word in command], cwd=build, check=True)
        run = subprocess.run(
            [build / "bin" / "gridjit-tests", "--backend", backend, "--abort", tests],
            env=os.environ | {"LD_LIBRARY_PATH": folder, "STAND_IN_SEED": "1"},
            capture_output=True,
            text=True,
            check=False,
        )
    return run.returncode == 1 and "with expansion" in run.stdout


missed = 0
for name, *mutant in MUTANTS:
    noticed = is_noticed(pathlib.Path(sys.argv[1]).resolve(), *mutant)
    print("noticed:" if noticed else "MISSED:", name, flush=True)
    missed += not noticed
sys.exit(missed)
