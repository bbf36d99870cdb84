"""How the time grows with a formula, and how soon one that is too large is refused."""

import concurrent.futures
import resource
import threading
import time
from collections.abc import Iterator

import numpy as np

import gridjit as gj

from . import harness


def _sines(terms: int, device: str) -> float:
    formula = "+".join(f"sin({k}*x + y)" for k in range(1, terms + 1))
    axes = dict.fromkeys("xy", gj.linspace(0, 1, 16))
    engine = gj.Engine(disk_cache_bytes=0)
    start = time.perf_counter()
    if device == "NVRTC":
        engine.show("resources", formula, axes, arch="sm_90")
        return time.perf_counter() - start
    values = engine.eval(formula, axes, device=device)
    seconds = time.perf_counter() - start
    if not np.isclose(gj.to_device(values, "cpu")[-1, 0], np.sin(np.arange(terms + 1)).sum()):
        raise SystemExit("gridjit got the sum of sines wrong")
    return seconds


def many_terms(device: str, size: int) -> Iterator[str]:
    """Without a GPU, NVRTC's time stands for that of CUDA, of which it is nearly all."""
    info = gj.info()
    count = min(size, 300)
    for each in [device, *(["NVRTC"] if info["cuda_problem"] and info["nvrtc"] else [])]:
        _sines(3, each)
        few, many = (min(_sines(terms, each) for _ in range(2)) for terms in (count, 10 * count))
        yield f"terms, {each}: {count} sines {few:.2f} s, tenfold {many / few:.1f} times (≤ 20)"


def _too_large() -> dict[str, str]:
    doubling = "".join(f"f{i + 1}(s) = f{i}(f{i}(s));" for i in range(60))
    return {
        "text": " " * (2**24 + 1),
        "brackets": "(" * 400_000 + "x" + ")" * 400_000,
        "terms": "+".join(["x"] * 2**23),
        "statements": "a=x;" * 4_000_000,
        "both": "a=x;" * 999_000 + f"f0(s) = sin(s); {doubling} f60(x)",
        "functions": f"f0(s) = sin(s); {doubling} f60(x)",
        "vectors": f"v = [{','.join(['x'] * 50_000)}]" + "; v = v*v" * 50_000,
        "complex functions": "z = x*1i" + "; z = acos(z)" * 1_000_000,
        "derivatives": "diff(" * 900 + "gamma(x)" + ", x)" * 900,
        "repeated derivatives": "f = x^x" + "; f = diff(f*f, x)" * 9000,
        "loops": "s = x" + "; repeat 2 { s = s*s }" * 700_000,
    }


def _refuse(formula: str) -> float:
    start = time.perf_counter()
    try:
        gj.eval(formula, {"x": gj.linspace(0, 1, 4)})
    except gj.Error as error:
        if error.kind == "limit":
            return time.perf_counter() - start
    raise RuntimeError(f"no limit refused {formula[:40]}")


def _refuse_all() -> dict[str, float]:
    resource.setrlimit(resource.RLIMIT_AS, (4 * 2**30, 4 * 2**30))
    threading.stack_size(512 * 2**10)
    with concurrent.futures.ThreadPoolExecutor(1) as thread:
        return {name: thread.submit(_refuse, text).result() for name, text in _too_large().items()}


def refusals() -> Iterator[str]:
    times = harness.in_new_process(_refuse_all)
    yield "refusals, in seconds (≤ 2): " + ", ".join(
        f"{name} {seconds:.2f}" for name, seconds in times.items()
    )
