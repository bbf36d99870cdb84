"""Writes SymPy's expressions as a formula.

An expression is a DAG, whose tree may be exponentially large and deeper than Python's stack. So
each node is visited once, by its identity, and becomes one local. A rule is a generator, which
yields a node and is sent the operand that holds it; `Translator.operand` keeps the stack of those
that wait. With s = sin(x), the expression s*(s + 1) becomes::

    t1 = sin(in0)
    t2 = 1 + t1
    t3 = t2*t1

Every name is made up here, so no text of the user's enters the formula.
"""

import functools
from collections.abc import Callable, Generator, Iterable
from typing import Any

import numpy as np
import sympy
from sympy.core.function import AppliedUndef
from sympy.matrices.expressions.matexpr import MatrixElement

from .._errors import Error, type_name
from . import constants, functions, symbols
from .arithmetic import Arithmetic
from .program import Program, refusal
from .statements import Rule, Statements


class Translator:
    """
    Args:
        keys: What the user has values for, which may be subexpressions such as f(t).
        splits_arrays: Whether an element with constant subscripts is an input of its own.

    Attributes:
        inputs: The formula's name for each symbol, array and key that the expressions have.
        elements: For each input that is an element, its array's name and its subscripts.
    """

    def __init__(self, keys: Iterable[Any], splits_arrays: bool = False) -> None:
        self.inputs: dict[Any, str] = {}
        self.elements: dict[str, tuple[str, tuple[int, ...]]] = {}
        self._splits_arrays = splits_arrays
        self._keys = symbols.compound_keys(keys)
        self._key_types = {type(key) for key in self._keys}
        self._constants = constants.Constants(self._key_types)
        self._statements = Statements()
        self._local = self._statements.local
        self._shapes: dict[str, tuple[int, ...]] = {}
        self._labels: dict[str, str] = {}
        self._extents: dict[str, tuple[int | None, ...]] = {}
        self._evaluating: set[Any] = set()
        # Both change within the term of a Sum or a Product. A node keeps its id taken.
        self._indices: dict[Any, str] = {}
        self._known: dict[int, tuple[Any, str]] = {}
        arithmetic = Arithmetic(self._statements, self._constants)
        self._rules: dict[type, Callable[[Any], Rule]] = {
            sympy.Mul: arithmetic.product,
            sympy.Pow: arithmetic.power,
            sympy.Piecewise: self._piecewise,
            sympy.Equivalent: self._equivalence,
            sympy.Sum: self._series,
            sympy.Product: self._series,
            sympy.Indexed: self._element,
            MatrixElement: self._element,
            sympy.Trace: self._trace,
            sympy.Derivative: self._evaluated,
            sympy.Subs: self._evaluated,
        }

    def program(self, expressions: Any) -> Program:
        """Of an expression or a matrix, or of nested lists and tuples of those."""
        results = self._results(expressions)
        formula = "\n".join(self._statements.lines)
        return Program(formula, results, self._shapes, self._labels, self._extents)

    def operand(self, root: Any) -> str:
        """The name or the literal that holds a node."""
        waiting: list[tuple[Any, Rule]] = []
        node = root
        while True:
            sent: Any = self._known[id(node)][1] if id(node) in self._known else None
            if sent is None:
                waiting.append((node, self._visit(node)))
            while waiting:
                try:
                    node = waiting[-1][1].send(sent)
                    break
                except StopIteration as finished:
                    done, sent = waiting.pop()[0], finished.value
                    self._known[id(done)] = done, sent
            else:
                return str(sent)

    def _results(self, given: Any) -> Any:
        if isinstance(given, list | tuple | sympy.Tuple):
            parts = [self._results(part) for part in given]
            return parts if isinstance(given, list) else tuple(parts)
        given = _as_array(given)
        values = [self._value(node) for node in given.flat]
        result = self._statements.new_name("result")
        self._shapes[result] = given.shape
        text = f"[{', '.join(values)}]" if given.ndim else values[0]
        self._statements.lines.append(f"{result} = {text}")
        return result

    def _value(self, given: Any) -> str:
        """Integers stay exact on the way, and end as reals, so that no result can overflow."""
        try:
            node = sympy.sympify(given, strict=True)
        except sympy.SympifyError:
            advice = "; for text, call sympy.sympify first" if isinstance(given, str) else ""
            raise Error(f"a {type_name(given)} is no SymPy expression{advice}", "type") from None
        operand = self.operand(node)
        return f"1.0*{operand}" if isinstance(node, sympy.Expr) else f"{operand} != 0"

    def _input(self, symbol: Any) -> str:
        if symbol not in self.inputs:
            name = self.inputs[symbol] = self._statements.new_name("in")
            self._labels[name] = symbols.label(symbol)
        return self.inputs[symbol]

    def _operands(self, nodes: Iterable[Any]) -> Generator[Any, str, list[str]]:
        operands = []
        for node in nodes:
            operands.append((yield node))  # noqa: PERF401 (a comprehension cannot yield)
        return operands

    def _visit(self, node: Any) -> Rule:
        kind = type(node)
        if isinstance(node, sympy.Symbol | sympy.Idx | sympy.IndexedBase):
            symbol = symbols.canonical(node)
            return self._indices.get(symbol) or self._input(symbol)
        # One value of f(k) is not that of every term of a sum over k.
        is_key = kind in self._key_types and node in self._keys
        if is_key and not any(map(self._is_index, node.free_symbols)):
            return self._input(node)
        if node is sympy.true or node is sympy.false:
            return "true" if node else "false"
        if node in self._constants and (text := constants.literal(node)):
            return text
        if kind in self._rules:
            return (yield from self._rules[kind](node))
        if kind in functions.FOLDS:
            operands = yield from self._operands(node.args)
            join = functions.FOLDS[kind].format
            return functools.reduce(lambda a, b: self._local(join(a, b)), operands)
        if template := functions.template_of(node):
            return self._local(template.format(*(yield from self._operands(node.args))))
        if isinstance(node, AppliedUndef):
            raise refusal(kind.__name__, ", an undefined function, unless its call is an argument")
        if node.is_Atom:
            raise refusal(str(node), f", a {kind.__name__}")
        raise refusal(kind.__name__, functions.ADVICE.get(kind, ""))

    def _piecewise(self, node: Any) -> Rule:
        otherwise = "nan"
        for pair in reversed(node.args):
            value, test = yield from self._operands(pair.args)
            otherwise = value if test == "true" else self._local(f"{test} ? {value} : {otherwise}")
        return otherwise

    def _equivalence(self, node: Any) -> Rule:
        first, *others = yield from self._operands(node.args)
        return self._local(" and ".join(f"((not {first}) == (not {other}))" for other in others))

    def _evaluated(self, node: Any) -> Rule:
        """SymPy takes a derivative itself, so that it is what .doit() would give."""
        if node in self._evaluating:
            inner = node.expr.expr if isinstance(node.expr, sympy.Derivative) else node.expr
            if isinstance(node.expr, AppliedUndef):
                raise refusal("Derivative", f" unless it is an argument, and {node} is none")
            raise refusal(
                "Derivative",
                f" of {type(inner).__name__}, which SymPy leaves unevaluated; make it an "
                "argument, or declare its symbols real",
            )
        self._evaluating.add(node)
        if isinstance(node, sympy.Subs):
            operand = yield node.doit(deep=False)
        else:
            operand = yield sympy.diff(node.expr, *node.variable_count)
        self._evaluating.remove(node)
        return operand

    def _trace(self, node: Any) -> Rule:
        return (yield sympy.Add(*_as_array(node.arg).diagonal()))

    def _element(self, node: Any) -> Rule:
        array, *subscripts = node.args
        is_constant = all(subscript.is_Integer for subscript in subscripts)
        if isinstance(array, sympy.MatrixSymbol):
            extents = tuple(int(extent) if extent.is_Integer else None for extent in array.shape)
            self._extents[self._input(array)] = extents
        elif not isinstance(array, sympy.IndexedBase | sympy.Symbol):
            raise refusal(type(array).__name__, functions.ADVICE.get(type(array), " in an element"))
        name = self._input(array)
        if is_constant and self._splits_arrays:
            element = "_".join([name, *map(str, subscripts)]).replace("-", "m")
            self.elements[element] = name, tuple(map(int, subscripts))
            self._labels[element] = str(node)
            return element
        self._extents.setdefault(name, ())
        # A real is a position, whereas an axis alone would stand for its own index.
        operands = [
            operand if subscript.is_Integer or self._is_index(subscript) else f"1.0*{operand}"
            for subscript, operand in zip(
                subscripts, (yield from self._operands(subscripts)), strict=True
            )
        ]
        return self._local(f"{name}[{', '.join(operands)}]")

    def _is_index(self, node: Any) -> bool:
        return (
            isinstance(node, sympy.Symbol | sympy.Idx) and symbols.canonical(node) in self._indices
        )

    def _series(self, node: Any, depth: int = 0) -> Rule:
        """A Sum or a Product over its limits from the outermost on, but for the first `depth`.

        Constant limits give a reduction, and others a loop at each point, whose count may be an
        array or an outer index. By Karr's convention, which is SymPy's, the sum from a to b < a is
        minus that from b + 1 to a - 1, and the product is the reciprocal.
        """
        if depth == len(node.limits):
            return (yield node.function)
        index, *limits = node.limits[-1 - depth]
        kind = type(node).__name__
        if any(limit in (sympy.oo, -sympy.oo) for limit in limits):
            raise refusal(kind, " with an infinite limit; .doit() may find it in closed form")
        if all(limit.is_Number for limit in limits) and (limits[1] - limits[0]) % 1:
            raise refusal(kind, f" from {limits[0]} to {limits[1]}, which is no whole count")
        is_sum = isinstance(node, sympy.Sum)
        undone = "-{}" if is_sum else "1/{}"
        name = self._statements.new_name("index")
        self._labels[name] = symbols.label(index)
        first, last = yield from self._operands(limits)

        def term() -> Rule:
            outer = self._indices, self._known
            self._indices, self._known = self._indices | {symbols.canonical(index): name}, {}
            operand = yield from self._series(node, depth + 1)
            self._indices, self._known = outer
            return operand

        if all(limit.is_Integer for limit in limits):
            start, stop = int(limits[0]), int(limits[1]) + 1
            over = f"for {name} in range({min(start, stop)}, {max(start, stop)})"
            total = self._local(f"{'sum' if is_sum else 'prod'}(1.0*{(yield from term())} {over})")
            return self._local(undone.format(total)) if stop < start else total
        count, total = self._local(f"{last} - {first} + 1"), self._statements.new_name("total")
        lines = self._statements.lines
        lines += [f"{total} = {0.0 if is_sum else 1.0}", f"{name} = min({first}, {last} + 1)"]
        with self._statements.repeat(f"abs({count})"):
            operand = yield from term()
            lines += [
                f"{total} = {total} {'+' if is_sum else '*'} {operand}",
                f"{name} = {name} + 1",
            ]
        return self._local(f"{count} < 0 ? {undone.format(total)} : {total}")


def _as_array(given: Any) -> Any:
    """The elements of a matrix or an array, or else the one expression, in an array of objects."""
    if isinstance(given, sympy.MatrixExpr) and not isinstance(given, sympy.MatrixBase):
        if not all(sympy.sympify(extent).is_Integer for extent in given.shape):
            raise refusal(type(given).__name__, " as a whole, since its shape is symbolic")
        # SymPy would write an inverse out without regard to the sizes of its pivots.
        for power in given.atoms(sympy.MatPow):
            if not (power.exp.is_Integer and power.exp >= 0):
                raise refusal(type(power).__name__, functions.ADVICE[sympy.Inverse])
        given = given.as_explicit()
    if not isinstance(given, sympy.MatrixBase | sympy.NDimArray | np.ndarray):
        array = np.empty((), object)
        array[()] = given
        return array
    array = np.empty(tuple(map(int, given.shape)), object)
    if not array.size:
        raise refusal(type(given).__name__, " without elements")
    for position in np.ndindex(array.shape):
        array[position] = given[position]
    return array
