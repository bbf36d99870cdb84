"""Evaluates a formula lazily, chunk by chunk, on Dask's threads or on a cluster."""

import dataclasses
import math
import re
import secrets
from collections.abc import Mapping
from typing import Any

import numpy as np

from . import _blocks, _core, _host_arrays, _keywords, _operands, _sympy
from ._axes import Axes, as_axes
from ._engine import Engine
from ._errors import Error
from ._outline import core_engine, is_lazy, outline

try:
    import dask.array as da
    from dask.delayed import delayed
except ImportError as error:
    raise ImportError("gridjit.dask needs Dask: pip install 'gridjit[dask]'") from error

from ._halos import Chunks, Reach

__all__ = ["eval"]

_TOTALS_PER_TASK = 16
_BYTES_OF_TOTALS_PER_TASK = 64 << 20
# The engine unrolls sums of up to this many terms, so a block has all of them.
_LONGEST_JOINED = 48
# So many fill any chunk, and NumPy has no type of 2 GiB.
_MOST_VALUES = 1 << 27


def eval(
    formula: str,
    axes: Axes | None = None,
    inputs: Mapping[str, Any] | None = None,
    *,
    chunks: Any = None,
    engine: Engine | None = None,
    **keywords: Any,
) -> Any:
    """As ``gridjit.eval``, but returns a lazy ``dask.array.Array``, or a dict of several.

    Each chunk has the bits that a single call gives there. A stencil takes its halo from the
    neighbouring chunks. Reductions, bins and scatters are combined across chunks, wherever they
    stand; their sums differ from a single call's by rounding.

    Args:
        inputs: May have Dask arrays. One that is gathered from, as by ``u[id[i]]``, or that a
            running reduction runs along, must be in one chunk along that dimension.
        chunks: As in Dask: one size for all axes, one for each, or a dict by their names or
            positions. Without axes, the indices stand for them. By default those of the Dask
            inputs, else "auto".
        engine: One with definitions, which must pickle if the workers are other processes.

    Keyword Args:
        device: "cuda" runs each chunk on its worker's GPU. Chunks come back as NumPy arrays,
            unless those of an input are CuPy's.
        threads: Of each chunk, by default 1, since Dask runs one on each core.

    Raises:
        Error: At once, if the formula is wrong or cannot be split.
    """
    if _sympy.is_expression(formula):
        return _sympy.evaluate(eval, formula, axes, inputs, keywords | {"chunks": chunks})
    axes = as_axes(axes)
    inputs, options = _keywords.split(
        core_engine(engine), formula, axes, inputs, keywords, chunks=chunks, engine=engine
    )
    if options.get("progress") is not None:
        raise Error("a lazy result has no progress of its own; use Dask's progress bar")
    lazy = [value for value in inputs.values() if is_lazy(value)]
    like = next((a._meta for a in lazy if _operands.library_of(a._meta) == "cupy"), None)
    defaults = {"threads": 1, "device": "cpu" if like is None else "cuda"}
    if re.search(r"randn?\b", formula):
        # All chunks, and each computation of them, share one draw.
        defaults["seed"] = secrets.randbits(64)
    options = defaults | {name: value for name, value in options.items() if value is not None}
    if options["device"] == "auto" and like is not None:
        options["device"] = "cuda"
    results = _Graph(formula, axes, inputs, options, chunks, like, engine).results()
    return results if len(results) > 1 else results.popitem()[1]


