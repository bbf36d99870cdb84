"""Spells the formula of a point, given in Python's syntax, for each peer."""

import ast
import itertools
import re
from collections.abc import Mapping
from typing import Any

_SYMBOLS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "**", ast.Lt: "<"}
_UFUNCS = {"+": "add", "-": "subtract", "*": "multiply", "/": "divide", "**": "power", "<": "less"}


def statements(source: str) -> tuple[list[tuple[str, ast.expr]], list[ast.expr]]:
    """The locals, and the components of the result."""
    *definitions, last = ast.parse(source).body
    named = []
    for each in definitions:
        assert isinstance(each, ast.Assign)
        named.append((ast.unparse(each.targets[0]), each.value))
    assert isinstance(last, ast.Expr)
    return named, list(last.value.elts) if isinstance(last.value, ast.Tuple) else [last.value]


def _operation(node: ast.expr) -> tuple[str, list[ast.expr]]:
    match node:
        case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]):
            return _SYMBOLS[type(op)], [left, right]
        case ast.UnaryOp(ast.USub(), operand):
            return "negative", [operand]
        case ast.Call(ast.Name(name), arguments):
            return name, list(arguments)
    raise ValueError(f"no peer is written for {ast.unparse(node)}")


def spell(node: ast.expr, patterns: Mapping[str, str], named: Mapping[str, str] = {}) -> str:
    """`patterns` are by operator or function, and for "number" and "square"."""
    if isinstance(node, ast.Name):
        return named.get(node.id, node.id)
    if isinstance(node, ast.Constant):
        return patterns.get("number", "{}").format(float(ast.unparse(node)))
    name, operands = _operation(node)
    parts = [spell(operand, patterns, named) for operand in operands]
    if name == "**" and ast.unparse(operands[1]) == "2" and "square" in patterns:
        return patterns["square"].format(*parts)
    if name in patterns:
        return patterns[name].format(*parts)
    if name == "negative":
        return f"(-{parts[0]})"
    return f"({parts[0]} {name} {parts[1]})" if name in _UFUNCS else f"{name}({', '.join(parts)})"


def inlined(source: str, patterns: Mapping[str, str]) -> list[str]:
    """Each component as one expression."""
    definitions, results = statements(source)
    named: dict[str, str] = {}
    for name, value in definitions:
        named[name] = spell(value, patterns, named)
    return [spell(result, patterns, named) for result in results]


def c_code(source: str, is_eager: bool = False) -> tuple[str, list[str]]:
    """In a type `Real`. An eager choice computes both sides, which lets a compiler vectorise it."""
    patterns = {"number": "Real({})", "square": "({0}*{0})", "**": "pow({}, {})"}
    patterns["where"] = "pick({}, {}, {})" if is_eager else "({} ? {} : {})"
    definitions, results = statements(source)
    lines = "".join(
        f"const Real {name} = {spell(value, patterns)};\n" for name, value in definitions
    )
    return lines, [spell(result, patterns) for result in results]


def array_function(source: str, functions: Mapping[str, Any]) -> Any:
    """Takes a dict of arrays and numbers, and returns a list of components."""
    definitions, results = statements(source)
    free = {node.id for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Name)}
    free -= {*functions, *dict(definitions)}
    lines = [f"{name} = given[{name!r}]" for name in sorted(free)]
    lines += [f"{name} = {ast.unparse(value)}" for name, value in definitions]
    lines.append(f"return [{', '.join(map(ast.unparse, results))}]")
    return define("given", lines, functions)


def define(parameters: str, lines: list[str], names: Mapping[str, Any]) -> Any:
    scope = dict(names)
    exec(f"def peer({parameters}):\n" + "".join(f"    {line}\n" for line in lines), scope)
    return scope["peer"]


def in_place(source: str, varying: Mapping[str, set[int]], rank: int) -> tuple[list[str], int]:
    """NumPy's calls with `out=`, so that no array of the grid's size is allocated.

    `varying` has the dimensions that each name varies along. The calls use arrays `t0`, `t1` and
    so on, whose number is returned. The last line names the one that has the result.
    """
    lines: list[str] = []
    free: list[str] = []
    made = itertools.count()
    along = dict(varying)

    def visit(node: ast.expr) -> tuple[str, set[int]]:
        if isinstance(node, ast.Name | ast.Constant):
            return ast.unparse(node), along.get(ast.unparse(node), set())
        name, operands = _operation(node)
        parts, sets = zip(*map(visit, operands), strict=True)
        dimensions = set().union(*sets)
        if name == "**" and parts[1] == "2":
            name, parts = "square", parts[:1]
        call = f"{_UFUNCS.get(name, name)}({', '.join(parts)}"
        if len(dimensions) < rank:
            return f"({ast.unparse(node)})", dimensions
        if name in ("<", "where"):
            lines.append(f"v{len(lines)} = {call})")
            return f"v{len(lines) - 1}", dimensions
        free.extend(part for part in parts if re.fullmatch(r"t\d+", part))
        into = free.pop() if free else f"t{next(made)}"
        lines.append(f"{call}, out={into})")
        return into, dimensions

    definitions, (result,) = statements(source)
    for name, value in definitions:
        text, along[name] = visit(value)
        lines.append(f"{name} = {text}")
    lines.append(visit(result)[0])
    return lines, next(made)
