"""MuParser against muparser, in the ways that hosts call it."""

import math
import statistics
import subprocess
from collections.abc import Iterator

from .report import figure

_CALLS = 2**24
_CALLS_OF_A_THREAD = 100_000
_TARGETS = {
    "parser per block": 2,
    "threads": 2,
    "custom operator": 2,
    "declared callbacks": 2,
    "new constant": 1.5,
}
# Where gridjit's functions take the place of muparser's, with other last bits.
_INEXACT = {"declared callbacks", "scattered, with gridjit's functions", "bulks of 256"}
_SWEEP = (1, 100, *(step * 10**power for power in (3, 4, 5, 6) for step in (1, 3)))


def _run(*arguments: object) -> list[str]:
    command = ["gridjit-hosts", *map(str, arguments)]
    return subprocess.check_output(command, text=True).splitlines()


def _ratio(pattern: int, formula: int, count: int, rounds: int, is_exact: bool) -> float:
    """Each run is a new process. The best times count, as they do for single points."""
    times = []
    for _ in range(min(rounds, 5)):
        (theirs, _, expected), (ours, _, total) = (
            map(float, _run("calls", pattern, formula, count, parser)[0].split())
            for parser in ("muparser", "gridjit")
        )
        if not math.isclose(total, expected, rel_tol=0 if is_exact else 1e-9):
            raise SystemExit("MuParser got a sum wrong")
        times.append((theirs, ours))
    return min(theirs for theirs, _ in times) / min(ours for _, ours in times)


def patterns(rounds: int) -> Iterator[str]:
    yield "| pattern | calls | mean | target | by formula | at its worst |"
    yield "| --- | --: | --: | --: | --- | --- |"
    for pattern, name in enumerate(_run("patterns")):
        most = _CALLS_OF_A_THREAD if name == "threads" else _CALLS
        counts = [*_SWEEP, most] if rounds > 1 else [1, 20_000]
        formulas = _run("formulas", pattern)
        ratios = {
            (formula, count): _ratio(pattern, place, count, rounds, name not in _INEXACT)
            for place, formula in enumerate(formulas)
            for count in dict.fromkeys(counts)
        }
        full = {formula: ratios[formula, counts[-1]] for formula in formulas}
        (formula, count), worst = min(ratios.items(), key=lambda item: item[1])
        cells = (
            name,
            f"{counts[-1]:,}",
            figure(statistics.geometric_mean(full.values())),
            str(_TARGETS.get(name, "")),
            ", ".join(f"{own} {figure(ratio)}" for own, ratio in full.items()),
            f"{figure(worst)} ({formula}, {count:,})",
        )
        yield f"| {' | '.join(cells)} |"
