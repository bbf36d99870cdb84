"""Measures one row against its peers."""

import dataclasses
import functools
import gc
import importlib.util
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeAlias

import gridjit as gj

from . import array_peers, cuda_driver, cuda_peers, harness, native_peers, numba_peer, tracing_peers
from .case import Case
from .harness import Contender
from .workloads import Target, Workload

Peer: TypeAlias = Callable[[Case], Iterator[Contender]]
PEERS: dict[str, Peer] = {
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


CEILINGS: dict[str, Peer] = {"cpu": native_peers.ceiling, "cuda": cuda_peers.ceiling}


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
    megabytes: float | None  # On a CPU.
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
    """The default call: it goes from the formula's text, and returns when it has finished."""
    work = case.work
    options: dict[str, Any] = {"components": work.components, "region": work.region or None}
    options |= {
        "math": None if math == "precise" else math,
        "out": None if work.is_fresh else case.out,
    }
    options |= {"precision": "single" if work.dtype == "float32" else None}
    options |= {"device": None if case.device == "cpu" else case.device}
    run = functools.partial(
        gj.Engine(disk_cache_bytes=0).eval,
        work.formula,
        case.axes,
        case.arrays | work.constants,
        **{name: value for name, value in options.items() if value is not None},
    )
    return Contender(name, run, (lambda result: result) if work.is_fresh else None)


def measure(
    work: Workload,
    device: str,
    peers: Mapping[str, Peer],
    rounds: int,
    announce: Callable[[str], None] = lambda _: None,
) -> Measured:
    """`announce` is told whose turn it is."""
    gc.collect()
    case = Case(work, device)
    contenders = [_gridjit(case, "gridjit", "precise"), _gridjit(case, "fast", "fast")]
    peak = harness.check(case, contenders[0]) - (case.work.traffic if work.is_fresh else 0)
    harness.check(case, contenders[1])
    wanted = [*(peers if work.peers is None else work.peers), "ceiling"]
    makers = {name: peer for name, peer in peers.items() if name in wanted}
    is_small = device == "cpu" and work.points < 10**5 and rounds > 1
    if work.is_sum or is_small:
        makers.pop("ceiling", None)
    for name, make in makers.items():
        announce(name)
        for contender in make(case):
            harness.check(case, contender)
            contenders.append(contender)
    if work.like:
        announce("like")
        other = Case(work.like, device)
        contenders.append(_gridjit(other, "like", "precise"))
        harness.check(other, contenders[-1])

    stopwatch: harness.Stopwatch = harness.warm_seconds if is_small else harness.host_seconds
    if device != "cpu":
        stopwatch = functools.partial(cuda_driver.seconds_to_finish, 1 if is_stand_in() else 5)

    def timed(contender: Contender) -> float:
        announce(contender.name)
        return stopwatch(contender)

    seconds = harness.medians(contenders, rounds, timed)
    if device == "cpu":
        measured = Measured(work.name, seconds, work.cpu, max(peak, 0) / 1e6)
    else:
        measured = Measured(work.name, seconds, work.gpu, None)
    if work.like:
        measured.like = work.like.name
        measured.per_point = work.like.points / work.points / measured.ratio("like")
    return measured
