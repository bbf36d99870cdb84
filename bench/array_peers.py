"""NumPy and numexpr."""

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np

from . import array_forms, dialects
from .array_rows import ArrayRow
from .case import Case, aligned
from .harness import Contender
from .workloads import Workload


def eager_ways(
    name: str, work: ArrayRow, xp: Any, arrays: dict[str, Any], out: Any, blocks: int = 1
) -> Iterator[Contender]:
    """For a library that runs one operation at a time, on that many of the row's blocks."""
    given = {x: array_forms.turned(work, array) for x, array in arrays.items()}
    form = functools.partial(array_forms.defined(work, work.forms[0], xp), **given)
    if work.is_fresh:
        yield Contender(name, form, lambda result: result)
        return
    for source in work.in_place:
        call = array_forms.defined(work, source, xp)
        yield Contender(name, functools.partial(call, **given, out=array_forms.turned(work, out)))
    before = (slice(None),) * work.batch
    places = [] if work.in_place and not work.block else array_forms.parts(work, blocks)
    views = [(part, array_forms.turned(work, out[(*before, part)])) for part in places]

    def by_parts() -> None:
        for part, view in views:
            view[...] = form(part=part)

    if views:
        yield Contender(name, by_parts)


def _components(work: Workload, case: Case) -> list[Any]:
    if work.components:
        return list(np.moveaxis(case.out, work.component_axis, 0))
    return [case.out[(*work.region, ...)]]


def numpy_peer(case: Case) -> Iterator[Contender]:
    work = case.work
    if isinstance(work, ArrayRow):
        yield from eager_ways("NumPy", work, np, case.arrays, case.out)
        return
    operands = array_forms.operands(work, case.coordinates | case.arrays)
    names = vars(np) | array_forms.numpy_functions() | operands | work.constants
    if work.components:
        names["parts"] = _components(work, case)
        lines = [f"parts[{c}][...] = {x}" for c, x in enumerate(work.axes)]
    else:
        varying = {x: {d for d, n in enumerate(a.shape) if n > 1} for x, a in operands.items()}
        (*lines, result), count = dialects.in_place(work.python, varying, len(work.shape))
        for name in (f"t{i}" for i in range(count)):
            is_out = name == result and not work.is_sum
            names[name] = (
                _components(work, case)[0] if is_out else aligned(work.extents, work.dtype)
            )
        if work.is_fresh:
            lines.insert(0, f"{result} = empty({work.extents})")
        lines.append(f"return {result}.sum()" if work.is_sum else f"return {result}")
    has_own = work.is_sum or work.is_fresh
    yield Contender("NumPy", dialects.define("", lines, names), (lambda r: r) if has_own else None)


def numexpr_peer(case: Case) -> Iterator[Contender]:
    import numexpr

    work = case.work
    if isinstance(work, ArrayRow) or "erf" in work.python:
        return
    given = array_forms.operands(work, case.coordinates | case.arrays) | work.constants
    texts = dialects.inlined(work.python, {"atan2": "arctan2({}, {})", "square": "({}**2)"})
    if work.is_sum:
        # Its own sum runs on one thread.
        terms = aligned(work.shape, work.dtype)
        yield Contender(
            "numexpr", lambda: numexpr.evaluate(texts[0], given, out=terms).sum(), lambda r: r
        )
    elif work.is_fresh:
        yield Contender("numexpr", lambda: numexpr.evaluate(texts[0], given), lambda r: r)
    else:
        pairs = list(zip(texts, _components(work, case), strict=True))
        yield Contender(
            "numexpr",
            lambda: [
                numexpr.evaluate(text, given, out=out, casting="unsafe") for text, out in pairs
            ],
        )
