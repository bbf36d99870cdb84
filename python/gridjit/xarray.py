"""Evaluates a formula into a DataArray, with the axes as its named coordinates."""

import re
from collections.abc import Collection, Mapping
from typing import Any

try:
    import xarray as xr
except ImportError as error:
    raise ImportError("gridjit.xarray needs xarray: pip install 'gridjit[xarray]'") from error

import gridjit

from . import _call, _core, _keywords, _options
from ._axes import Axes
from ._engine import Engine
from ._errors import Error
from ._label_indices import name_assigned_dimensions
from ._labelled_grid import LabelledGrid
from ._outline import Outline, core_engine, is_lazy, outline, used_inputs

__all__ = ["eval"]


def eval(
    formula: str,
    axes: Axes | None = None,
    inputs: Mapping[Any, Any] | None = None,
    *,
    chunks: Any = None,
    engine: Engine | None = None,
    **keywords: Any,
) -> Any:
    """As ``gridjit.eval``, but returns an ``xarray.DataArray``, or a ``Dataset`` of several.

    Inputs may be DataArrays, or `inputs` a Dataset. They broadcast by the names of their
    dimensions, which become axes after those in `axes`, and their coordinates must agree exactly.
    A dimension without coordinates is a ``range`` axis. One whose coordinates are no numbers, such
    as dates, can be reduced over, but is no number itself. Other coordinates are inputs.

    Subscripts follow a DataArray's own order of dimensions. An index of a result takes the name
    and the coordinates of the dimension that it runs along.

    With `chunks`, or an input that Dask holds, the result is lazy, as from ``gridjit.dask.eval``.
    A result from a GPU is copied to the host. An `engine` brings its definitions.
    """
    grid = LabelledGrid(axes)
    _options.require_text(formula)
    inputs = _call.as_dict(inputs, formula)
    labelled_inputs = [a for a in (keywords | inputs).values() if isinstance(a, xr.DataArray)]
    labels = {name for array in labelled_inputs for name in (*array.dims, *array.coords)}
    # An option may share its name with a dimension, as `seed` does in an ensemble.
    names = [*grid.axes, *(x for x in _options.NAMES if x in labels and x not in inputs)]
    given, options = _keywords.split(
        core_engine(engine), formula, names, inputs, keywords, chunks=chunks, engine=engine
    )
    for name, value in used_inputs(formula, None, given, engine).items():
        if isinstance(value, xr.DataArray):
            grid.add(name, value)
    offered = grid.other_coordinates() | given
    values = used_inputs(formula, grid.axes, offered, engine)
    labelled = {x: v for x, v in values.items() if isinstance(v, xr.DataArray | xr.Variable)}
    # The engine can tell which have subscripts only once it is given their ranks.
    code = re.sub("#.*", "", formula)
    written = {x: values[x] for x in labelled if re.search(rf"\b{re.escape(x)}\s*\[", code)}
    for name in labelled:
        if name not in given:
            grid.require_agreed(name)
        elif isinstance(values[name], xr.Variable):
            raise Error(f"the input {name} is a Variable; make it a DataArray")
        values[name] = values[name].data if name in written else grid.in_order(values[name])
    options = {"aligned": sorted(labelled)} | options
    call = outline(formula, grid.axes, offered | values, options, engine)[0]
    description = call.describe()
    _refuse_two_readings(call, description, grid, labelled)
    _require_one_order(code, description, grid, labelled, written)
    dimensions = {x: v.dims if x in written else grid.order_of(v) for x, v in labelled.items()}
    found = name_assigned_dimensions(description.subscripts, dimensions, grid.dimensions())
    spare = _spare_axes(description, grid, written)
    if len(spare) == 1 and spare[0] and options.get("region") is None:
        # Or a number would be stored for each point of the grid.
        kept = [
            each.name for each in description.results[0].dimensions if not each.holds_components
        ]
        options["region"] = tuple(slice(1 if name in spare[0] else None) for name in kept)
        description = outline(formula, grid.axes, offered | values, options, engine)[0].describe()

    if chunks is not None or any(map(is_lazy, values.values())):
        results = gridjit.dask.eval(
            formula, grid.axes, values, chunks=chunks, engine=engine, **options
        )
    else:
        results = (engine or gridjit.default_engine()).eval(formula, grid.axes, values, **options)
    arrays = {}
    for each, unused in zip(description.results, spare, strict=True):
        array = grid.label(
            results[each.name] if isinstance(results, dict) else results, each, found
        )
        keys = [grid.dimensions()[name] for name in unused]
        arrays[each.name] = array.isel({key: 0 for key in keys if array.sizes[key]}, drop=True)
    if not isinstance(results, dict):
        return arrays.popitem()[1]
    try:
        xr.align(*arrays.values(), join="exact", copy=False)
    except ValueError as error:
        raise Error(
            f"the results differ in range, so no Dataset holds them; ask for each alone: {error}"
        ) from None
    return xr.Dataset(arrays)


def _spare_axes(
    description: _core.Description, grid: LabelledGrid, written: Mapping[str, Any]
) -> list[set[str]]:
    """By result: the axes that it would be repeated along just because u has them, as for
    `sum(u[i] for i)`."""
    keys = {key for array in written.values() for key in array.dims}
    implied = {x for x, key in grid.dimensions().items() if key in keys and x not in grid.declared}
    return [implied.intersection(unused) for unused in description.axes_unused]


def _require_one_order(
    code: str,
    description: _core.Description,
    grid: LabelledGrid,
    labelled: Mapping[str, Any],
    written: Collection[str],
) -> None:
    """Subscripts and `size` follow an array's own order, and broadcasting the grid's."""
    bare = {use.array for use in description.subscripts if use.role == _core.Role.BARE_INPUT}
    for name, array in labelled.items():
        order = grid.order_of(array)
        if name in description.subscripted and name not in written:
            raise Error(f"the DataArray {name} must have its subscripts written as {name}[...]")
        if name in written and name in bare and order != array.dims:
            raise Error(
                f"{name} stands both with subscripts and without, but its dimensions are not "
                f"the last of the grid's, {tuple(grid.axes)}; give it subscripts everywhere"
            )
        is_measured = re.search(rf"\b(len|size)\s*\(\s*{re.escape(name)}\b", code)
        if is_measured and name not in written and order[: array.ndim] != array.dims:
            raise Error(
                f"{name} is reordered to broadcast against {tuple(grid.axes)}, so its len or size "
                "has two readings; give that number as an input"
            )


def _refuse_two_readings(
    call: Outline, description: _core.Description, grid: LabelledGrid, labelled: Collection[str]
) -> None:
    """Where the language and xarray would differ."""
    implied = [name for name in grid.axes if name not in grid.declared]
    for name, (_, shape) in call.arrays.items():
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
