"""What a Dask worker does with one chunk."""

import importlib
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core, _operands
from ._device_array import DeviceArray
from ._outline import Outline


def number_block(block_id: tuple[int, ...], counts: tuple[int, ...]) -> NDArray[np.int64]:
    return np.full((1,) * len(counts), np.ravel_multi_index(block_id, counts) if counts else 0)


def run_block(
    call: Outline,
    number: NDArray[np.int64],
    *chunks: Any,
    stage: int,
    edges: list[NDArray[np.int64]],
    to_cupy: bool,
) -> Any:
    """`edges` are those of the blocks, by loop. Totals keep a dimension for each reduced loop."""
    split = call.split()
    plan = split.stages[stage]
    place = np.unravel_index(number.item(), [len(each) - 1 for each in edges]) if edges else ()
    block = [(int(each[at]), int(each[at + 1])) for each, at in zip(edges, place, strict=True)]
    operands = [
        _core.copy_to(_as_array(chunk, operand.input), _device_of(call))
        for chunk, operand in zip(chunks, plan.operands, strict=True)
    ]
    output = split.run(stage, block, operands)
    if plan.result is None:
        totals = _operands.on_host(output)
        return totals.reshape(totals.shape + (1,) * sum(loop.is_reduced for loop in plan.loops))
    if to_cupy and isinstance(output, _core.Array):
        return importlib.import_module("cupy").from_dlpack(DeviceArray(output))
    return _operands.on_host(output)


def combine_blocks(call: Outline, parts: NDArray[np.int64], *, stage: int, reduced: int) -> Any:
    kept = parts.shape[: parts.ndim - reduced]
    stacked = parts.reshape((*kept, math.prod(parts.shape[len(kept) :])))
    return call.split().combine(stage, stacked).reshape(kept + (1,) * reduced)


def _device_of(call: Outline) -> str:
    device = str(call.options["device"])
    # As in any call, `auto` follows the arrays, and chunks that are not CuPy's are on the host.
    return "cpu" if device == "auto" else device


def _as_array(chunk: Any, name: str) -> _operands.Array:
    # Dask nests a chunk in a list for each dimension that the output lacks.
    while isinstance(chunk, list):
        (chunk,) = chunk
    if isinstance(chunk, np.generic | int | float | complex):
        chunk = np.asarray(chunk)
    return _operands.input_array(chunk, f"a chunk of {name}")
