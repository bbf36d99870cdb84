"""Hand-written CUDA kernels, CuPy, cuBLAS and the GPU's ceilings."""

import functools
import math
from collections.abc import Container, Iterator
from ctypes import c_size_t, c_uint64
from typing import Any

import numpy as np

import gridjit as gj

from . import array_forms, array_peers, cuda_driver, dialects
from .array_kernels import PARTIAL_DOUBLES, THREADS
from .array_rows import MATMUL, ArrayRow
from .case import Case, traffic
from .harness import Contender, Run
from .loops import C_TYPES
from .workloads import Workload

_SWEEP = 16
_STENCIL = """
const Real* u = arrays.at[1] + at;
arrays.at[0][at] = u[-N * N] + u[N * N] + u[-N] + u[N] + u[-1] + u[1] - 6 * u[0];"""
_ARRAY_HEAD = """
typedef double Real;
struct alignas(16) complex { double x, y; };
#ifndef __CUDACC_RTC__  // The stand-in driver has only exact functions.
#define rsqrt(x) (1 / sqrt(x))
#endif
"""
# Temporaries of tens of megabytes, so that CuPy's launches cost little beside their work.
_CUPY_BLOCKS = 256
_BLOCK_SUM = f"""
shared[threadIdx.x] = total;
for (unsigned half = {THREADS // 2}; half > 0; half /= 2) {{
  __syncthreads();
  if (threadIdx.x < half) shared[threadIdx.x] += shared[threadIdx.x + half];
}}
if (threadIdx.x == 0) atomicAdd(arrays.at[0], (Real)shared[0]);"""


def _head(work: Workload) -> str:
    constants = "".join(f"constexpr Real {x} = {value!r};\n" for x, value in work.constants.items())
    real = "float" if work.dtype == "float32" else "double"
    return f"typedef {real} Real;\nconstexpr long long N = {work.shape[-1]};\n{constants}"


def _coordinate(work: Workload, d: int) -> str:
    # Past 2^24, a float no longer holds the index.
    real = "double" if work.shape[d] > 2**24 else "Real"
    return f"const Real {work.axes[d]} = i{d} * {real}(6.0 / {work.shape[d] - 1}) - 3;"


def _place(work: Workload, first: int = 0, number: str = "i") -> list[str]:
    """From a point's number to its indices, its coordinates and its element `at`."""
    lines, stride = [f"unsigned rest = {number};", "long long at = 0;"], 1
    for d in range(first, len(work.shape))[::-1]:
        count, start = len(work.ranges[d]), work.ranges[d].start
        lines.append(f"const unsigned i{d} = rest % {count} + {start}; rest /= {count};")
        lines += [f"at += i{d} * {stride}LL;", _coordinate(work, d) if work.axes else ""]
        stride *= work.shape[d]
    return lines


def _point(work: Workload) -> list[str]:
    """Computes and stores the element `at`."""
    if work.is_stencil:
        return [_STENCIL]
    definitions, results = dialects.c_code(work.python)
    lines = [f"const Real {x} = arrays.at[{a + 1}][at];" for a, x in enumerate(work.arrays)]
    lines.append(definitions)
    for c, result in enumerate(results):
        is_planar = work.components == "first"
        place = f"{c * work.points}LL + at" if is_planar else f"at * {len(results)} + {c}"
        lines.append(f"arrays.at[0][{place}] = {result};")
    return lines


