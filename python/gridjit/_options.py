"""Turns Python's values for options into the text that the library's table of options reads."""

import difflib
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from . import _core
from ._errors import Error, type_name
from ._host_arrays import whole_number

NAMES = frozenset([*_core.option_names(), "progress"])
DEFAULTS = _core.Options()


def names_in(value: Any, role: str) -> list[str]:
    names = [value] if isinstance(value, str) or not np.iterable(value) else list(value)
    if not all(isinstance(name, str) for name in names):
        raise Error(f"{role} is a list of names, not {value!r}")
    return names


def require_text(formula: Any) -> None:
    if not isinstance(formula, str):
        raise Error(f"a formula is a string, not a {type_name(formula)}")
    if not formula.isascii():
        try:
            formula.encode()
        except UnicodeEncodeError as error:
            raise Error(f"the formula is no valid Unicode: {error}", "syntax") from None


def _bounds(region: Any) -> list[tuple[int | None, int | None]]:
    slices = list(region) if isinstance(region, tuple | list) else [region]
    if slices and slices[-1] is Ellipsis:
        slices.pop()

    def bound(value: Any) -> int | None:
        return None if value is None else whole_number(value, "a bound of the region")

    for part in slices:
        if not isinstance(part, slice) or part.step not in (None, 1):
            raise Error(
                "a region is a slice without a step for each dimension, such as "
                f"np.s_[1:-1, :, 3:4], so it cannot have {part!r}"
            )
    return [(bound(part.start), bound(part.stop)) for part in slices]


def _dtype_name(value: Any) -> str:
    try:
        dtype = np.dtype(value)
    except TypeError:
        return str(value).removeprefix("torch.")
    return str(dtype.name if dtype.isnative else dtype.str)


def _as_text(name: str, value: Any) -> str:
    match name:
        case "dtype":
            return _dtype_name(value)
        case "threads":
            return str(whole_number(value, name, bits=32))
        case "seed" if not isinstance(value, int | np.integer):
            return repr(value)  # So that "1" is refused.
    return str(value)


def unknown(name: str, inputs: Collection[str] = ()) -> Error:
    """`inputs` are the other keywords that the call takes."""
    if name in ("out", "stream"):
        return Error(f"this call takes no {name}", code="unknown_option", subject=name)
    near = difflib.get_close_matches(name, [*NAMES, "out", "stream", *inputs], 1)
    advice = f"did you mean {near[0]}?" if near else "extras may stand in inputs={...}"
    cause = f"there is no {'input or ' if inputs else ''}option named {name}; {advice}"
    return Error(cause, code="unknown_option", subject=name)


def parse(given: Mapping[str, Any]) -> _core.Options:
    """An option that is None has its default. The device is the CPU."""
    if not given:
        return DEFAULTS
    options = _core.Options()
    for name, value in given.items():
        if name not in NAMES:
            raise unknown(name)
        if value is None:
            continue
        if name == "region" and not isinstance(value, str):
            options.set_region(_bounds(value))
        elif name == "progress":
            if not callable(value):
                cause = f"progress is a function of the share that is done, not {value!r}"
                raise Error(cause, code="bad_option_value", subject=name)
            options.set_progress(value)
        elif name in ("results", "aligned"):
            setattr(options, name, names_in(value, name))
        else:
            options.set(name, _as_text(name, value))
    return options
