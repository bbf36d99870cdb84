"""Reads an expression through Python's syntax tree. Nothing in it is ever executed."""

import ast
import operator
import os
from collections.abc import Callable
from typing import Any

from ._terms import Term, as_term, call

_OPERATORS: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.LShift: operator.lshift,
    ast.RShift: operator.rshift,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.BitXor: operator.xor,
    ast.UAdd: operator.pos,
    ast.USub: operator.neg,
    ast.Invert: operator.invert,
    ast.Not: operator.not_,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
}


def parse(text: str) -> Term:
    return as_term(_value(ast.parse(text, "<expr>", "eval").body))


def error_for(text: str, error: SyntaxError, sanitize: bool | None) -> Exception:
    """numexpr looks for statements before it parses, unless it is told not to."""
    if sanitize is None:
        sanitize = os.environ.get("NUMEXPR_SANITIZE") != "0"
    if sanitize and any(mark in text for mark in ";[:"):
        return _forbidden(text)
    return error


def _forbidden(text: str) -> ValueError:
    return ValueError(
        f"Expression {text} has forbidden control characters. numexpr takes names, numbers, "
        "operators, its own functions, .real and .imag"
    )


def _apply(sign: ast.AST, *operands: Any) -> Any:
    if type(sign) not in _OPERATORS:
        raise TypeError(f"numexpr has no operator {type(sign).__name__}")
    # NumPy's constants would take a Term for an array of objects.
    if any(isinstance(operand, Term) for operand in operands):
        operands = tuple(map(as_term, operands))
    return _OPERATORS[type(sign)](*operands)


def _value(node: ast.expr) -> Any:
    """A Term, or a constant."""
    match node:
        case ast.Constant(value):
            return value
        case ast.Name(name) if not (name.startswith("__") and name.endswith("__")):
            return Term("variable", value=name)
        case ast.Attribute(operand, "real" | "imag" as part):
            return getattr(_value(operand), part)
        case ast.UnaryOp(sign, operand):
            return _apply(sign, _value(operand))
        case ast.BinOp():
            # A long sum leans to the left, and must not exhaust the stack.
            chain: list[ast.BinOp] = []
            first: ast.expr = node
            while isinstance(first, ast.BinOp):
                chain.append(first)
                first = first.left
            result = _value(first)
            for link in reversed(chain):
                result = _apply(link.op, result, _value(link.right))
            return result
        case ast.Compare(left, signs, rights):
            values = [_value(side) for side in (left, *rights)]
            links = [_apply(sign, *values[at : at + 2]) for at, sign in enumerate(signs)]
            return next((link for link in links[:-1] if not link), links[-1])
        case ast.BoolOp(sign, operands):
            values = [_value(operand) for operand in operands]
            return next((v for v in values[:-1] if bool(v) == isinstance(sign, ast.Or)), values[-1])
        case ast.IfExp(test, if_true, if_false):
            return _value(if_true if _value(test) else if_false)
        case ast.Call(ast.Name(name), arguments, keywords):
            named = {str(keyword.arg): _value(keyword.value) for keyword in keywords}
            return call(name, *map(_value, arguments), **named)
    raise _forbidden(ast.unparse(node))
