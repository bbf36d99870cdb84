"""Tells a call's inputs from its options, where both are keywords."""

import re
from collections.abc import Collection, Mapping
from typing import Any

from . import _call, _core, _options
from ._errors import Error


def refuse_unknown(formula: str, names: Collection[str], inputs: Collection[str]) -> None:
    """`names` are keywords that are neither options nor among the formula's `inputs`."""
    # A name in the formula may be a constant that the input hides, or an array that it assigns.
    written = re.findall(r"[^\W\d]\w*", re.sub(r"#[^\r\n]*|[²³]", " ", formula))
    for name in names:
        if name not in written:
            raise _options.unknown(name, [*inputs, "axes", "inputs"])


def refuse_clashes(
    keywords: Collection[str], named: Collection[str], own: Collection[str], inputs: Collection[str]
) -> None:
    """`keywords` and `named` give inputs, `own` are the options, and the formula needs `inputs`."""
    for name in own:
        if name in inputs and name not in named:
            raise Error(f"{name} is an option; for the input, write inputs={{{name!r}: ...}}")
    for name in keywords:
        if name in named:
            raise Error(f"the input '{name}' is given twice")


def split(
    engine: _core.Engine,
    formula: str,
    axes: Collection[str],
    inputs: Mapping[str, Any] | None,
    keywords: dict[str, Any],
    /,
    **own: Any,
) -> tuple[dict[str, Any], dict[str, Any]]:
    """All the inputs, and the options. `own` are the keywords that the caller has taken itself."""
    _options.require_text(formula)
    named = _call.as_dict(inputs, formula)
    options = {name: value for name, value in keywords.items() if name in _options.NAMES}
    more = {name: value for name, value in keywords.items() if name not in options}
    taken = [*options, *(name for name, value in own.items() if value is not None)]
    if more or any(name in formula for name in taken):
        declared = named | {name: None for name in more if name in formula}
        needed = engine.inputs_of(formula, dict.fromkeys(axes, _core.range(1)), declared)
        refuse_clashes(more, named, taken, needed)
        refuse_unknown(formula, [name for name in more if name not in needed], needed)
    return named | more, options
