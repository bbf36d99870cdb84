"""Writes the formula that a Function runs, for arguments of given shapes.

A function of one point, and `diff`, take only scalars. So a parameter that is read by constant
subscripts alone becomes a vector of inputs: for a `y` of length 2, `[y[1], -y[0]]` runs as
`y = [_0, _1]; [y[1], -y[0]]`. Those inputs may be arrays, so `y[1]` is then a row, as in NumPy.

A Jacobian names the formula's value, and lists its derivatives by such inputs. An array `p` that
stands without subscripts becomes `p = _0 + _1*_2 + _3*_4`, where `_2` and `_4` are rows of the
identity matrix, and the derivatives are by the scalars `_1` and `_3`, which are 0.
"""

import dataclasses
import itertools
import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from . import _core
from ._errors import Error

# The language's limit for `y[:]`.
MOST_COMPONENTS = 256


@dataclasses.dataclass
class Rewritten:
    formula: str
    # By parameter: the input that is all of it, or the inputs that are its components.
    inputs: dict[str, str | list[str]]
    constants: dict[str, Any] = dataclasses.field(default_factory=dict)
    # A Jacobian is computed as one vector, which has these extents in C order: those of the
    # function's own components, and those of the variables.
    components: tuple[int, ...] = ()
    variables: tuple[int, ...] = ()


def may_be_subscripted(name: str, formula: str) -> bool:
    return re.search(rf"(?<![^\W\d]){re.escape(name)}\s*\[", formula) is not None


def find_vectors(
    engine: _core.Engine, formula: str, arguments: dict[str, Any], options: _core.Options
) -> tuple[list[str], _core.Description]:
    """The parameters that are read by constant subscripts alone, and the call that shows it."""
    shapes = {
        name: value.shape
        for name, value in arguments.items()
        if getattr(value, "shape", ())
        and 0 < value.shape[0] <= MOST_COMPONENTS
        and may_be_subscripted(name, formula)
    }
    tall = [name for name, shape in shapes.items() if len(shape) > 1]
    errors = []
    # The formula may give some of them all their subscripts, as it does a matrix.
    for cut in (c for n in range(len(tall) + 1) for c in itertools.combinations(tall, n)):
        call = arguments | {x: np.zeros(shapes[x][0], arguments[x].dtype) for x in cut}
        try:
            description = engine.describe(formula, {}, call, options)
        except Error as error:
            errors.append(error)
            continue
        vectors = _read_by_constants([x for x in shapes if x in cut or x not in tall], description)
        # A lone element that is broadcast looks like one that a constant subscript reads.
        if lone := {x: np.zeros(2, arguments[x].dtype) for x in vectors if shapes[x][0] == 1}:
            try:
                longer = engine.describe(formula, {}, call | lone, options)
                vectors = _read_by_constants(vectors, longer)
            except Error:
                vectors = [name for name in vectors if name not in lone]
        if set(cut) <= set(vectors):
            return vectors, description
    raise errors[0]


def _read_by_constants(names: list[str], description: _core.Description) -> list[str]:
    indexed = {use.array for use in description.subscripts}
    return [name for name in names if name in description.subscripted and name not in indexed]


def rewrite(
    formula: str,
    arguments: dict[str, Any],
    vectors: list[str],
    description: _core.Description,
    by: Sequence[Sequence[str]],
) -> Rewritten:
    """`by` has the parameters of each Jacobian in turn."""
    prefix = "_"
    while any(re.search(rf"{prefix}\d", text) for text in (formula, *arguments)):
        prefix += "_"
    fresh = (f"{prefix}{n}" for n in itertools.count())
    made = Rewritten(formula, {name: name for name in arguments})
    prelude = ""
    variables: dict[str, list[str]] = {}
    for name in vectors:
        variables[name] = [next(fresh) for _ in range(arguments[name].shape[0])]
        made.inputs[name] = variables[name]
        prelude += f"{name} = [{', '.join(variables[name])}]; "
        # A vector takes no colon. The spaces keep the places of errors.
        whole = rf"(?<!\w){re.escape(name)}[ \t]*\[[ \t]*:[ \t]*\]"
        formula = re.sub(whole, lambda found: found[0].split("[")[0].ljust(len(found[0])), formula)
    for name in dict.fromkeys(x for names in by for x in names if x not in vectors):
        # By its own name, it would be the formula's last definition of that name.
        made.inputs[name] = value = next(fresh)
        variables[name] = [value]
        if shape := tuple(getattr(arguments[name], "shape", ())):
            if may_be_subscripted(name, formula) or len(shape) > 1 or shape[0] > MOST_COMPONENTS:
                raise Error(
                    f"a Jacobian by {name} needs a number, or up to {MOST_COMPONENTS} in one "
                    f"dimension that are read either as {name}[0], {name}[1] and {name}[:], or "
                    "without any subscript",
                    "unsupported",
                )
            variables[name] = []
            for row in np.eye(shape[0]):
                step, direction = next(fresh), next(fresh)
                variables[name].append(step)
                made.constants |= {step: 0.0, direction: row}
                value += f" + {step}*{direction}"
        prelude += f"{name} = {value}; "
    if by:
        formula, value = _with_named_value(formula, next(fresh))
        dimensions = description.results[0].dimensions
        made.components = tuple(each.extent for each in dimensions if each.holds_components)
        count = math.prod(made.components)
        terms = [f"{value}[{i}]" for i in range(count)] if made.components else [value]
        for names in by:
            columns = [column for name in names for column in variables[name]]
            terms = [f"diff({term}, {column}, 1)" for term in terms for column in columns]
            made.variables += (len(columns),)
        formula += f"\n[{', '.join(terms)}]"
    made.formula = f"{prelude}\n{formula}" if prelude else formula
    return made


def _with_named_value(formula: str, name: str) -> tuple[str, str]:
    """The same formula with no bare expression, and the name that then has its value."""
    if own := _core.result_names(formula)[0]:
        return formula, own
    # Only the parser knows which of these places starts the expression.
    for start in reversed([found.end() for found in re.finditer(r"(^|[;,}\n])\s*", formula)]):
        named = f"{formula[:start]}{name} = {formula[start:]}"
        try:
            if _core.result_names(named)[0]:
                return named, name
        except Error:
            continue
    raise Error("a Jacobian is of one expression; for several values, write [a, b]", "unsupported")
