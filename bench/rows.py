"""Measures one row against its peers."""

import dataclasses
import functools
import gc
import importlib.util
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeAlias

import gridjit as gj

from . import (
    array_peers,
    cold,
    cuda_driver,
    cuda_peers,
    harness,
    native_peers,
    numba_peer,
    step_peers,
    step_rows,
    tracing_peers,
)
from .array_rows import ArrayRow
from .case import Case, Work, options_of, written_bytes
from .harness import Contender
from .row import Target
from .step_rows import StepRow

Peer: TypeAlias = Callable[[Case], Iterator[Contender]]
PEERS: dict[str, Peer] = {
    "C++": native_peers.cpp_peer,
    "JAX": tracing_peers.jax_peer,
    "Numba": numba_peer.numba_peer,
    "NumPy": array_peers.numpy_peer,
    "numexpr": array_peers.numexpr_peer,
    "muparser": native_peers.muparser_peer,
    "CUDA": cuda_peers.hand_kernel_peer,
    "cuBLAS": cuda_peers.cublas_peer,
    "CuPy": cuda_peers.cupy_peer,
    "torch.compile": tracing_peers.torch_peer,
}


CEILINGS: dict[str, Peer] = {"cpu": native_peers.ceiling, "cuda": cuda_peers.ceiling}


def is_stand_in() -> bool:
    return str(gj.info()["gpus"][0]["name"]).startswith("stand-in")


def default_peers(device: str) -> list[str]:
    if device == "cpu":
        return ["C++", "JAX", "torch.compile", "Numba", "NumPy", "numexpr", "muparser"]
    modules = {"cuBLAS": "cupy", "CuPy": "cupy", "torch.compile": "torch", "JAX": "jax"}
    found = [peer for peer, module in modules.items() if importlib.util.find_spec(module)]
    return ["CUDA"] if is_stand_in() else ["CUDA", *found]


def default_step_peers(device: str) -> list[str]:
    """Those that are not installed too, so that they are reported."""
    if device != "cpu" and is_stand_in():
        return ["CUDA", step_rows.SEPARATE]
    named = {peer for work in step_rows.against_peers(8) for peer in work.peers_on(device)}
    return [peer for peer in step_peers.PEERS if peer in named]


@dataclasses.dataclass
class Measured:
    name: str
    seconds: dict[str, float]  # By contender.
    target: Target
    megabytes: float | None  # On a CPU.
    like: str = ""  # The name of the contender that is gridjit on another formula.
    is_in_mean: bool = False
    skipped: dict[str, str] = dataclasses.field(default_factory=dict)  # Why, by peer.

    def ratio(self, contender: str) -> float:
        return self.seconds[contender] / self.seconds["gridjit"]

    @property
    def speedup(self) -> float | None:
        peers = [self.target.over] if self.target.over else [*PEERS, *step_peers.PEERS]
        return min((self.ratio(peer) for peer in peers if peer in self.seconds), default=None)


def _gridjit(case: Case, name: str, math: str) -> Contender:
    """The default call: it goes from the formula's text, and returns when it has finished."""
    work = case.work
    out = None if work.is_fresh else case.out
    if isinstance(work, ArrayRow) and work.results:
        out = dict(zip(work.results, case.out, strict=True))
    options: dict[str, Any] = {"math": None if math == "precise" else math, "out": out}
    options |= {"device": None if case.device == "cpu" else case.device, **options_of(work)}
    # Where the call itself is what takes the time, it is the one that most people make.
    evaluate = gj.eval if work.is_short else gj.Engine(disk_cache_bytes=0).eval
    run = functools.partial(
        evaluate,
        work.formula,
        case.axes or None,
        case.arrays | work.constants,
        **{name: value for name, value in options.items() if value is not None},
    )
    return Contender(name, run, (lambda result: result) if work.is_fresh else None)


def _own_way(name: str, math: str, case: Case) -> Iterator[Contender]:
    yield _gridjit(case, name, math)


def measure(
    work: Work,
    device: str,
    peers: Mapping[str, Peer],
    rounds: int,
    announce: Callable[[str], None] = lambda _: None,
) -> Measured:
    """`announce` is told whose turn it is."""
    gc.collect()
    case = Case(work, device)
    contenders = [_gridjit(case, "gridjit", "precise"), _gridjit(case, "fast", "fast")]
    peak = harness.check(case, contenders[0]) - (written_bytes(work) if work.is_fresh else 0)
    harness.check(case, contenders[1])
    is_cold = isinstance(work, StepRow) and work.is_cold
    if is_cold:
        modes = ("gridjit", "precise"), ("fast", "fast")
        contenders = [next(cold.contenders(functools.partial(_own_way, *m), case)) for m in modes]
        for contender in contenders:
            harness.check(case, contender)
    own = work.peers_on(device) if isinstance(work, StepRow) else work.peers
    wanted = [*(peers if own is None else own), "ceiling"]
    makers = {name: peer for name, peer in peers.items() if name in wanted}
    if not work.has_ceiling:
        makers.pop("ceiling", None)
    measured = Measured(work.name, {}, work.gpu, None)
    for name, make in makers.items():
        announce(name)
        try:
            for contender in cold.contenders(make, case) if is_cold else make(case):
                harness.check(case, contender)
                contenders.append(contender)
                announce(name)
        except (ModuleNotFoundError, harness.MissingPeerError) as error:
            if not isinstance(work, StepRow):
                raise
            measured.skipped[name] = str(error)
    if device == "cpu":
        measured.target, measured.megabytes = work.cpu, max(peak, 0) / 1e6
        measured.is_in_mean = isinstance(work, ArrayRow) and work.is_in_mean
    if isinstance(work, ArrayRow) and work.like:
        measured.like = work.like.name
        announce(measured.like)
        other = Case(work.like, device)
        contenders.append(_gridjit(other, measured.like, "precise"))
        harness.check(other, contenders[-1])

    stopwatch: harness.Stopwatch = harness.warm_seconds if work.is_short else harness.host_seconds
    if device != "cpu":
        runs = 1 if is_stand_in() else 200 if work.is_short else 5
        stopwatch = functools.partial(cuda_driver.seconds_to_finish, runs)

    def timed(contender: Contender) -> float:
        announce(contender.name)
        return contender.own_seconds() if contender.own_seconds else stopwatch(contender)

    measured.seconds = harness.medians(contenders, rounds, timed)
    return measured
