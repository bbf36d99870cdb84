"""Times gridjit on a GPU under each change of a figure in engine/backends/cuda/launch_shape.hpp."""

import os

from . import array_rows, harness, report, rows, workloads
from .case import Work

CHANGES = ["threads=128", "threads=512", "steps=8", "steps=16", "steps=64", "steps=128"]
CHANGES += ["blocks=4", "blocks=64", "bytes=8", "terms=32"]
USUAL_ROWS = [
    "gauss",
    "vortex f32",
    "rank 8",
    "coords interleaved f32",
    "stencil",
    "arrays",
    "integral",
]


def _seconds(shape: str, size: int, rounds: int, names: list[str]) -> dict[str, float]:
    os.environ["GRIDJIT_LAUNCH_SHAPE"] = shape
    every: list[Work] = [*workloads.gpu_rows(size), *array_rows.against_peers(size)]
    wanted = [work for work in every if work.name.startswith(tuple(names))]
    return {work.name: rows.measure(work, "cuda", {}, rounds).seconds["gridjit"] for work in wanted}


def compare_shapes(size: int, rounds: int, names: list[str]) -> None:
    def seconds(shape: str) -> dict[str, float]:
        # A process reads its shape once.
        return harness.in_new_process(_seconds, shape, size, rounds, names or USUAL_ROWS)

    usual = seconds("")
    print("Each time is over that of the default shape.\n")
    print(f"| change | {' | '.join(usual)} |\n| --- |{' --: |' * len(usual)}", flush=True)
    for change in CHANGES:
        ratios = (report.figure(time / usual[name]) for name, time in seconds(change).items())
        print(f"| {change} | {' | '.join(ratios)} |", flush=True)
