"""Evaluates a formula into a DataArray, with the axes as its named coordinates."""

from collections.abc import Collection, Mapping
from typing import Any

try:
    import xarray as xr
except ImportError as error:
    raise ImportError("gridjit.xarray needs xarray: pip install 'gridjit[xarray]'") from error

import gridjit

from . import _call, _core
from ._axes import Axes
from ._errors import Error
from ._labelled_grid import LabelledGrid
from ._outline import Outline, is_lazy, outline, used_inputs

__all__ = ["eval"]


def eval(
    formula: str,
    axes: Axes | None = None,
    inputs: Mapping[Any, Any] | None = None,
    *,
    chunks: Any = None,
    **options: Any,
) -> Any:
    """As ``gridjit.eval``, but returns an ``xarray.DataArray``, or a ``Dataset`` of several.

    Inputs may be DataArrays, or `inputs` a Dataset. They broadcast by the names of their
    dimensions, which become axes after those in `axes`, and their coordinates must agree exactly.
    A dimension without coordinates is a ``range`` axis. One whose coordinates are no numbers, such
    as dates, can be reduced over, but is no number itself. Other coordinates are inputs.

    With `chunks`, or an input that Dask holds, the result is lazy, as from ``gridjit.dask.eval``.
    A result from a GPU is copied to the host.
    """
    given = _call.as_dict(inputs)
    grid = LabelledGrid(axes)
    for name, value in used_inputs(formula, None, given).items():
        if isinstance(value, xr.DataArray):
            grid.add(name, value)
    offered = grid.other_coordinates() | given
    values = used_inputs(formula, grid.axes, offered)
    labelled = {x for x, value in values.items() if isinstance(value, xr.DataArray | xr.Variable)}
    for name in labelled:
        if name not in given:
            grid.require_agreed(name)
        elif isinstance(values[name], xr.Variable):
            raise Error(f"the input {name} is a Variable; make it a DataArray")
        values[name] = grid.in_order(values[name])
    options = {"aligned": sorted(labelled)} | options
    call = outline(formula, grid.axes, offered | values, options)[0]
    description = call.describe()
    _refuse_two_readings(call, description, grid, labelled)

    if chunks is not None or any(map(is_lazy, values.values())):
        results = gridjit.dask.eval(formula, grid.axes, values, chunks=chunks, **options)
    else:
        results = gridjit.eval(formula, grid.axes, values, **options)
    if not isinstance(results, dict):
        return grid.label(results, description.results[0])
    arrays = {each.name: grid.label(results[each.name], each) for each in description.results}
    try:
        xr.align(*arrays.values(), join="exact", copy=False)
    except ValueError as error:
        raise Error(
            f"the results differ in range, so no Dataset holds them; ask for each alone: {error}"
        ) from None
    return xr.Dataset(arrays)


def _refuse_two_readings(
    call: Outline, description: _core.Description, grid: LabelledGrid, labelled: Collection[str]
) -> None:
    """Where the language and xarray would differ."""
    implied = [name for name in grid.axes if name not in grid.declared]
    for name, (_, shape) in call.arrays.items():
        if name in labelled and name in description.subscripted:
            raise Error(
                f"{name} broadcasts by its dimensions' names; to subscript it, pass its .data"
            )
        is_bare = name not in labelled and name not in description.subscripted
        if is_bare and implied and len(grid.axes) > 1 and any(extent != 1 for extent in shape):
            raise Error(f"{name} has no names for its dimensions; make it a DataArray")
    for name in description.axes_read:
        if name in grid.without_numbers:
            raise Error(
                f"the coordinates of {name} are no numbers that float64 holds; use index({name}), "
                "assign floats to them, or give integers as an input of another name",
                "type",
            )
    for name in description.axes_repeated:
        if name in implied and len(grid.axes[name]) != 1:
            raise Error(
                f"a reduction would run over {name} too, which its term lacks; name its "
                "dimensions, as in sum(w for x, y)"
            )
