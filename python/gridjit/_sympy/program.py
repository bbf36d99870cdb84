"""A translated expression: its formula, and the way back to the user's names and nesting."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from .. import _pandas
from .._device_array import DeviceArray
from .._errors import Error
from . import device_arrays


class Program(NamedTuple):
    """Its fields are of Python's own types, since pickles hold them.

    Attributes:
        formula: Has no name but those that the translator made up.
        results: The name of a result, or nested lists and tuples of them.
        shapes: Of each result at one point. A matrix is the vector of its elements, row by row.
        labels: What the user calls the formula's inputs and indices.
        extents: Of the inputs that are matrices, with None for an extent that is a symbol, and ()
            for the other arrays that the formula subscripts.
    """

    formula: str
    results: Any
    shapes: dict[str, tuple[int, ...]]
    labels: dict[str, str]
    extents: dict[str, tuple[int | None, ...]]

    def shaped(self, result: str, array: Any) -> Any:
        shape = self.shapes[result]
        if len(shape) < 2:
            return array
        if isinstance(array, DeviceArray):
            return device_arrays.unflattened(array, shape)
        return array.reshape(shape + array.shape[1:])

    def check_arrays(self, inputs: Mapping[str, Any]) -> None:
        """The formula would read a corner of a matrix that is too large, and ignore labels."""
        for name, extents in self.extents.items():
            if name not in inputs:
                continue
            index = _pandas.index_of(inputs[name])
            if index is not None and not np.array_equal(index, np.arange(len(index))):
                raise Error(
                    f"the Series {self.labels[name]} has subscripts, and labels other than its "
                    "positions; pass .to_numpy() to go by position"
                )
            shape = tuple(np.shape(inputs[name])) if extents else ()
            if len(shape) < len(extents) or any(
                wanted not in (None, found) for wanted, found in zip(extents, shape, strict=False)
            ):
                size = " by ".join("n" if extent is None else str(extent) for extent in extents)
                cause = f"{self.labels[name]} is a matrix of {size}, but has the shape {shape}"
                raise Error(cause, "extent")

    def relabelled(self, error: Error) -> Error:
        """With the user's names, and without a place in a formula that they never wrote."""
        cause = re.sub(r"(?<=subscript )(1\.0\*)?(t\d+ )?", "", error.cause)
        cause = re.sub(r"\w+", lambda word: self.labels.get(word[0], word[0]), cause)
        subject = self.labels.get(error.subject, error.subject)
        return Error(cause, error.kind, code=error.code, subject=subject)


def with_precision(options: dict[str, Any]) -> dict[str, Any]:
    """Double unless the user chose, even for float32 arrays.

    SymPy orders and gathers factors as it likes, so no user can keep each step within the range
    of a float32, which the square of Planck's constant is far outside.
    """
    return options | {"precision": options.get("precision") or "double"}


def refusal(subject: str, reason: str = "") -> Error:
    cause = f"gridjit cannot translate {subject}{reason}"
    return Error(cause, "unsupported", code="unknown_function", subject=subject)
