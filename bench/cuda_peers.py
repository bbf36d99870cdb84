"""A CUDA kernel of the row's rank, CuPy's ElementwiseKernel and the GPU's ceilings."""

import functools
import math
from collections.abc import Iterator
from ctypes import c_size_t, c_uint64
from typing import Any

import numpy as np

import gridjit as gj

from . import array_forms, cuda_driver, dialects
from .case import Case
from .harness import Contender
from .workloads import Workload

_SWEEP = 16
_STENCIL = """
const Real* u = arrays.at[1] + at;
arrays.at[0][at] = u[-N * N] + u[N * N] + u[-N] + u[N] + u[-1] + u[1] - 6 * u[0];"""
_PLACES = {
    "C": """const unsigned k = i % N, m = i / N % 4, n = i / N / 4;
auto at = [&](unsigned a, unsigned b) { return (a * 4 + b) * N + k; };
const Real shift = W[n * N + k] - W[m * N + k], decay = gamma[n * 4 + m];""",
    "F": """const unsigned n = i % 4, m = i / 4 % 4, k = i / 16;
auto at = [&](unsigned a, unsigned b) { return k * 16 + b * 4 + a; };
const Real shift = W[k * 4 + n] - W[k * 4 + m], decay = gamma[m * 4 + n];""",
}
_COMMUTATOR = """
struct alignas(16) Z { Real x, y; } s{0, 0};
auto z = [&](int array, unsigned a, unsigned b) { return ((const Z*)arrays.at[array])[at(a, b)]; };
auto add = [&](Real sign, Z a, Z b) {
  s.x += sign * (a.x * b.x - a.y * b.y);
  s.y += sign * (a.x * b.y + a.y * b.x);
};
for (unsigned j = 0; j < 4; ++j) add(1, z(1, n, j), z(2, j, m)), add(-1, z(2, n, j), z(1, j, m));
add(1, z(3, n, n), z(2, n, m)), add(-1, z(3, m, m), z(2, n, m));
const Z u = z(1, n, m);
((Z*)arrays.at[0])[at(n, m)] = {G1 * shift * u.y - G2 * E * s.y - decay * u.x,
                                G2 * E * s.x - G1 * shift * u.x - decay * u.y};"""
_BLOCK_SUM = f"""
extern __shared__ double shared[];
shared[threadIdx.x] = total;
for (unsigned half = {cuda_driver.THREADS // 2}; half > 0; half /= 2) {{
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
    if work.kind == "stencil":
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
    if work.kind == "commutator":
        arrays = "const Real *W = arrays.at[4], *gamma = arrays.at[5];"
        yield [guard, arrays, _PLACES[work.order], _COMMUTATOR], work.points
        return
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
    block = cuda_driver.THREADS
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


def _in_turn(steps: list[Any]) -> None:
    for step in steps:
        step()


def hand_kernel_peer(case: Case) -> Iterator[Contender]:
    arrays = [case.out, *case.arrays.values()]
    for lines, threads in _bodies(case.work):
        launch = cuda_driver.kernel(_head(case.work), "\n".join(lines), threads, arrays)
        steps = (
            [_clear(case.out, case.out.dtype.itemsize), launch] if case.work.is_sum else [launch]
        )
        yield Contender("CUDA", functools.partial(_in_turn, steps))


def cupy_peer(case: Case) -> Iterator[Contender]:
    import cupy

    work = case.work
    out = cupy.from_dlpack(case.out)
    given = {name: cupy.asarray(values) for name, values in case.coordinates.items()}
    given |= {name: cupy.from_dlpack(array) for name, array in case.arrays.items()}
    if work.kind == "commutator":
        head = _head(work) + "struct Arrays { Real* at[6]; };"
        names = ["out", *work.arrays]
        body = "const Arrays arrays{{{}}};".format(", ".join(f"(Real*)&{x}_[0]" for x in names))
        body += "const Real *W = arrays.at[4], *gamma = arrays.at[5];"
        types = [f"raw {given[x].dtype} {x}_" for x in work.arrays]
        elementwise = cupy.ElementwiseKernel(
            ", ".join(types),
            "raw complex128 out_",
            body + _PLACES[work.order] + _COMMUTATOR,
            preamble=head,
        )
        yield Contender("CuPy", lambda: elementwise(*given.values(), out, size=work.points))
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
        yield Contender("ceiling", _clear(case.out, case.work.traffic), is_checked=False)
        return
    half = case.work.traffic // 512 * 256
    spare = gj.eval("0", {"i": gj.range(2 * half)}, device=case.device, dtype=np.uint8)
    start = cuda_driver.address(spare)
    arguments = c_uint64(start + half), c_uint64(start), c_size_t(half), None
    yield Contender(
        "ceiling",
        lambda: (cuda_driver.driver()("cuMemcpyDtoDAsync_v2", *arguments), spare),
        is_checked=False,
    )
