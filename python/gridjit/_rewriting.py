"""Writes the formula that a Function runs, for arguments of given shapes.

A function of one point, and `diff`, take only scalars. So a parameter that is read by constant
subscripts alone becomes a vector of inputs: for a `y` of length 2, `[y[1], -y[0]]` runs as
`y = [_0, _1]; [y[1], -y[0]]`. Those inputs may be arrays, so `y[1]` is then a row, as in NumPy.

A Jacobian names the formula's value, and lists its derivatives by such inputs. An array `p` that
stands without subscripts becomes `p = _0 + _1*_2 + _3*_4`, where `_2` and `_4` are rows of the
identity matrix, and the derivatives are by the scalars `_1` and `_3`, which are 0.

Only the engine knows what a name or a piece of text means, so it is asked before each change.
"""

import dataclasses
import itertools
import math
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from . import _core
from ._errors import Error
from ._spliced import Spliced

# The language's limit for `y[:]`.
MOST_COMPONENTS = 256
_MOST_CUTS = 1024


@dataclasses.dataclass
class Rewritten:
    formula: Spliced
    # By parameter: the input that is all of it, or the inputs that are its components.
    inputs: dict[str, str | list[str]]
    # Names that the formula lacks.
    fresh: Iterator[str]
    constants: dict[str, Any] = dataclasses.field(default_factory=dict)
    # A Jacobian is computed as one vector, which has these extents in C order: those of the
    # function's own components, and those of the variables.
    components: tuple[int, ...] = ()
    variables: tuple[int, ...] = ()


def find_vectors(
    engine: _core.Engine, formula: str, arguments: dict[str, Any], options: _core.Options
) -> tuple[list[str], _core.Description]:
    """The parameters that are read by constant subscripts alone, and the call that shows it."""
    shapes = {
        name: value.shape
        for name, value in arguments.items()
        if getattr(value, "shape", ()) and 0 < value.shape[0] <= MOST_COMPONENTS
    }
    tall = [name for name, shape in shapes.items() if len(shape) > 1]
    # The formula takes rows of some of those, and reads the others whole or as matrices. At most
    # one such cut passes, and most likely it has few of them or nearly all.
    sizes = sorted(range(len(tall) + 1), key=lambda size: min(size, len(tall) - size))
    cuts = (cut for size in sizes for cut in itertools.combinations(tall, size))
    errors = []
    for cut in itertools.islice(cuts, _MOST_CUTS):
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
    check: Callable[[str, Rewritten], Error | None],
) -> Rewritten:
    """`by` has the parameters of each Jacobian in turn. `check` tries a text with the inputs."""
    prefix = "_"
    while any(re.search(rf"{prefix}\d", text) for text in (formula, *arguments)):
        prefix += "_"
    fresh = (f"{prefix}{n}" for n in itertools.count())
    made = Rewritten(Spliced(formula), {name: name for name in arguments}, fresh)
    value = _name_value(made) if by else ""
    variables: dict[str, list[str]] = {}
    for name in vectors:
        made.inputs[name] = variables[name] = [next(fresh) for _ in range(arguments[name].shape[0])]
        made.formula.prepend(f"{name} = [{', '.join(variables[name])}];\n")
    for name in dict.fromkeys(x for names in by for x in names if x not in vectors):
        shape = tuple(getattr(arguments[name], "shape", ()))
        variables[name] = _add_variables(made, name, shape, name in description.subscripted)
    if vectors:
        _drop_colons(made, check)
    if by:
        dimensions = description.results[0].dimensions
        made.components = tuple(each.extent for each in dimensions if each.holds_components)
        count = math.prod(made.components)
        terms = [f"{value}[{i}]" for i in range(count)] if made.components else [value]
        for names in by:
            columns = [column for name in names for column in variables[name]]
            terms = [f"diff({term}, {column}, 1)" for term in terms for column in columns]
            made.variables += (len(columns),)
        made.formula.append(f"\n[{', '.join(terms)}]")
        # The built-in refuses a number as its variable.
        if check(f"{made.formula} + diff(1, 2, 3)", made) is None:
            raise Error("a Jacobian needs the built-in diff, which a definition hides", "name")
    return made


def _name_value(made: Rewritten) -> str:
    """The name that has the formula's value. A bare expression gets one."""
    if own := _core.result_names(str(made.formula))[0]:
        return own
    text, name = made.formula.encoded, next(made.fresh)
    # Only the parser knows which of these places starts the expression.
    for start in reversed([found.end() for found in re.finditer(rb"(^|[;,}\r\n])\s*", text)]):
        try:
            results = _core.result_names(f"{text[:start].decode()}{name} = {text[start:].decode()}")
        except Error:
            continue
        if results[0]:
            made.formula.replace(start, start, f"{name} = ")
            return name
    raise Error("a Jacobian is of one expression; for several values, write [a, b]", "unsupported")


def _add_variables(
    made: Rewritten, name: str, shape: tuple[int, ...], is_subscripted: bool
) -> list[str]:
    """The scalars by which to differentiate, for a parameter that is no vector."""
    # By its own name, it would be the formula's last definition of that name.
    made.inputs[name] = value = next(made.fresh)
    variables = [value]
    if shape:
        if is_subscripted or len(shape) > 1 or not 0 < shape[0] <= MOST_COMPONENTS:
            raise Error(
                f"a Jacobian by {name} needs a number, or 1 to {MOST_COMPONENTS} in one dimension "
                f"that are read either as {name}[0], {name}[1] and {name}[:], or without any "
                f"subscript; it has the shape {shape}",
                "unsupported",
            )
        variables = []
        for row in np.eye(shape[0]):
            step, direction = next(made.fresh), next(made.fresh)
            variables.append(step)
            made.constants |= {step: 0.0, direction: row}
            value += f" + {step}*{direction}"
    made.formula.prepend(f"{name} = {value};\n")
    return variables


def _drop_colons(made: Rewritten, check: Callable[[str, Rewritten], Error | None]) -> None:
    """A vector takes no colon, so each `y[:]` that the engine refuses becomes `whole(y)`.

    That is `y` itself. But a function's body may get an array too, which would act differently, and
    which `norm` refuses.
    """
    whole, formula = f"whole{next(made.fresh)}", made.formula
    definition = f"{whole}(v) = {{ n = norm(v); v }};\n"
    while (error := check(str(formula), made)) and error.span:
        begin, end = error.span.offset, error.span.offset + error.span.length
        colon = re.search(rb"\[\s*:\s*\]\Z", formula.encoded[begin:end])
        if colon is None:
            return
        formula.replace(begin + colon.start(), end, ")")
        formula.replace(begin, begin, f"{whole}(")
        formula.prepend(definition)
        definition = ""


def take_as_bits(made: Rewritten, name: str, count: int, is_variable: bool) -> None:
    """Replaces an integer parameter's input by its bits, in two's complement from the lowest.

    A function of one point takes only doubles. But a position such as `argmax([_0])`, which is 0,
    is an integer, and stays one as truths are added: `n = argmax([_0]) + 1*(_0 > 0) + -2*(_1 > 0)`.
    So the engine itself keeps `n*n % 7` exact, or gives NaN where a kernel would fail.
    """
    bits = [next(made.fresh) for _ in range(count)]
    weights = [2**place for place in range(count)]
    weights[-1] *= -1
    value = " + ".join(f"{weight}*({bit} > 0)" for weight, bit in zip(weights, bits, strict=True))
    scale = "1.0*" if is_variable else ""
    made.formula.prepend(f"{made.inputs[name]} = {scale}(argmax([{bits[0]}]) + {value});\n")
    made.inputs[name] = bits
