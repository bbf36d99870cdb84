"""Checks the options of a call."""

import difflib
import enum
from collections.abc import Collection, Mapping
from typing import Any, TypeVar

import numpy as np

from . import _core
from ._errors import Error, type_name
from ._host_arrays import whole_number

_Choice = TypeVar("_Choice", bound=enum.Enum)

NAMES = frozenset(
    (
        "aligned",
        "components",
        "device",
        "dtype",
        "math",
        "order",
        "overflow",
        "precision",
        "region",
        "results",
        "seed",
        "threads",
    )
)
DEFAULTS = _core.Options()


def choice(choices: type[_Choice], value: Any, name: str) -> _Choice:
    if not isinstance(value, str) or value not in choices.__members__:
        raise Error(f"{name} is {' or '.join(map(repr, choices.__members__))}, not {value!r}")
    return choices[value]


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


def _seed(value: Any) -> int:
    is_whole = isinstance(value, int | np.integer) and not isinstance(value, bool)
    if not is_whole or not 0 <= int(value) < 2**64:
        raise Error(f"seed is a whole number from 0 to 2**64 - 1, not {value!r}")
    return int(value)


def unknown(name: str, inputs: Collection[str] = ()) -> Error:
    """`inputs` are the other keywords that the call takes."""
    if name in ("out", "stream"):
        return Error(f"this call takes no {name}")
    near = difflib.get_close_matches(name, [*NAMES, "out", "stream", *inputs], 1)
    advice = f"did you mean {near[0]}?" if near else f"for an input, write inputs={{{name!r}: ...}}"
    return Error(f"there is no {'input or ' if inputs else ''}option named {name}; {advice}")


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
        match name:
            case "region" if isinstance(value, str):
                options.parse_region(value)
            case "region":
                options.set_region(_bounds(value))
            case "dtype":
                options.set_dtype(_dtype_name(value))
            case "device":
                options.set_device(str(value))
            case "order":
                options.order = choice(_core.Order, value, name)
            case "components":
                options.components = choice(_core.Components, value, name)
            case "precision":
                options.precision = choice(_core.Precision, value, name)
            case "math":
                options.math = choice(_core.Math, value, name)
            case "overflow":
                options.overflow = choice(_core.Overflow, value, name)
            case "threads":
                options.threads = whole_number(value, name, bits=32)
            case "seed":
                options.seed = _seed(value)
            case "results":
                options.results = names_in(value, name)
            case "aligned":
                options.aligned = names_in(value, name)
    return options
