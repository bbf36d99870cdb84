"""Runs contenders on the same work, interleaved, and checks each result before its time counts."""

import concurrent.futures
import dataclasses
import multiprocessing
import pathlib
import random
import re
import statistics
import time
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

from .case import Case

Run: TypeAlias = Callable[[], Any]
T = TypeVar("T")


@dataclasses.dataclass
class Contender:
    """Several of one name are ways to write that peer, of which the fastest counts."""

    name: str
    run: Run
    # Where its result is, if that is not the case's `out`.
    result: Callable[[Any], Any] | None = None
    finish: Run = lambda: None  # Waits for work on a stream of its own.
    is_checked: bool = True
    own_seconds: Callable[[], float] | None = None  # Takes a turn in another process, and times it.


class MissingPeerError(Exception):
    """A peer is not installed."""


Stopwatch: TypeAlias = Callable[[Contender], float]


def host_seconds(contender: Contender) -> float:
    # The pause lets the last contender's threads stop spinning.
    time.sleep(0.02)
    start = time.perf_counter()
    contender.run()
    contender.finish()
    return time.perf_counter() - start


def warm_seconds(contender: Contender) -> float:
    """For work that is too short to time alone."""
    time.sleep(0.02)
    times = []
    for _ in range(200):
        start = time.perf_counter()
        contender.run()
        contender.finish()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def in_new_process(function: Callable[..., T], *arguments: object) -> T:
    with concurrent.futures.ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def status_bytes(label: str, process: int | str = "self") -> int:
    found = re.search(rf"{label}:\s*(\d+)", pathlib.Path(f"/proc/{process}/status").read_text())
    return int(found[1]) * 1024 if found else 0


def check(case: Case, contender: Contender) -> int:
    """Returns how far the process's resident memory rose during a call on the CPU."""
    case.spoil()
    if case.device == "cpu":
        pathlib.Path("/proc/self/clear_refs").write_text("5")
    before = status_bytes("VmRSS")
    returned = contender.run()
    contender.finish()
    peak = status_bytes("VmHWM") - before if case.device == "cpu" else 0
    result = case.out if contender.result is None else contender.result(returned)
    if contender.is_checked and not case.is_right(result):
        raise SystemExit(f"{contender.name} got {case.work.name} wrong")
    return peak


def _is_settled(times: list[float], ours: float) -> bool:
    """Three rounds settle a ratio that is far from any target, and one if it is slow as well."""
    if times[0] > max(8 * ours, 0.4):
        return True
    return len(times) >= 3 and min(times) >= min(4 * ours, 1.0)


def medians(contenders: list[Contender], rounds: int, stopwatch: Stopwatch) -> dict[str, float]:
    times: list[list[float]] = [[] for _ in contenders]
    turns = list(zip(contenders, times, strict=True))
    shuffler = random.Random(0)
    for done in range(rounds):
        # What ran just before leaves the caches and the threads in its own state.
        if done > 0:
            shuffler.shuffle(turns)
        for contender, own in turns:
            if not own or not _is_settled(own, statistics.median(times[0])):
                own.append(stopwatch(contender))
    best: dict[str, float] = {}
    for contender, own in zip(contenders, times, strict=True):
        best[contender.name] = min(statistics.median(own), best.get(contender.name, float("inf")))
    return best