class _Graph:
    def __init__(
        self,
        formula: str,
        axes: Axes | None,
        inputs: Mapping[str, Any] | None,
        options: dict[str, Any],
        chunks: Any,
        like: Any,
        engine: Engine | None,
    ) -> None:
        call, self._arrays = outline(formula, axes, inputs, options, engine)
        split = call.split()
        by_position = list(call.axes or _loop_names(split))
        cuts = [
            (name, d)
            for name, array in self._arrays.items()
            for d, count in enumerate(array.numblocks if is_lazy(array) else ())
            if count > 1
        ]
        # Each task makes the split anew, so it is spared cuts that change nothing.
        if _operands_by_stage(across := split.across(cuts)) != _operands_by_stage(split):
            call, split = dataclasses.replace(call, cuts=tuple(cuts)), across
        self._split = split
        self._stages = split.stages
        self._description = split.description
        self._call = delayed(call, pure=True, traverse=False)
        self._like = None if options["device"] == "cpu" else like
        self._asked = _chunks_by_name(chunks, by_position, _loop_names(split))
        self._built: list[Any] = []
        for name, array in self._arrays.items():
            if is_lazy(array) and isinstance(array._meta, np.ndarray):
                _host_arrays.require_bare(array._meta, f"each chunk of {name}")

    def results(self) -> dict[str, Any]:
        results = dict.fromkeys(result.name for result in self._description.results)
        for number, stage in enumerate(self._stages):
            blocks = self._map_blocks(number, stage)
            if stage.result is None:
                blocks = self._combine(number, stage, blocks)
            else:
                results[self._description.results[stage.result].name] = blocks
            self._built.append(blocks)
        return results

    def _part_of(self, operand: _core.Operand, stage: _core.Stage, reach: Reach) -> Any:
        """What the stage's loops run over, or all of an array that has a halo."""
        if operand.stage is not None:
            return self._built[operand.stage]
        array = self._arrays[operand.input]
        if not is_lazy(array):
            array = _operands.on_host(array)
        for d in sorted(reach.whole):
            if is_lazy(array) and array.numblocks[d] > 1 and array.shape[d] > _LONGEST_JOINED:
                raise Error(
                    f"each chunk would need all of the Dask array {operand.input} along dimension "
                    f"{d}, as for a running reduction, a gather, a reduction in a loop, or "
                    f"subscripts that lie far apart; rechunk it with {{{d}: -1}}, or in the last "
                    "case give it under a name for each",
                    "unsupported",
                )
        if reach.with_halo:
            return array if is_lazy(array) else da.from_array(array)
        return array[_steps_of(operand, stage)] if operand.dimensions else array

    def _chunks_of(
        self, stage: _core.Stage, parts: list[Any], reaches: list[Reach]
    ) -> list[Chunks]:
        plain: list[tuple[int, Chunks]] = []
        shifted: list[tuple[int, Chunks]] = []
        for operand, part, reach in zip(stage.operands, parts, reaches, strict=True):
            if operand.stage is None and not is_lazy(self._arrays[operand.input]):
                continue
            shifted += reach.chunks_to_follow(part)
            steps = _steps_of(operand, stage) if reach.with_halo else ...
            owns = zip(operand.dimensions, part[steps].chunks, strict=True)
            plain += [(d.loop, own) for d, own in owns if d.loop is not None]
        followed: dict[int, Chunks] = {}
        for i, own in plain + shifted:
            if len(own) > len(followed.get(i, ())):
                followed[i] = tuple(size for size in own if size > 0)
        wanted = []
        for i, loop in enumerate(stage.loops):
            asked = self._asked.get(loop.name, self._asked.get(None))
            # A region cuts the results, but no reduction.
            if (
                isinstance(asked, tuple | list)
                and sum(asked) != loop.extent
                and stage.result is None
            ):
                asked = max(asked)
            wanted.append(followed.get(i, "auto") if asked is None else asked)
        shape = tuple(loop.extent for loop in stage.loops)
        if 0 in shape:
            return [(extent,) for extent in shape]
        values = math.prod(d.extent for d in stage.output if d.loop is None)
        if all(loop.is_reduced for loop in stage.loops):
            # Smaller blocks would each still give all the cells of bins.
            values = 1
        widest = np.dtype((np.void, 8 * min(max(values, 1), _MOST_VALUES)))
        try:
            chunks = da.core.normalize_chunks(tuple(wanted), shape, dtype=widest) if shape else ()
        except (TypeError, ValueError, ZeroDivisionError) as error:
            raise Error(
                f"the chunks {tuple(wanted)} do not suit the shape {shape}: {error}"
            ) from None
        return [tuple(size for size in sizes if size > 0) for sizes in chunks]

    def _map_blocks(self, number: int, stage: _core.Stage) -> Any:
        reaches = [Reach(self._split, number, o) for o in range(len(stage.operands))]
        parts = [
            self._part_of(operand, stage, reach)
            for operand, reach in zip(stage.operands, reaches, strict=True)
        ]
        chunks = self._chunks_of(stage, parts, reaches)
        counts = tuple(map(len, chunks))
        numbers = da.map_blocks(
            _blocks.number_block,
            counts=counts,
            chunks=tuple((1,) * count for count in counts),
            meta=np.empty((0,) * len(counts), np.int64),
        )
        loops = tuple(f"loop {i}" for i in range(len(counts)))
        arguments = [self._call, None, numbers, loops]
        for o, (operand, part) in enumerate(zip(stage.operands, parts, strict=True)):
            if reaches[o].with_halo:
                arguments += [reaches[o].parts(part, chunks, self._call.key), loops]
                continue
            own = tuple(
                (d.extent,) if d.loop is None else chunks[d.loop] for d in operand.dimensions
            )
            part = part.rechunk(own) if is_lazy(part) else da.from_array(part, own)
            arguments += [part, _labels(operand.dimensions, f"operand {o}")]

        labels = _labels(stage.output, "output")
        sizes = {f"loop {i}": sizes for i, sizes in enumerate(chunks)}
        for i, loop in enumerate(stage.loops):
            if loop.is_reduced:
                labels += (f"loop {i}",)
                sizes[f"loop {i}"] = (1,) * counts[i]
        is_result = stage.result is not None
        dtype = "int64" if stage.result is None else self._description.results[stage.result].dtype
        like = self._like if is_result else None
        return da.blockwise(
            _blocks.run_block,
            labels,
            *arguments,
            token="gridjit",
            new_axes={
                f"output {i}": d.extent for i, d in enumerate(stage.output) if d.loop is None
            },
            adjust_chunks=sizes,
            align_arrays=False,
            meta=np.empty((0,) * len(labels), dtype) if like is None else like.astype(dtype),
            stage=number,
            edges=[np.cumsum((0, *each)) for each in chunks],
            to_cupy=like is not None,
        )

    def _combine(self, number: int, stage: _core.Stage, totals: Any) -> Any:
        """A tree, in a fixed order, so that a sum repeats exactly."""
        kept = len(stage.output)
        fitting = _BYTES_OF_TOTALS_PER_TASK // (8 * max(math.prod(totals.chunksize), 1))
        per_task = min(max(fitting, 2), _TOTALS_PER_TASK)
        for d in reversed(range(kept, totals.ndim)):
            while totals.shape[d] > 1:
                totals = totals.rechunk({d: per_task})
                labels = tuple(range(totals.ndim))
                totals = da.blockwise(
                    _blocks.combine_blocks,
                    labels,
                    *(self._call, None, totals, labels),
                    token="gridjit-combine",
                    adjust_chunks={d: 1},
                    meta=totals._meta,
                    stage=number,
                    reduced=totals.ndim - kept,
                )
        return totals[(..., *(0,) * (totals.ndim - kept))]


