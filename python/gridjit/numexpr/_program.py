"""Runs a term for operands of given types."""

import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._engine import default_engine
from .._transfer import to_device
from . import _kinds, _operands, _threads
from ._kinds import Kind
from ._operands import Array
from ._terms import Term
from ._translation import Operand, Translation

# numexpr's min and max skip NaN.
_REDUCERS = {"sum": "sum", "prod": "prod", "min": "nanmin", "max": "nanmax"}
_OPERAND = re.compile(r"\bv\d+")


class Program:
    def __init__(
        self,
        term: Term,
        dtypes: dict[str, np.dtype[Any]],
        declared: Sequence[Kind] | None,
        optimization: str,
        casting: str,
    ) -> None:
        """Without `declared`, each operand has the kind of its dtype."""
        kinds = declared or [_kinds.of_dtype(dtype) for dtype in dtypes.values()]
        operands = {}
        self._conversions: dict[int, Kind] = {}
        for at, ((name, dtype), kind) in enumerate(zip(dtypes.items(), kinds, strict=True)):
            _operands.require_cast(dtype, kind.dtype, casting, f"the operand {name}")
            held = _operands.held_as(dtype, kind)
            if held is None:
                held = self._conversions[at] = kind
            operands[name] = Operand(held, kind)
        self._translation = made = Translation(term, operands, optimization)
        self._casting = casting
        self._names = [f"v{at}" for at in range(len(dtypes))]
        self._formula = "; ".join([*made.statements, made.result])
        self._dtype = made.kind.dtype
        self._options = {
            "dtype": self._dtype,
            "precision": "double" if made.needs_double else "single",
            "overflow": "wrap",
        }
        self._is_plain = not self._conversions and made.reduction is None

    def run_plain(self, values: list[Any], out: Any) -> Any:
        """For Python's numbers and NumPy's arrays in C order. None if `run` must do it."""
        if not self._is_plain:
            return None
        if out is not None and (type(out) is not np.ndarray or out.dtype is not self._dtype):
            return None
        inputs = self._translation.constants.copy()
        inputs.update(zip(self._names, values))  # noqa: B905 (A keyword doubles its time.)
        options = {**self._options, "threads": _threads.count}
        return default_engine()._engine.eval_plain(self._formula, None, inputs, out, None, options)

    def run(self, arrays: list[Array], out: Any, order: Any) -> Any:
        shape = _broadcast([array.shape for array in arrays])
        target = None if out is None else self._target(out, shape)
        device = next((a.device for a in (*arrays, target) if a is not None and a.device), None)
        formula, result_shape = self._formula_for([array.shape for array in arrays], shape)
        if 0 in shape:
            result = self._of_nothing(result_shape, device)
        else:
            options: dict[str, Any] = {**self._options, "threads": _threads.count, "device": device}
            if target is not None and self._fits(target, result_shape, device):
                options |= {"out": target.data, "dtype": target.dtype}
            elif device is None and self._translation.reduction is None and len(shape) > 1:
                options["out"] = _operands.allocate_like(arrays, self._dtype, order)
            elif order == "F" or (order != "C" and any(array.is_fortran for array in arrays)):
                options["order"] = "F"
            result = default_engine().eval(formula, None, self._inputs(arrays), **options)
        if target is not None and result is not target.data:
            _operands.store(result, target)
        return result if out is None else out

    def _inputs(self, arrays: list[Array]) -> dict[str, Any]:
        inputs: dict[str, Any] = dict(self._translation.constants)
        for at, array in enumerate(arrays):
            kind = self._conversions.get(at)
            data = array.data if kind is None else _operands.converted(array, kind)
            inputs[self._names[at]] = data if array.shape or array.device else data.item()
        return inputs

    def _target(self, out: Any, shape: tuple[int, ...]) -> Array:
        target = _operands.take(out, "out")
        if target.device is None and not isinstance(out, np.ndarray):
            raise ValueError("out keyword parameter is not an array")
        if target.device is None and not out.flags.writeable:
            raise ValueError("out is read-only")
        _operands.require_cast(self._dtype, target.dtype, self._casting, "the result, for out,")
        if self._translation.reduction is None:
            fits = _broadcast([shape, target.shape]) == target.shape
        else:
            shape = self._reduced(shape)
            fits = target.shape == shape or (not shape and math.prod(target.shape) == 1)
        if not fits:
            raise ValueError(f"out has the shape {target.shape}, but the result has {shape}")
        return target

    def _fits(self, target: Array, shape: tuple[int, ...], device: str | None) -> bool:
        """Whether the kernel can write it. Among reals, storing rounds as a later cast would."""
        rounds = target.dtype.isnative and self._dtype.char + target.dtype.char in ("df", "DF")
        is_alike = target.shape == shape and target.device == device
        return is_alike and (target.dtype == self._dtype or rounds)

    def _reduced(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        axis = self._translation.axis
        if axis is not None and axis >= len(shape):
            raise ValueError(f"reduction axis is out of bounds: {axis}, for the shape {shape}")
        return () if axis is None else shape[:axis] + shape[axis + 1 :]

    def _formula_for(
        self, shapes: list[tuple[int, ...]], shape: tuple[int, ...]
    ) -> tuple[str, tuple[int, ...]]:
        """With the shape of its result. A reduction takes index notation, in which a dimension
        that is broadcast has the subscript 0: ``r[i0] = sum(v0[i0,i1]*v1[i0,0] for i1)``."""
        made = self._translation
        if made.reduction is None or not (self._reduced(shape) or shape):
            return self._formula, shape
        text = "; ".join([*made.statements, f"term = {made.result}"])
        reads = {}
        for name, own in zip(self._names, shapes, strict=True):
            places = enumerate(own, len(shape) - len(own))
            subscripts = ",".join(f"i{d}" if extent == shape[d] else "0" for d, extent in places)
            reads[name] = f"{name}[{subscripts}]" if own else name
        text = _OPERAND.sub(lambda found: reads[found[0]], text)
        kept = [f"i{d}" for d in range(len(shape)) if made.axis not in (None, d)]
        over = [f"i{d}" for d in range(len(shape)) if made.axis in (None, d)]
        total = f"{_REDUCERS[made.reduction]}(term for {', '.join(over)})"
        left = f"r[{','.join(kept)}] = " if kept else ""
        return f"{text}; {left}{total}", self._reduced(shape)

    def _of_nothing(self, shape: tuple[int, ...], device: str | None) -> Any:
        reduction = self._translation.reduction
        if reduction in ("min", "max") and 0 not in shape:
            raise ValueError(f"the {reduction} of no elements has no value")
        result = np.full(shape, reduction == "prod", self._dtype)
        return result if device is None else to_device(result, device)


def _broadcast(shapes: list[tuple[int, ...]]) -> tuple[int, ...]:
    distinct = set(shapes) - {()}
    if len(distinct) <= 1:
        return distinct.pop() if distinct else ()
    try:
        return np.broadcast_shapes(*distinct)
    except ValueError:
        listed = " ".join(map(str, shapes))
        raise ValueError(f"operands could not be broadcast together with shapes {listed}") from None
