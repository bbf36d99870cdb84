"""Spells an array row's loops for Numba and for C++, with their extents known to the compiler.

The dialect is Python's `for`, `if` and assignment, on numbers and elements of arrays. A loop is
over `range`, or `prange` to share it among threads, `simd` where its turns may run in vectors, or
`unrolled`. `empty(extents...)` is a temporary array of doubles. No subscript is negative.
"""

import ast
import math
import textwrap
from collections.abc import Iterator

from .array_rows import ArrayRow

C_TYPES = {"float64": "double", "float32": "float", "complex128": "complex"}
C_TYPES |= {"int64": "long long", "uint8": "unsigned char"}
_SYMBOLS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "/"}
_SYMBOLS |= {ast.Mod: "%"}
_OPENMP = {"prange": "#pragma omp parallel for", "simd": "#pragma omp simd"}
# GCC vectorises a plain pair more readily than std::complex.
_HEAD = """
#include <cmath>
using std::exp, std::sqrt;
using float32 = float;
template <class T> static inline T min(T a, T b) { return a < b ? a : b; }
template <class T> static inline T max(T a, T b) { return a > b ? a : b; }
static inline double squared(double a) { return a * a; }
struct complex {
  double x, y;
  complex(double x, double y) : x(x), y(y) {}
  complex(const complex& b) : x(b.x), y(b.y) {}
  void operator=(const complex& b) { x = b.x, y = b.y; }
  void operator+=(const complex& b) { x += b.x, y += b.y; }
  complex operator+(const complex& b) const { return {x + b.x, y + b.y}; }
  complex operator-(const complex& b) const { return {x - b.x, y - b.y}; }
  complex operator*(const complex& b) const { return {x * b.x - y * b.y, x * b.y + y * b.x}; }
};"""


class _Flatten(ast.NodeTransformer):
    """Gives every array one dimension, and puts in the row's numbers."""

    def __init__(self, work: ArrayRow, subscript: str) -> None:
        self._numbers, self._subscript = work.numbers, subscript
        self._shapes = {x: array.shape for x, array in work.arrays.items()} | {"out": work.shape}
        self._step = -1 if work.order == "F" else 1

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return ast.Constant(self._numbers[node.id]) if node.id in self._numbers else node

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        self.generic_visit(node)
        match node:
            case ast.Assign([ast.Name(name)], ast.Call(ast.Name("empty"), extents) as call):
                self._shapes[name] = tuple(map(ast.literal_eval, extents))
                call.args = [ast.Constant(math.prod(self._shapes[name]))]
        return node

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        self.generic_visit(node)
        indices = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
        pairs = list(zip(indices, self._shapes[ast.unparse(node.value)], strict=True))
        (first, _), *others = pairs[:: self._step]
        at = ast.unparse(first)
        for index, extent in others:
            at = f"({at})*{extent} + ({ast.unparse(index)})"
        node.slice = ast.parse(self._subscript.format(at), mode="eval").body
        return node


def _flat(work: ArrayRow, source: str, subscript: str) -> list[ast.stmt]:
    tree: ast.Module = _Flatten(work, subscript).visit(ast.parse(textwrap.dedent(source)))
    return tree.body


def for_numba(work: ArrayRow, source: str) -> list[str]:
    """Its subscripts are unsigned, since the test for a negative one would stop vectorising."""
    return "\n".join(map(ast.unparse, _flat(work, source, "uint64({})"))).splitlines()


def _expression(node: ast.expr) -> str:
    match node:
        case ast.Name(name):
            return name
        case ast.Constant(value):
            return f"{value}LL" if isinstance(value, int) else repr(value)
        case ast.Subscript(array, index):
            return f"{_expression(array)}[{_expression(index)}]"
        case ast.Attribute(value, part):
            return f"{_expression(value)}.{'x' if part == 'real' else 'y'}"
        case ast.UnaryOp(ast.USub(), operand):
            return f"(-{_expression(operand)})"
        case ast.BinOp(base, ast.Pow(), ast.Constant(2)):
            return f"squared({_expression(base)})"
        case ast.BinOp(left, op, right):
            return f"({_expression(left)} {_SYMBOLS[type(op)]} {_expression(right)})"
        case ast.Compare(left, [ast.Lt()], [right]):
            return f"({_expression(left)} < {_expression(right)})"
        case ast.IfExp(test, yes, no):
            return f"({_expression(test)} ? {_expression(yes)} : {_expression(no)})"
        case ast.Call(ast.Name(name), arguments):
            return f"{name}({', '.join(map(_expression, arguments))})"
    raise ValueError(f"no C++ is written for {ast.unparse(node)}")


def _reductions(loop: ast.For, outer: set[str]) -> Iterator[str]:
    for node in ast.walk(loop):
        match node:
            case ast.AugAssign(ast.Name(name)) if name in outer:
                yield f"reduction(+ : {name})"
            case ast.Assign([ast.Name(name)], ast.Call(ast.Name(function))) if name in outer:
                yield f"reduction({function} : {name})"


def _statements(body: list[ast.stmt], outer: set[str], is_top: bool = False) -> Iterator[str]:
    known = set(outer)

    def assign(target: ast.expr, value: ast.expr) -> str:
        is_new = isinstance(target, ast.Name) and target.id not in known
        known.add(ast.unparse(target))
        return f"{'auto ' * is_new}{_expression(target)} = {_expression(value)};"

    for node in body:
        match node:
            case ast.Assign([ast.Name(name)], ast.Call(ast.Name("empty"), [count])):
                # One that the threads share could be too large for the stack.
                yield f"alignas(64) {'static ' * is_top}double {name}[{_expression(count)}];"
            case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)):
                yield from map(assign, targets, values)
            case ast.Assign([target], value):
                yield assign(target, value)
            case ast.AugAssign(target, ast.Add(), value):
                yield f"{_expression(target)} += {_expression(value)};"
            case ast.If(test, inner, []):
                yield from (f"if {_expression(test)} {{", *_statements(inner, known), "}")
            case ast.For(ast.Name(i), ast.Call(ast.Name(kind), bounds), inner):
                first, last = ["0", *map(_expression, bounds)][-2:]
                yield f"{{ const long long {i}_end = {last};"
                if kind in _OPENMP:
                    yield " ".join([_OPENMP[kind], *sorted(set(_reductions(node, known)))])
                elif kind == "unrolled":
                    yield "#pragma GCC unroll 32"
                yield f"for (long long {i} = {first}; {i} < {i}_end; ++{i}) {{"
                yield from (*_statements(inner, known), "}}")
            case _:
                raise ValueError(f"no C++ is written for {ast.unparse(node)}")


def for_cpp(work: ArrayRow, source: str) -> str:
    """The function `peer`, which takes `out` and then the arrays."""
    parameters = [f"{C_TYPES[work.dtype]}* __restrict out"]
    parameters += [f"{C_TYPES[a.dtype]}* __restrict {x}" for x, a in work.arrays.items()]
    body = _statements(_flat(work, source, "{}"), set(), is_top=True)
    return "\n".join([_HEAD, f'extern "C" void peer({", ".join(parameters)}) {{', *body, "}"])
