"""The little of CUDA's driver and NVRTC that the hand-written kernels and the stopwatch need."""

import ctypes
import functools
import hashlib
import os
import pathlib
import re
import statistics
import time
from collections.abc import Callable, Sequence
from ctypes import byref, c_size_t, c_uint64, c_void_p
from typing import Any

import gridjit as gj

from .array_kernels import THREADS
from .harness import Contender


def _caller(library: ctypes.CDLL) -> Callable[..., None]:
    def call(name: str, *arguments: Any) -> None:
        if status := getattr(library, name)(*arguments):
            raise SystemExit(f"{name} failed with {status}")

    return call


@functools.cache
def driver() -> Callable[..., None]:
    """The first GPU's primary context stays current."""
    call, context = _caller(ctypes.CDLL("libcuda.so.1")), c_void_p()
    call("cuInit", 0)
    call("cuDevicePrimaryCtxRetain", byref(context), 0)
    call("cuCtxPushCurrent_v2", context)
    return call


def address(array: gj.DeviceArray) -> int:
    return int(array.__cuda_array_interface__["data"][0])


def cubin(source: str, arch: str, *flags: str) -> Any:
    found = re.match(r"NVRTC (\d+)\S* \((.*), ", gj.info()["nvrtc"][0])
    assert found
    call, program, size = _caller(ctypes.CDLL(found[2])), c_void_p(), c_size_t()
    options = [flag.encode() for flag in (f"--gpu-architecture={arch}", *flags)]
    if int(found[1]) > 12:
        # NVRTC's cache reaches into private parts of the driver, which the stand-in lacks.
        options.append(b"--no-cache")
    call("nvrtcCreateProgram", byref(program), source.encode(), b"peer.cu", 0, None, None)
    call("nvrtcCompileProgram", program, len(options), (ctypes.c_char_p * len(options))(*options))
    call("nvrtcGetCUBINSize", program, byref(size))
    image = ctypes.create_string_buffer(size.value)
    call("nvrtcGetCUBIN", program, image)
    call("nvrtcDestroyProgram", byref(program))
    return image


def kernel(
    head: str, body: str, threads: int, arrays: Sequence[gj.DeviceArray], shared_doubles: int = 0
) -> Callable[[], None]:
    """`body` sees its thread's number `i`, the addresses `arrays.at`, and `shared`."""
    name = "peer_" + hashlib.sha256((head + body).encode()).hexdigest()[:16]
    source = f"""{head}
struct Arrays {{ Real* __restrict__ at[{len(arrays)}]; }};
extern "C" __global__ void {name}(const Arrays arrays) {{
  const unsigned i = blockIdx.x * {THREADS} + threadIdx.x;
  {"extern __shared__ double shared[];" if shared_doubles else ""}
{body}
}}
"""
    # The stand-in driver runs a kernel from its source.
    if folder := os.environ.get("GRIDJIT_DUMP_DIR"):
        pathlib.Path(folder, f"{name}.cu").write_text(source)
    module, function = c_void_p(), c_void_p()
    driver()("cuModuleLoadData", byref(module), cubin(source, gj.info()["gpus"][0]["arch"]))
    driver()("cuModuleGetFunction", byref(function), module, name.encode())
    addresses = (c_uint64 * len(arrays))(*map(address, arrays))
    parameters = ctypes.pointer(ctypes.pointer(addresses))
    shape = -(-threads // THREADS), 1, 1, THREADS, 1, 1, 8 * shared_doubles

    def launch(_kept_alive: object = arrays) -> None:
        driver()("cuLaunchKernel", function, *shape, None, parameters, None)

    return launch


def seconds_to_finish(runs: int, contender: Contender) -> float:
    """From the call until the GPU has done its work, which is what gridjit's default call takes."""
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        contender.run()
        contender.finish()
        driver()("cuCtxSynchronize")
        times.append(time.perf_counter() - start)
    return statistics.median(times)
