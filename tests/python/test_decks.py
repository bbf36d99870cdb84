"""Formulas from simulation codes run unchanged, and agree with Python's own reading of them.

$GRIDJIT_TEST_DECKS names a folder of .jsonl files, by default shared/corpora beside the project.
Each line has a `formula`, its `variables`, and `constants` as formulas in order.
"""

import ast
import json
import math
import os
import pathlib
import re

import numpy as np
import pytest

import gridjit as gj

mpmath = pytest.importorskip("mpmath")

BESIDE = pathlib.Path(__file__).resolve().parents[3] / "shared" / "corpora"
FOLDER = pathlib.Path(os.environ.get("GRIDJIT_TEST_DECKS", BESIDE))
DECKS = [
    json.loads(line)
    for path in sorted(FOLDER.glob("*.jsonl"))
    for line in path.read_text().splitlines()
]


class Reader(ast.NodeTransformer):
    """Makes truths numbers, and choices lazy."""

    def visit_BoolOp(self, node):
        return ast.Call(ast.Name("bool", ast.Load()), [self.generic_visit(node)], [])

    def visit_Call(self, node):
        self.generic_visit(node)
        return ast.IfExp(*node.args) if node.func.id == "if_" else node


def total(function):
    def at(*arguments):
        value = function(*arguments)
        return math.nan if isinstance(value, mpmath.mpc) else float(value)

    return at


NAMES = "sin cos tan asin acos atan atan2 sinh cosh tanh exp log log10 sqrt erf floor ceil"
FUNCTIONS = {name: total(getattr(mpmath, name)) for name in NAMES.split()} | {
    "pow": pow,
    "heaviside": lambda x, at_zero: at_zero if x == 0 else float(x > 0),
    "jn": total(mpmath.besselj),
    "fmod": math.fmod,
}


def in_python(formula):
    text = re.sub(r"\bif\s*\(", "if_(", " ".join(formula.split())).replace("^", "**")
    *definitions, result = filter(
        None, map(str.strip, re.sub(r"\blambda\b", "lambda_", text).split(";"))
    )
    tree = Reader().visit(ast.parse("\n".join([*definitions, f"result_ = {result}"])))
    code = compile(ast.fix_missing_locations(tree), "<deck>", "exec")

    def evaluate(values):
        names = {
            f"{name}_" if name == "lambda" else name: np.float64(value)
            for name, value in values.items()
        }
        with np.errstate(all="ignore"):
            exec(code, dict(FUNCTIONS), names)
        return float(names["result_"])

    return evaluate


@pytest.mark.skipif(not DECKS, reason="there are no decks")
@pytest.mark.parametrize("deck", DECKS, ids=lambda deck: deck["formula"][:30])
def test_a_deck(on, deck):
    constants = {}
    for name, text in deck["constants"].items():
        expected = in_python(text)(constants)
        constants[name] = float(gj.eval(text, inputs=constants))
        assert constants[name] == pytest.approx(expected, rel=1e-13, abs=0)

    # The deck's own constants tell where its features lie.
    random = np.random.default_rng(len(deck["formula"]))
    scales = [abs(value) for value in constants.values() if 0 < abs(value) < 1e3]
    scales += [1e-14, 1e-6, 2e-5, 1e-2, 1]
    count = 200 if deck["variables"] else 1
    points = {
        name: random.choice(scales, count) * random.uniform(-1, 2, count)
        for name in deck["variables"]
    }
    found = on.eval(deck["formula"], {"point_": gj.range(count)}, constants | points)

    evaluate = in_python(deck["formula"])
    for i in range(count):
        point = {name: values[i] for name, values in points.items()}
        expected = evaluate(constants | point)
        # Where a formula magnifies rounding, a nudge of its variables shows by how much.
        nudged = evaluate(constants | {name: value * (1 + 2e-15) for name, value in point.items()})
        slack = abs(nudged - expected) if math.isfinite(nudged - expected) else 0
        assert found[i] == pytest.approx(expected, rel=1e-11, abs=slack + 1e-300, nan_ok=True), (
            point
        )