def _bodies(work: Workload) -> Iterator[tuple[list[str], int]]:
    """The ways to write the kernel, each with its threads."""
    rows, columns = work.extents[0], work.points // work.extents[0]
    guard = f"if (i >= {work.points}U) return;"
    if work.is_sum:
        # A thread adds a line along the first axis, and a block adds its threads.
        definitions, results = dialects.c_code(work.python)
        lines = [*_place(work, 1), "Real total = 0;"]
        lines.append(f"for (unsigned i0 = 0; i0 < {rows} && i < {columns}; ++i0) {{")
        lines += [_coordinate(work, 0), definitions, f"total += {results[0]};", "}", _BLOCK_SUM]
        yield lines, columns
        return
    yield [guard, *_place(work), *_point(work)], work.points

    # A thread takes four points a block apart, so that their loads and arithmetic overlap.
    block = THREADS
    lines = ["#pragma unroll", "for (unsigned k = 0; k < 4; ++k) {"]
    lines.append(f"const unsigned point = (blockIdx.x * 4 + k) * {block} + threadIdx.x;")
    lines += [
        f"if (point >= {work.points}U) return;",
        *_place(work, 0, "point"),
        *_point(work),
        "}",
    ]
    yield lines, -(-work.points // (4 * block)) * block

    # A thread sweeps along the first axis, so that the compiler hoists what the others decide.
    if columns >= 32:
        threads, start = columns * -(-rows // _SWEEP), work.ranges[0].start
        lines = [f"if (i >= {threads}U) return;", *_place(work, 1), "const long long column = at;"]
        lines += [f"const unsigned first = {start} + rest * {_SWEEP};", "#pragma unroll 4"]
        lines.append(
            f"for (unsigned i0 = first; i0 < min(first + {_SWEEP}, {start + rows}U); ++i0) {{"
        )
        lines.append(f"at = column + i0 * {math.prod(work.shape[1:])}LL;")
        yield [*lines, _coordinate(work, 0) if work.axes else "", *_point(work), "}"], threads


def _clear(array: gj.DeviceArray, size: int) -> Any:
    arguments = c_uint64(cuda_driver.address(array)), 0, c_size_t(size // 4), None
    return functools.partial(cuda_driver.driver(), "cuMemsetD32Async", *arguments)


def in_turn(steps: list[Any]) -> None:
    for step in steps:
        step()


def array_launches(case: Case, writable: Container[str] = ()) -> Iterator[Run]:
    work = case.work
    assert isinstance(work, ArrayRow)
    head = _ARRAY_HEAD + "".join(
        f"constexpr {'unsigned' if x in work.extents else 'double'} {x} = {value!r};\n"
        for x, value in work.numbers.items()
    )
    types = {"out": C_TYPES[work.dtype], "partial": "double"}
    types |= {x: "const " * (x not in writable) + C_TYPES[a.dtype] for x, a in work.arrays.items()}
    partial = gj.eval("0.5", {"i": gj.range(PARTIAL_DOUBLES)}, device=case.device)
    arrays = [case.out, partial, *case.arrays.values()]
    for body, threads, shared_doubles in work.launches:
        # The compiler trusts `__restrict__` on parameters more than on locals.
        parameters = ", ".join(f"{kind}* __restrict__ {x}" for x, kind in types.items())
        arguments = ", ".join(f"({kind}*)arrays.at[{a}]" for a, kind in enumerate(types.values()))
        called = f"[&]({parameters}) {{{body}\n}}({arguments});"
        yield cuda_driver.kernel(head, called, threads, arrays, shared_doubles)


def hand_kernel_peer(case: Case) -> Iterator[Contender]:
    work = case.work
    if isinstance(work, ArrayRow):
        yield Contender("CUDA", functools.partial(in_turn, list(array_launches(case))))
        return
    arrays = [case.out, *case.arrays.values()]
    for lines, threads in _bodies(work):
        body = "\n".join(lines)
        launch = cuda_driver.kernel(_head(work), body, threads, arrays, THREADS * work.is_sum)
        steps = [_clear(case.out, case.out.dtype.itemsize), launch] if work.is_sum else [launch]
        yield Contender("CUDA", functools.partial(in_turn, steps))


def cublas_peer(case: Case) -> Iterator[Contender]:
    """CuPy's `matmul` calls it."""
    if isinstance(case.work, ArrayRow) and MATMUL in case.work.in_place:
        import cupy

        a, b, out = map(cupy.from_dlpack, (*case.arrays.values(), case.out))
        yield Contender("cuBLAS", functools.partial(cupy.matmul, a, b, out=out))


def cupy_peer(case: Case) -> Iterator[Contender]:
    import cupy

    work = case.work
    out = cupy.from_dlpack(case.out)
    given = {name: cupy.asarray(values) for name, values in case.coordinates.items()}
    given |= {name: cupy.from_dlpack(array) for name, array in case.arrays.items()}
    if isinstance(work, ArrayRow):
        yield from array_peers.eager_ways("CuPy", work, cupy, given, out, _CUPY_BLOCKS)
        return
    operands = array_forms.operands(work, given)
    types = [f"{work.dtype} {name}" for name in operands]
    definitions, results = dialects.c_code(work.python)
    if work.is_sum:
        # A ReductionKernel with one result would run in one block. So a thread adds a line along
        # the first axis, and CUB adds the lines.
        (first, along), *others = operands.items()
        add_line = cupy.ElementwiseKernel(
            ", ".join([f"raw {work.dtype} along", *types[1:]]),
            "float64 line",
            f"Real total = 0; for (int step = 0; step < {along.size}; ++step) {{"
            f"const Real {first} = along[step]; {definitions} total += {results[0]};"
            "} line = total;",
            preamble=_head(work),
        )
        lines = cupy.empty(work.extents[1:])
        arguments = along.ravel(), *(values[0] for _, values in others), lines
        yield Contender("CuPy", lambda: add_line(*arguments).sum(), lambda total: total)
        return
    parts = [out[work.region]]
    if work.components:
        parts = list(cupy.moveaxis(out, work.component_axis, 0))
    elementwise = cupy.ElementwiseKernel(
        ", ".join(types),
        ", ".join(f"{work.dtype} out{c}" for c in range(len(parts))),
        definitions + "".join(f"out{c} = {result};" for c, result in enumerate(results)),
        preamble=_head(work),
    )
    if work.is_fresh:
        yield Contender("CuPy", lambda: elementwise(*operands.values()), lambda result: result)
    else:
        yield Contender("CuPy", lambda: elementwise(*operands.values(), *parts))


def ceiling(case: Case) -> Iterator[Contender]:
    """A fill of as many bytes as the row writes, or if it reads, a copy with as much traffic."""
    if not case.work.arrays:
        yield Contender("ceiling", _clear(case.out, traffic(case.work)), is_checked=False)
        return
    half = traffic(case.work) // 512 * 256
    spare = gj.eval("0", {"i": gj.range(2 * half)}, device=case.device, dtype=np.uint8)
    start = cuda_driver.address(spare)
    arguments = c_uint64(start + half), c_uint64(start), c_size_t(half), None
    yield Contender(
        "ceiling",
        lambda: (cuda_driver.driver()("cuMemcpyDtoDAsync_v2", *arguments), spare),
        is_checked=False,
    )
