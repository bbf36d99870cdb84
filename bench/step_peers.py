"""The peers of scatter and steps. But for C++, CUDA and Devito, each compiles in its first run."""

import concurrent.futures
import copy
import dataclasses
import functools
import importlib.util
import json
import os
import pathlib
import subprocess
import sys
import tempfile
import weakref
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import gridjit as gj

from . import array_forms, cuda_peers, native_peers, numba_peer, step_forms
from .case import Case, aligned
from .harness import Contender, MissingPeerError
from .step_rows import SEPARATE, StepRow


def _row(case: Case) -> StepRow:
    assert isinstance(case.work, StepRow)
    return case.work


def _with_scratch(case: Case) -> Case:
    work, wider = _row(case), copy.copy(case)
    wider.work = dataclasses.replace(work, arrays=work.arrays | work.scratch)
    wider.arrays = case.arrays | {
        name: gj.to_device(aligned(kind.shape, kind.dtype), case.device)
        for name, kind in work.scratch.items()
    }
    return wider


def cpp(case: Case) -> Iterator[Contender]:
    wider = _with_scratch(case)
    for contender in native_peers.cpp_peer(wider):
        # The loop has only the scratch's address, so this keeps the memory.
        yield dataclasses.replace(contender, finish=lambda: wider)


def numba(case: Case) -> Iterator[Contender]:
    return numba_peer.numba_peer(_with_scratch(case))


def hand_kernels(case: Case) -> Iterator[Contender]:
    work = _row(case)
    launches = list(cuda_peers.array_launches(_with_scratch(case), writable=work.scratch))
    ordered = [launches[number] for number in work.launch_order] or launches
    yield Contender("CUDA", functools.partial(cuda_peers.in_turn, ordered))


def numpy(case: Case) -> Iterator[Contender]:
    work = _row(case)
    for source in work.in_place:
        call = array_forms.defined(work, source, step_forms.NumPy())
        yield Contender("NumPy", functools.partial(call, **case.arrays, out=case.out))


def _forms(case: Case, xp: step_forms.Library) -> list[Callable[..., Any]]:
    work = _row(case)
    return [array_forms.defined(work, source, xp) for source in work.forms]


def cupy(case: Case) -> Iterator[Contender]:
    import cupy

    given = {name: cupy.from_dlpack(array) for name, array in case.arrays.items()}
    for form in _forms(case, step_forms.Library(cupy)):
        yield Contender("CuPy", functools.partial(form, **given), cupy.asnumpy)


def jax(case: Case) -> Iterator[Contender]:
    import jax

    jax.config.update("jax_enable_x64", True)
    device = jax.devices(case.device)[0]
    given = jax.device_put(case.host_arrays, device)

    def run(compiled: Any) -> Any:
        with jax.default_device(device):
            return compiled(**given).block_until_ready()

    for form in _forms(case, step_forms.Jax(jax.numpy)):
        yield Contender("JAX", functools.partial(run, jax.jit(form)), np.asarray)


def torch(case: Case) -> Iterator[Contender]:
    import torch

    torch.compiler.reset()
    given = {name: torch.from_dlpack(array) for name, array in case.arrays.items()}
    for form in _forms(case, step_forms.Torch(torch, case.device)):
        call = form if "steps" in case.work.constants else torch.compile(form, dynamic=False)
        yield Contender(
            "torch.compile", functools.partial(call, **given), lambda r: r.cpu().numpy()
        )


def _columns(case: Case) -> Callable[[], tuple[Any, Any, Any]]:
    """What is binned, and its weights. numexpr cuts by moving a pair out of range."""
    given = case.arrays
    if "w" not in given:
        return lambda: (given["a"], given["b"], None)
    import numexpr

    numexpr.set_num_threads(min(gj.info()["threads"], numexpr.MAX_THREADS))
    x, y = aligned((2, len(given["w"])), "float64")
    return lambda: (
        numexpr.evaluate("where(c > 0.2, sqrt(a*a + b*b), -1)", given, out=x),
        numexpr.evaluate("arctan2(b, a)", given, out=y),
        given["w"],
    )


