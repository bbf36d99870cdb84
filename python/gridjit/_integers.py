"""Finds the integer arguments that a function of one point, which takes doubles, may be given.

Doubles act as integers do while each step stays within 2^53 and none could make a -0. This bounds
the integer steps in the engine's listing of a call. With an `n` of 16 bits, `n*n*x` has one such
step, of up to 2^30, so an `n` of that size may be a double, unless it is 0. A step that it does not
know, such as a remainder, leaves the call to a kernel.
"""

import math
import re
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

_EXACT = 2**53


class _Value(NamedTuple):
    magnitude: int
    # Whether it may be 0 though no argument is.
    may_be_zero: bool = False
    is_positive: bool = False


def range_as_doubles(listing_for: Callable[[Any], str]) -> tuple[int, int]:
    """The least and the greatest magnitude. `listing_for` gives the IR for a type of integer."""
    for dtype in (np.int32, np.int16, np.int8):
        most = int(np.iinfo(dtype).max)
        least = _least_magnitude(listing_for(dtype), most)
        if least is not None:
            return least, most
    return 0, -1


def _least_magnitude(listing: str, most: int) -> int | None:
    """None if doubles may differ, for arguments of up to `most`."""
    # A check, as of a power that may have lost digits, is one that doubles would not get.
    if re.search(r"^check ", listing, re.MULTILINE):
        return None
    least = 0
    values: dict[str, _Value] = {}
    for name, step, text in re.findall(r"^(%\d+) = (\w+) (.*) : int$", listing, re.MULTILINE):
        if step == "element":
            values[name] = _Value(most)
            continue
        words = text.split(", ")[step == "select" :]
        if not all(word in values or re.fullmatch(r"-?\d+", word) for word in words):
            return None
        operands = [values.get(x) or _Value(abs(int(x)), x == "0", int(x) > 0) for x in words]
        magnitudes = [each.magnitude for each in operands]
        may_be_zero = any(each.may_be_zero for each in operands)
        if step in ("add", "subtract"):
            value = _Value(sum(magnitudes), may_be_zero=True)
        elif step == "select":
            value = _Value(max(magnitudes), may_be_zero)
        elif step in ("negate", "multiply"):
            if not any(each.is_positive for each in operands):
                if may_be_zero:
                    return None
                least = 1
            value = _Value(math.prod(magnitudes), may_be_zero)
        else:
            return None
        if value.magnitude > _EXACT:
            return None
        values[name] = value
    return least
