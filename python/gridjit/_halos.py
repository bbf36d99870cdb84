"""Cuts out of a Dask array what each block of a stencil reads: its own part, and a halo.

The engine names a block's *reach* along each dimension. Of 30 elements in chunks of 10, the first
ten steps of `u[wrap(i-1)] + u[wrap(i+1)]` reach -1:11, which is the last element of chunk 2, all of
chunk 0 and the first element of chunk 1. Each such piece is a task, so only a slice of a neighbour
travels between workers, and one more task joins them.
"""

import bisect
import itertools
from collections.abc import Sequence
from typing import Any, TypeAlias

import dask.array as da
import numpy as np
from dask.array.chunk import getitem
from dask.array.core import concatenate3
from dask.base import tokenize
from dask.highlevelgraph import HighLevelGraph

from . import _core

Chunks: TypeAlias = tuple[int, ...]
_Span: TypeAlias = tuple[int, int]
# The number of a chunk, and the start and the end within it.
_Piece: TypeAlias = tuple[int, int, int]


class Reach:
    """Of one operand of one stage."""

    def __init__(self, split: _core.Split, stage: int, operand: int) -> None:
        self._split, self._stage, self._operand = split, stage, operand
        own = split.stages[stage]
        self._extents = [loop.extent for loop in own.loops]
        self._middle = [extent // 2 for extent in self._extents]
        dimensions = own.operands[operand].dimensions
        reads = self._of_point(self._middle)
        loopless = {d for d, dimension in enumerate(dimensions) if dimension.loop is None}
        # The dimensions that even one point needs all of, and the others that have no loop.
        self.whole = {d for d in loopless if reads[d] == (0, dimensions[d].extent)}
        self.with_halo = loopless - self.whole

    def _of_block(self, block: list[_Span]) -> list[_Span]:
        return self._split.reach(self._stage, block, self._operand)

    def _of_point(self, steps: list[int]) -> list[_Span]:
        return self._of_block([(step, step + 1) for step in steps])

    def chunks_to_follow(self, array: Any) -> list[tuple[int, Chunks]]:
        """For the first loop that moves along each halo: blocks that lie as the chunks do."""
        found = []
        for d in sorted(self.with_halo):
            begin, end = self._of_point(self._middle)[d]
            for loop, extent in enumerate(self._extents):
                if extent < 2:
                    continue
                before = [step - (i == loop) for i, step in enumerate(self._middle)]
                earlier = self._of_point(before)[d]
                factor = begin - earlier[0] or end - earlier[1]
                if factor == 0:
                    continue
                is_aligned = factor == 1 and extent == array.shape[d]
                centre = self._middle[loop] if is_aligned else (begin + end - 1) // 2
                edges = self._middle[loop] + (np.cumsum(array.chunks[d])[:-1] - centre) // factor
                steps = np.unique([0, *np.clip(edges, 0, extent), extent])
                # A subscript that wraps goes on past the last edge.
                most = max(max(array.chunks[d]) // abs(factor), 1)
                starts = [at for run in itertools.pairwise(steps) for at in range(*run, most)]
                found.append((loop, tuple(map(int, np.diff([*starts, extent])))))
                break
        return found

    def parts(self, array: Any, chunks: Sequence[Chunks], call_key: str) -> Any:
        """An array with a chunk for each block, which is its reach, whatever shape it claims."""
        token = tokenize(array.name, call_key, self._stage, self._operand, chunks)
        name = f"gridjit-halo-{token}"
        edges = [list(itertools.accumulate(sizes, initial=0)) for sizes in array.chunks]
        graph: dict[Any, Any] = {}
        sliced: dict[tuple[_Piece, ...], tuple[str, int]] = {}
        joined: dict[tuple[_Span, ...], tuple[Any, ...]] = {}

        def key_of(pieces: tuple[_Piece, ...]) -> Any:
            chunk = (array.name, *(number for number, _, _ in pieces))
            sizes = zip(pieces, array.chunks, strict=True)
            if all(end - begin == own[number] for (number, begin, end), own in sizes):
                return chunk
            if pieces not in sliced:
                sliced[pieces] = (f"gridjit-piece-{token}", len(sliced))
                slices = tuple(slice(begin, end) for _, begin, end in pieces)
                graph[sliced[pieces]] = (getitem, chunk, slices)
            return sliced[pieces]

        def nested(rest: list[list[_Piece]], chosen: tuple[_Piece, ...]) -> Any:
            return [nested(rest[1:], (*chosen, p)) for p in rest[0]] if rest else key_of(chosen)

        spans = [list(itertools.pairwise(itertools.accumulate(own, initial=0))) for own in chunks]
        for place in np.ndindex(*map(len, chunks)):
            reads = tuple(self._of_block([own[at] for own, at in zip(spans, place, strict=True)]))
            if reads in joined:
                graph[(name, *place)] = joined[reads]
                continue
            joined[reads] = (name, *place)
            pieces = [_pieces_of(*pair) for pair in zip(reads, edges, strict=True)]
            graph[joined[reads]] = (concatenate3, nested(pieces, ()))
        layers = HighLevelGraph.from_collections(name, graph, dependencies=[array])
        claimed = tuple((1,) * len(sizes) for sizes in chunks)
        return da.Array(layers, name, claimed, meta=np.empty((0,) * len(claimed), array.dtype))


def _pieces_of(span: _Span, edges: list[int]) -> list[_Piece]:
    """Elements outside the array count modulo its extent."""
    at, end = span
    if at == end:
        return [(0, 0, 0)]
    pieces = []
    while at < end:
        element = at % edges[-1]
        number = bisect.bisect_right(edges, element) - 1
        size = min(end - at, edges[number + 1] - element)
        pieces.append((number, element - edges[number], element - edges[number] + size))
        at += size
    return pieces
