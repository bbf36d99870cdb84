"""Measures one row against its peers."""

import dataclasses
import functools
import gc
import importlib.util
from collections.abc import Callable, Iterator
from typing import Any

import gridjit as gj

from . import array_peers, cuda_driver, cuda_peers, harness, native_peers, numba_peer, tracing_peers
from .case import Case
from .harness import Contender
from .workloads import Target, Workload

PEERS: dict[str, Callable[[Case], Iterator[Contender]]] = {
    "C++": native_peers.cpp_peer,
    "JAX": tracing_peers.jax_peer,
    "Numba": numba_peer.numba_peer,
    "NumPy": array_peers.numpy_peer,
    "numexpr": array_peers.numexpr_peer,
    "muparser": native_peers.muparser_peer,
    "CUDA": cuda_peers.hand_kernel_peer,
    "CuPy": cuda_peers.cupy_peer,
    "torch.compile": tracing_peers.torch_peer,
}


def is_stand_in() -> bool:
    return str(gj.info()["gpus"][0]["name"]).startswith("stand-in")


def default_peers(device: str) -> list[str]:
    if device == "cpu":
        return ["C++", "JAX", "Numba", "NumPy", "numexpr", "muparser"]
    modules = {"CuPy": "cupy", "torch.compile": "torch", "JAX": "jax"}
    found = [peer for peer, module in modules.items() if importlib.util.find_spec(module)]
    return ["CUDA"] if is_stand_in() else ["CUDA", *found]


@dataclasses.dataclass
class Measured:
    name: str
    seconds: dict[str, float]  # By contender.
    target: Target
    megabytes: float
    like: str = ""
    per_point: float | None = None  # Its time for a point, over that of the row `like`.

    def ratio(self, contender: str) -> float:
        return self.seconds[contender] / self.seconds["gridjit"]

    @property
    def speedup(self) -> float | None:
        return min(
            (self.ratio(peer) for peer in self.target.among or PEERS if peer in self.seconds),
            default=None,
        )


def _gridjit(case: Case, name: str, math: str) -> Contender:
    """Each call goes from the formula's text, as a user's does."""
    work = case.work
    options: dict[str, Any] = {"components": work.components, "region": work.region or None}
    options |= {
        "math": None if math == "precise" else math,
        "out": None if work.is_fresh else case.out,
    }
    options |= {"stream": None if case.device == "cpu" else 0}
    run = functools.partial(
        gj.Engine(disk_cache_bytes=0).eval,
        work.formula,
        case.axes,
        case.arrays | work.constants,
        **{name: value for name, value in options.items() if value is not None},
    )
    return Contender(name, run, (lambda result: result) if work.is_fresh else None)


def measure(work: Workload, device: str, peers: list[str], rounds: int) -> Measured:
    gc.collect()
    case = Case(work, device)
    contenders = [_gridjit(case, "gridjit", "precise"), _gridjit(case, "fast", "fast")]
    peak = harness.check(case, contenders[0]) - (case.work.traffic if work.is_fresh else 0)
    for peer in peers:
        if work.peers is None or peer in work.peers:
            contenders += PEERS[peer](case)
    is_small = device == "cpu" and work.points < 10**5 and rounds > 1
    if not work.is_sum and not is_small:
        contenders += (native_peers if device == "cpu" else cuda_peers).ceiling(case)
    for contender in contenders[1:]:
        harness.check(case, contender)
    if work.like:
        other = Case(work.like, device)
        contenders.append(_gridjit(other, "like", "precise"))
        harness.check(other, contenders[-1])

    stopwatch: harness.Stopwatch = harness.warm_seconds if is_small else harness.host_seconds
    if device != "cpu":
        stopwatch = cuda_driver.EventStopwatch(1 if is_stand_in() else 8)
    seconds = harness.medians(contenders, rounds, stopwatch)
    measured = Measured(
        work.name, seconds, work.cpu if device == "cpu" else work.gpu, max(peak, 0) / 1e6
    )
    if work.like:
        measured.like = work.like.name
        measured.per_point = work.like.points / work.points / measured.ratio("like")
    return measured
