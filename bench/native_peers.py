"""The C++ loop, muparser and the CPU's ceilings."""

import ctypes
import functools
import os
import pathlib
import platform
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

import gridjit as gj

from . import dialects, loops
from .array_rows import ArrayRow
from .case import Case, aligned, traffic
from .harness import Contender
from .workloads import Workload

_WIDEST = ["-mprefer-vector-width=512"] if platform.machine() == "x86_64" else []
_FLAGS = ["-Ofast", "-march=native", *_WIDEST, "-fopenmp", "-fPIC"]


@functools.cache
def library() -> ctypes.CDLL:
    return ctypes.CDLL(str(pathlib.Path(gj.__file__).parents[1] / "libbench-peers.so"))


def _pointers(arrays: Iterable[Any]) -> Any:
    addresses = [array.ctypes.data for array in arrays]
    return (ctypes.c_void_p * len(addresses))(*addresses)


def _constants(work: Workload) -> Any:
    return (ctypes.c_double * len(work.constants))(*work.constants.values())


def _loop_source(work: Workload, is_eager: bool) -> str:
    """Its extents are known to the compiler, and its last long loop is the one in vectors."""
    rank = len(work.shape)
    in_vectors = max((d for d, r in enumerate(work.ranges) if len(r) >= 8), default=rank - 1)
    shared = max(min(in_vectors, 2), 1)
    total = " reduction(+ : total)" if work.is_sum else ""
    lines = [
        "#include <cmath>",
        "using namespace std;",
        f"using Real = {'float' if work.dtype == 'float32' else 'double'};",
        "static inline Real pick(bool c, Real a, Real b) { return c ? a : b; }",
        'extern "C" void peer(Real** arrays, double* constants, long, Real* __restrict out) {',
        *(f"const Real {name} = constants[{i}];" for i, name in enumerate(work.constants)),
        *(
            f"const Real* __restrict all_{name} = arrays[{i}];"
            for i, name in enumerate([*work.axes, *work.arrays])
        ),
        "double total = 0;",
    ]
    at = "0"
    for d, r in enumerate(work.ranges):
        if d == 0:
            lines.append(
                f"#pragma omp parallel for {'' if in_vectors else 'simd'} collapse({shared}){total}"
            )
        elif d == in_vectors:
            lines.append(f"#pragma omp simd{total}")
        elif d > in_vectors:
            lines.append("#pragma GCC unroll 8")
        lines.append(f"for (long i{d} = {r.start}; i{d} < {r.stop}; ++i{d}) {{")
        at = f"({at}) * {work.shape[d]} + i{d}"
        if d >= shared - 1:
            own = range(shared) if d == shared - 1 else [d]
            lines += [
                f"const Real {work.axes[e]} = all_{work.axes[e]}[i{e}];" for e in own if work.axes
            ]
    lines += [f"const Real {name} = all_{name}[{at}];" for name in work.arrays]
    definitions, results = dialects.c_code(work.python, is_eager)
    lines.append(definitions)
    for c, result in enumerate(results):
        place = f"({at}) * {len(results)} + {c}"
        if work.components == "first":
            place = f"{c * work.points}L + {at}"
        lines.append(f"total += {result};" if work.is_sum else f"out[{place}] = {result};")
    return "\n".join([*lines, "}" * rank, "*out = total;" if work.is_sum else "", "}"])


def _compiled(source: str) -> Any:
    compiler = os.environ.get("CXX", "g++")
    with tempfile.TemporaryDirectory() as folder:
        built, library = f"{folder}/peer.o", f"{folder}/peer.so"
        command = [compiler, *_FLAGS, "-x", "c++", "-c", "-", "-o", built]
        subprocess.run(command, input=source, text=True, check=True)
        # Linking with -Ofast would flush subnormals in the whole process.
        subprocess.run([compiler, "-shared", "-fopenmp", built, "-o", library], check=True)
        return ctypes.CDLL(library).peer


def cpp_peer(case: Case) -> Iterator[Contender]:
    work = case.work
    if isinstance(work, ArrayRow):
        addresses = [ctypes.c_void_p(a.ctypes.data) for a in (case.out, *case.arrays.values())]
        for source in work.loops:
            compiled = _compiled(loops.for_cpp(work, source))
            yield Contender("C++", functools.partial(compiled, *addresses))
        return
    if work.is_stencil:
        functions = [library().stencil]
    else:
        styles = (False, True) if "where" in work.python else (False,)
        functions = [_compiled(_loop_source(work, is_eager)) for is_eager in styles]
    arrays = _pointers((case.coordinates | case.arrays).values())
    arguments = arrays, _constants(work), ctypes.c_long(work.shape[-1])

    def into_new(function: Any) -> Any:
        out = np.empty(work.shape)
        function(*arguments, out.ctypes)
        return out

    for function in functions:
        if work.is_fresh:
            yield Contender("C++", functools.partial(into_new, function), lambda r: r)
        else:
            out = ctypes.c_void_p(case.out.ctypes.data)
            yield Contender("C++", functools.partial(function, *arguments, out))


def muparser_peer(case: Case) -> Iterator[Contender]:
    work = case.work
    if isinstance(work, ArrayRow) or work.arrays:
        return
    if work.is_fresh or work.dtype != "float64" or "erf" in work.python:
        return
    patterns = {"**": "({}^{})", "where": "({} ? {} : {})"}
    definitions, (result,) = dialects.statements(work.python)
    parts = [f"{name} = {dialects.spell(value, patterns)}" for name, value in definitions]
    formula = ", ".join([*parts, dialects.spell(result, patterns)])
    names = [name.encode() for name in (*work.axes, *dict(definitions), *work.constants)]
    rank = len(work.shape)
    starts = zip(case.coordinates.values(), work.ranges, strict=True)
    out = case.out[(*work.region, ...)]
    arguments = (
        formula.encode(),
        (ctypes.c_char_p * len(names))(*names),
        *map(ctypes.c_size_t, (rank, len(definitions), len(work.constants))),
        _constants(work),
        _pointers(values[r.start :] for values, r in starts),
        (ctypes.c_long * rank)(*work.extents),
        None if work.is_sum else (ctypes.c_long * rank)(*(s // 8 for s in out.strides)),
        out.ctypes,
    )
    yield Contender("muparser", functools.partial(library().run_muparser, *arguments))


def ceiling(case: Case) -> Iterator[Contender]:
    """A fill of as many bytes as the row writes, or if it reads, a copy with as much traffic."""
    if not case.work.arrays:
        run = functools.partial(
            library().fill, case.out.ctypes, ctypes.c_size_t(traffic(case.work))
        )
    else:
        half = traffic(case.work) // 128 * 64
        spare = aligned((2, half), "uint8")
        run = functools.partial(
            library().copy, spare[0].ctypes, spare[1].ctypes, ctypes.c_size_t(half)
        )
    for streams in (True, False):
        yield Contender("ceiling", functools.partial(run, streams), is_checked=False)
