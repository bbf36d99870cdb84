"""Reads the arguments of ``lambdify`` other than its expressions."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import sympy

from .._errors import Error, type_name
from . import symbols
from .program import Program
from .translator import Translator

# Those that compute in floating point, with the functions that SymPy means.
_MODULES = ("numpy", "scipy", "math", "cmath", "numexpr", "cupy")


def check_keywords(modules: Any, printer: Any) -> None:
    """Refuses those with which SymPy's own function would give something else."""
    if printer is not None:
        raise Error("lambdify takes no printer, since it runs no Python code", "unsupported")
    for module in modules if isinstance(modules, list | tuple) else [modules]:
        if isinstance(module, dict) and module:
            names = ", ".join(map(str, module))
            raise Error(
                f"modules has Python's own {names}, which no kernel can call", "unsupported"
            )
        name = getattr(module, "__name__", module)
        if module is not None and module != {} and name not in _MODULES:
            raise Error(
                f"with the module {name}, SymPy would give other numbers or arrays than gridjit "
                f"does; modules may have {', '.join(_MODULES)}",
                "unsupported",
            )


def _nested(args: Any) -> Any:
    """As lists, whose leaves are strings and SymPy's objects."""
    if isinstance(args, set | frozenset):
        raise Error("the arguments are a set, which has no order; give a list")
    if isinstance(args, sympy.MatrixBase | sympy.NDimArray | sympy.Tuple):
        return [_nested(part) for part in args]
    if isinstance(args, str):
        return args
    if isinstance(args, sympy.Expr):
        if args.is_Number or args.is_Add or args.is_Mul or args.is_Pow:
            raise Error(
                "an argument is a symbol, an array, an element, a function's call or a derivative, "
                f"not a {type(args).__name__}"
            )
        return args
    if not np.iterable(args):
        raise Error(f"an argument is a symbol or a list of them, not a {type_name(args)}")
    return [_nested(part) for part in args]


def _leaves(nested: Any) -> Iterator[Any]:
    if isinstance(nested, list):
        for part in nested:
            yield from _leaves(part)
    else:
        yield nested


def translate(
    args: Any, expressions: Any
) -> tuple[Program, list[Any], list[str], dict[str, tuple[str, tuple[int, ...]]]]:
    """The program; its inputs, nested as the parameters; their names; and the elements to pass."""
    nested = _nested(re.findall(r"[^,\s]+", args) if isinstance(args, str) else args)
    parameters = nested if isinstance(nested, list) else [nested]
    keys = list(_leaves(parameters))
    translator = Translator(keys, splits_arrays=True)
    program = translator.program(expressions)
    positions = symbols.match(translator.inputs, keys)
    inputs = [f"unused{position}" for position in range(len(keys))]
    for symbol, position in positions.items():
        inputs[position] = translator.inputs[symbol]
    # The elements of a DeferredVector are symbols with names such as "v[0]".
    vectors = {k.name: at for at, k in enumerate(keys) if isinstance(k, sympy.DeferredVector)}
    for symbol, name in translator.inputs.items():
        if symbol in positions:
            continue
        element = re.fullmatch(r"(.*)\[(\d+)\]", symbols.label(symbol))
        if not element or element[1] not in vectors:
            raise symbols.missing(symbol, "arguments")
        translator.elements[name] = inputs[vectors[element[1]]], (int(element[2]),)
    remaining = iter(inputs)

    def renamed(part: Any) -> Any:
        return [renamed(each) for each in part] if isinstance(part, list) else next(remaining)

    names = ["" if isinstance(part, list) else symbols.label(part) for part in parameters]
    return program, renamed(parameters), names, translator.elements