def _operands_by_stage(split: _core.Split) -> list[int]:
    return [len(stage.operands) for stage in split.stages]


def _loop_names(split: _core.Split) -> list[str]:
    names = (loop.name for stage in split.stages for loop in stage.loops if loop.name)
    return list(dict.fromkeys(names))


def _steps_of(operand: _core.Operand, stage: _core.Stage) -> tuple[slice, ...]:
    return tuple(
        slice(None) if d.loop is None else slice(d.first, d.first + stage.loops[d.loop].extent)
        for d in operand.dimensions
    )


def _labels(dimensions: list[_core.Dimension], owner: str) -> tuple[str, ...]:
    return tuple(
        f"{owner} {i}" if dimension.loop is None else f"loop {dimension.loop}"
        for i, dimension in enumerate(dimensions)
    )


def _chunks_by_name(chunks: Any, names: list[str], loops: list[str]) -> dict[str | None, Any]:
    """None stands for all. `names` have positions, and `loops` may have more, of indices."""
    if not names and isinstance(chunks, tuple | list | Mapping) and chunks:
        raise Error("there are no axes, so give one size for all, or rechunk the inputs")
    if isinstance(chunks, tuple | list):
        if len(chunks) != len(names):
            raise Error(f"chunks has {len(chunks)} entries, but the axes are {names}")
        chunks = dict(enumerate(chunks))
    if not isinstance(chunks, Mapping):
        return {None: chunks}
    by_name: dict[str | None, Any] = {}
    for key, sizes in chunks.items():
        name = names[key] if isinstance(key, int) and -len(names) <= key < len(names) else key
        if name not in names + loops:
            raise Error(f"chunks has {key!r}, but the axes are {names}")
        by_name[name] = -1 if sizes is None else sizes
    return by_name
