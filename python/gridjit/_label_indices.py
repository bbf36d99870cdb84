"""Finds the named dimension that each index of a result runs along.

An index takes the name of the dimensions that it subscripts with a factor of 1, shifted or not, and
an assigned array hands those on to later statements. With u of the dimensions (x, y),
`f[i,j] = u[i+1,j] - u[i,j]; g[q,p] = f[p,q]` gives f the dimensions (x, y), and g (y, x). xarray
pairs dimensions by name, so an index that would pair two names is refused.
"""

from collections.abc import Collection, Hashable, Mapping, Sequence
from typing import TypeAlias

from ._core import Role, SubscriptInfo
from ._errors import Error

# By array and dimension.
Names: TypeAlias = dict[tuple[str, int], Hashable]


def name_assigned_dimensions(
    subscripts: Sequence[SubscriptInfo],
    inputs: Mapping[str, tuple[Hashable | None, ...]],
    axes: Mapping[str, Hashable],
) -> Names:
    """`inputs` has the dimensions of each DataArray as passed, and `axes` each axis's."""
    if not any(each.role == Role.INPUT and each.array in inputs for each in subscripts):
        return {}
    by_binding: dict[int, list[SubscriptInfo]] = {}
    for each in subscripts:
        by_binding.setdefault(each.binding, []).append(each)
    assigned: Names = {}

    def name_of(use: SubscriptInfo) -> Hashable | None:
        if use.role in (Role.INPUT, Role.BARE_INPUT):
            return inputs[use.array][use.dimension] if use.array in inputs else None
        if use.role == Role.AXIS:
            return axes[use.array]
        return assigned.get((use.array, use.dimension))

    for uses in by_binding.values():
        index = uses[0].index
        targets = [use for use in uses if use.role == Role.TARGET]
        # The k of u[i+k] is a distance, and the i of u[2*i] counts the points of another grid.
        along = [
            (name, use)
            for use in uses
            if (name := name_of(use)) is not None
            and abs(use.factor) == 1
            and (use.is_alone or targets or index in axes)
        ]
        owners = {name: use.array for name, use in along}
        if index in axes:
            owners.setdefault(axes[index], "")
        # A trace pairs the two dimensions of one array, and names nothing.
        is_trace = not targets and index not in axes and len({u.array for _, u in along}) == 1
        if len(owners) > 1 and not is_trace:
            raise _mismatch(index, owners, inputs)
        for name, use in along:
            if use.factor == 1 and len(owners) == 1:
                assigned.update({(target.array, target.dimension): name for target in targets})
        if index in axes:
            assigned.update({(target.array, target.dimension): axes[index] for target in targets})
    return assigned


def _mismatch(index: str, owners: Mapping[Hashable, str], inputs: Collection[str]) -> Error:
    places = [
        f"the dimension {name} of {array}" if array and array != name else f"the axis {name}"
        for name, array in owners.items()
    ]
    advice = "subscripts follow each DataArray's own order of dimensions, so reorder them"
    if any(array in inputs for array in owners.values()):
        advice += ", or rename a dimension, or pass .data to pair them regardless"
    subject = f"the index {index}" if index else "broadcasting"
    return Error(f"{subject} runs along {' and '.join(places)}; {advice}", "extent")
