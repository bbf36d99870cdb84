"""Runs SymPy's expressions, by writing them as formulas.

SymPy is imported only once an expression is translated. So `program`, `lambdified` and
`device_arrays`, which run a translation and load its pickle, do without it.
"""

import sys
from typing import Any

from .evaluation import ExpressionKernel, evaluate
from .lambdified import Lambdified, lambdify

__all__ = ["ExpressionKernel", "Lambdified", "evaluate", "is_expression", "lambdify"]


def is_expression(value: object) -> bool:
    sympy: Any = sys.modules.get("sympy")
    return sympy is not None and isinstance(value, sympy.Basic | sympy.MatrixBase | sympy.NDimArray)
