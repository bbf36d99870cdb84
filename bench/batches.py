"""A batch of points against a loop of single calls, and a list of boxes against a run of each."""

import os
import statistics
import subprocess
from collections.abc import Iterator

from .report import figure


def _run(*command: object) -> list[str]:
    on_cpu = os.environ | {"GRIDJIT_DEVICE": "cpu"}
    return subprocess.check_output(list(map(str, command)), text=True, env=on_cpu).splitlines()


def _medians(*command: object) -> list[float]:
    rounds = [map(float, line.split()) for line in _run(*command)]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def points(rounds: int) -> Iterator[str]:
    counts = (1, 4, 27, 1000)
    yield f"| the loop's time over the batch's | {' | '.join(f'{n:,}' for n in counts)} |"
    yield "| --- |" + " --: |" * len(counts)
    for place, name in enumerate(_run("gridjit-batch", "names")):
        cells = []
        for count in counts:
            both = (
                _medians("gridjit-batch", "batch", place, count, layout, rounds)
                for layout in ("arrays", "structures")
            )
            cells.append(", ".join(figure(loop / batch) for batch, loop in both))
        yield f"| {name} | {' | '.join(cells)} |"


def boxes(rounds: int) -> Iterator[str]:
    yield "| 1,000 boxes of | µs for each in a list | a run's time over that |"
    yield "| --- | --: | --: |"
    for side in (4, 8, 16, 32) if rounds > 1 else (4,):
        listed, alone = _medians("gridjit-boxes", side, rounds)
        yield f"| {side}³ | {figure(listed)} | {figure(alone / listed)} |"