def fast_histogram(case: Case) -> Iterator[Contender]:
    """It has no threads, but releases the GIL, so threads can each take a share."""
    from fast_histogram import histogram2d

    columns, (_, low, high, bins) = _columns(case), _row(case).axes["x"]
    pool = concurrent.futures.ThreadPoolExecutor(gj.info()["threads"])

    def run(threads: int) -> Any:
        x, y, w = columns()

        def share(t: int) -> Any:
            part = slice(t * len(x) // threads, (t + 1) * len(x) // threads)
            weights = None if w is None else w[part]
            return histogram2d(x[part], y[part], bins, [(low, high)] * 2, weights)

        return sum(pool.map(share, range(threads)))

    for threads in {1, gj.info()["threads"]}:
        yield Contender("fast-histogram", functools.partial(run, threads), np.asarray)


def boost_histogram(case: Case) -> Iterator[Contender]:
    import boost_histogram as bh

    columns, (_, low, high, bins) = _columns(case), _row(case).axes["x"]

    def run(threads: int, has_flow: bool) -> Any:
        x, y, w = columns()
        axis = bh.axis.Regular(bins, low, high, underflow=has_flow, overflow=has_flow)
        storage = bh.storage.Int64() if w is None else bh.storage.Double()
        return (
            bh.Histogram(axis, axis, storage=storage).fill(x, y, weight=w, threads=threads).view()
        )

    for has_flow in True, False:
        way = functools.partial(run, gj.info()["threads"], has_flow)
        yield Contender("boost-histogram", way, np.asarray)


def separate_calls(case: Case) -> Iterator[Contender]:
    """One compiled step and two buffers, which swap. A wave's step overwrites the one before."""
    work, given = _row(case), case.arrays
    step = gj.compile(work.one_step, device=case.device)
    copied = gj.compile("a", device=case.device)
    spare = _with_scratch(case).arrays["spare"]
    c, steps = work.constants["c"], int(work.constants["steps"])

    def run() -> None:
        new, old = case.out, spare
        copied(a=given["u"], out=new)
        if "p" in given:
            copied(a=given["p"], out=old)
        for _ in range(steps):
            before: dict[str, Any] = {"p": old} if "p" in given else {}
            step(u=new, c=c, out=old, **before)
            new, old = old, new

    yield Contender(SEPARATE, run)


def _devito_python() -> str:
    if importlib.util.find_spec("devito"):
        return sys.executable
    beside = pathlib.Path(sys.prefix).with_name("devito") / "bin/python"
    if not beside.exists():
        raise MissingPeerError(f"there is no {beside}, which scripts/bench.sh installs")
    return str(beside)


def devito(case: Case) -> Iterator[Contender]:
    """It needs an older NumPy, so devito_steps.py runs in an environment of its own."""
    script = pathlib.Path(__file__).with_name("devito_steps.py")
    command = [_devito_python(), str(script), json.dumps(case.work.constants)]
    folder = tempfile.TemporaryDirectory()
    inputs: dict[str, Any] = case.host_arrays
    np.savez(f"{folder.name}/inputs.npz", **inputs)
    settings = {"DEVITO_LANGUAGE": "openmp", "DEVITO_LOGGING": "ERROR", "TMPDIR": folder.name}
    process = subprocess.Popen(
        [*command, folder.name],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        env=os.environ | settings | {"OMP_NUM_THREADS": str(gj.info()["threads"])},
    )

    def ask(request: str) -> str:
        assert process.stdin
        assert process.stdout
        print(request, file=process.stdin, flush=True)
        if not (answer := process.stdout.readline()):
            raise RuntimeError(f"Devito's process ended with {process.wait()}")
        return str(answer).strip()

    def close() -> None:
        process.communicate()
        folder.cleanup()

    def run() -> float:
        return float(ask("run"))

    weakref.finalize(run, close)
    yield Contender("Devito", run, lambda _: np.load(ask("save")), own_seconds=run)


def py_pde(case: Case) -> Iterator[Contender]:
    """Gray-Scott by Euler's method, with each back end that compiles and no tracker."""
    import pde

    pde.config["backend.numba.multithreading_threshold"] = 1024
    constants: dict[str, Any] = dict(case.work.constants)
    steps = constants.pop("steps")
    rates = {
        "u": "Du*laplace(u) - u*v**2 + F*(1 - u)",
        "v": "Dv*laplace(v) + u*v**2 - (F + K)*v",
    }

    def run(backend: str, multithreading: str) -> Any:
        pde.config["backend.numba.multithreading"] = multithreading
        grid = pde.UnitGrid(case.work.shape, periodic=True)
        state = pde.FieldCollection([pde.ScalarField(grid, case.arrays[x]) for x in rates])
        equations: Any = pde.PDE(rates, consts=constants)
        return equations.solve(state, steps, 1.0, None, backend=backend, adaptive=False)[1].data

    ways = [("numba", "always"), ("numba", "never")]
    if importlib.util.find_spec("jax"):
        import jax

        jax.config.update("jax_enable_x64", True)
        pde.config["backend.jax.dtype_downcasting"] = False
        ways.append(("jax", "never"))
    for way in ways:
        yield Contender("py-pde", functools.partial(run, *way), np.asarray)


PEERS: dict[str, Callable[[Case], Iterator[Contender]]] = {
    "C++": cpp,
    "Numba": numba,
    "NumPy": numpy,
    "JAX": jax,
    "fast-histogram": fast_histogram,
    "boost-histogram": boost_histogram,
    SEPARATE: separate_calls,
    "Devito": devito,
    "py-pde": py_pde,
    "CUDA": hand_kernels,
    "CuPy": cupy,
    "torch.compile": torch,
}
