"""What a host pays: for single points, for many formulas, and for the header."""

import math
import os
import pathlib
import statistics
import subprocess
import time
from collections.abc import Iterator

from .report import figure

_COUNTS = (1, 100, 10**4, *(step * 10**power for power in (5, 6) for step in (1, 2, 3, 5, 7)))


def _run(*arguments: object) -> list[str]:
    command = ["gridjit-embedding", *map(str, arguments)]
    return subprocess.check_output(command, text=True).splitlines()


def _calls_ratio(formula: int, count: int, rounds: int) -> float:
    """Each run is a new process, so it pays for LLVM's start too. The best times count, since
    the worst of many noisy medians would show the noise."""
    times = []
    for _ in range(min(rounds, 7)):
        theirs, expected = map(float, _run("calls", formula, count, "muparser")[0].split())
        ours, total = map(float, _run("calls", formula, count, "gridjit")[0].split())
        if not math.isclose(total, expected, rel_tol=1e-9, abs_tol=1e-9):
            raise SystemExit("MuParser got a sum wrong")
        times.append((theirs, ours))
    return min(theirs for theirs, _ in times) / min(ours for _, ours in times)


def points(rounds: int) -> Iterator[str]:
    counts = (*_COUNTS, 10**7) if rounds > 1 else _COUNTS[:3]
    yield (
        "| point | ns | C++ | muparser | MuParser, warm "
        f"| MuParser, {counts[-1]:,} calls | MuParser at its worst |"
    )
    yield "| --- |" + " --: |" * 6
    for formula, name in enumerate(_run("names")):
        lines = (map(float, line.split()) for line in _run("point", formula, rounds))
        function, compiled, theirs, ours = map(statistics.median, zip(*lines, strict=True))
        by_count = [_calls_ratio(formula, count, rounds) for count in counts]
        cells = function, compiled / function, theirs / function, theirs / ours, by_count[-1]
        yield f"| {name} | {' | '.join(map(figure, (*cells, min(by_count))))} |"


def many_formulas(rounds: int) -> Iterator[str]:
    count = 10_000 if rounds > 1 else 10
    sizes = ", ".join(f"{int(size) / 1e6:.1f}" for size in _run("memory", count))
    yield f"formulas: resident MB after each fifth of {count:,} compiled and dropped: {sizes}"


def headers(rounds: int) -> Iterator[str]:
    include = pathlib.Path(__file__).parents[1] / "include"
    command = [os.environ.get("CXX", "g++"), "-std=c++20", "-O2", f"-I{include}"]

    def seconds(header: str) -> float:
        start = time.perf_counter()
        text = "".join(f"#include <{name}>\n" for name in header.split("+"))
        subprocess.run(
            [*command, "-xc++", "-c", "-", "-o", os.devnull], input=text, text=True, check=True
        )
        return time.perf_counter() - start

    names = ["string+vector+memory", "muParser.h"]
    names += ["gridjit/gridjit.h", "gridjit/gridjit.hpp", "gridjit/muparser.hpp"]
    times = zip(*([seconds(name) for name in names] for _ in range(min(rounds, 5))), strict=True)
    figures = (
        f"{name} {statistics.median(own):.2f}" for name, own in zip(names, times, strict=True)
    )
    yield f"headers: seconds to compile {', '.join(figures)}"
