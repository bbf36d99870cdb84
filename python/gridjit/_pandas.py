"""Takes in pandas' columns. It never imports pandas, since whoever has a column has done so."""

import sys
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._errors import Error
from ._host_arrays import rounds_as_floats


def _pandas() -> Any:
    return sys.modules.get("pandas")


def is_frame(value: object) -> bool:
    return (pd := _pandas()) is not None and isinstance(value, pd.DataFrame)


def is_column(value: object) -> bool:
    pd = _pandas()
    return pd is not None and isinstance(
        value, pd.Series | pd.Index | pd.api.extensions.ExtensionArray
    )


def index_of(value: object) -> Any:
    """None unless it is a Series."""
    pd = _pandas()
    return value.index if pd is not None and isinstance(value, pd.Series) else None


def is_text(value: Any) -> bool:
    """Whether it is a column of anything but plain numbers."""
    if not is_column(value):
        return False
    # Types such as categories, or numbers with units, have no `numpy_dtype`.
    dtype = getattr(value.dtype, "numpy_dtype", value.dtype)
    return not isinstance(dtype, np.dtype) or dtype.kind not in "biufc"


def to_numpy(column: Any, role: str) -> NDArray[Any]:
    """Missing values become NaN."""
    if is_text(column):
        raise Error(f"{role} holds {column.dtype}, and not plain numbers; convert it by astype")
    if isinstance(column.dtype, np.dtype):
        return np.asarray(column.to_numpy())
    dtype = column.dtype.numpy_dtype
    missing = np.asarray(column.isna())
    if not missing.any():
        return np.asarray(column.to_numpy(dtype))
    if dtype.kind == "b":
        raise Error(f"{role} has missing truths, and a NaN would count as true; use fillna")
    if dtype.kind in "iu":
        if rounds_as_floats(column[~missing].to_numpy(dtype)):
            raise Error(
                f"{role} has missing values, which need floats, and integers that float64 would "
                "round; use fillna or dropna"
            )
        dtype = np.dtype(np.float64)
    return np.asarray(column.to_numpy(dtype, na_value=np.nan))


def columns_of(frame: Any, formula: str) -> dict[str, Any]:
    """Those that `formula` may name. A frame may also have labels such as 0 or "time (s)"."""
    labels = (label for label in frame.columns if isinstance(label, str) and label in formula)
    return {label: frame[label] for label in labels if _core.is_name(label)}


def require_one_index(inputs: Mapping[str, Any], of_axes: Mapping[str, Any]) -> None:
    """Refuses Series that pandas would pair by label in another way than positions do.

    `of_axes` has for each axis the index of the Series that it was made from, or None.
    """
    indexes = [(name, index_of(value)) for name, value in inputs.items()]
    indexes = [(name, index) for name, index in indexes if index is not None]
    if not indexes:
        return
    first, index = indexes[0]
    others = [name for name, other in indexes if not index.equals(other)]
    beside = [x for x, other in of_axes.items() if other is not None and len(other) == len(index)]
    if not any(index.equals(of_axes[name]) for name in beside):
        others += beside
    if others:
        raise Error(
            f"the Series {first} and {others[0]} have different indexes; pair their labels by "
            "Series.align, or to go by position, pass .to_numpy()"
        )
