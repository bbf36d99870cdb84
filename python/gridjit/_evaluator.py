"""Runs a Function's calls on kernels, and finds the calls that a function of one point can serve.

A number counts as an array of rank 0. That gives it the bits and the errors of an element, whereas
a scalar input has rules of its own: its cube, for one, is a call of `pow`.
"""

import dataclasses
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from . import _core, _host_arrays, _operands, _options, _pandas, _rewriting
from ._device_array import DeviceArray
from ._errors import Error
from ._kernel import Kernel

if TYPE_CHECKING:
    from ._engine import Engine

# The kind of a real number. The module's Point tells of the others.
REAL = 0
_MOST_PLANS = 64


class Point(NamedTuple):
    function: _core.Function
    dtype: str
    shape: tuple[int, ...]


@dataclasses.dataclass(frozen=True)
class _Plan:
    text: _rewriting.Rewritten
    kernel: Kernel
    # The kinds of number that the formula needs as scalars, as it does the end of a range.
    scalars: tuple[type, ...]


class Evaluator:
    def __init__(
        self,
        engine: "Engine",
        formula: str,
        parameters: tuple[str, ...],
        options: dict[str, Any],
        by: tuple[tuple[str, ...], ...],
    ) -> None:
        self.engine = engine
        self.formula = formula
        self.parameters = parameters
        self.options = options
        self.by = by
        self._given = options | {"precision": options.get("precision") or "double"}
        self._options = _options.parse(self._given)
        self._used = engine._engine.inputs_of(formula, {}, dict.fromkeys(parameters))
        if not set(self._used) <= set(parameters):
            # This raises the error of an unknown name, with its place.
            engine._engine.describe(formula, {}, dict.fromkeys(parameters, 0.0), self._options)
        if len(results := _core.result_names(formula)) > 1:
            raise Error(f"a function has one result, but this has {', '.join(results)}")
        self._variables = {name for names in by for name in names}
        # Those whose extents the formula that runs depends on. Plans add those with subscripts.
        self.measured = set(self._variables)
        self._needed = self._variables.union(self._used)
        self._plans: dict[tuple[Any, ...], _Plan] = {}

    def __call__(self, arguments: Sequence[Any]) -> Any:
        values, device = self._converted(arguments)
        if (plan := self._plans.get(self._key(values))) is None:
            if len(self._plans) >= _MOST_PLANS:
                self._plans.clear()
            plan = self._plan(values)
            self._plans[self._key(values)] = plan
        inputs = _inputs_of(plan.text, values, plan.scalars)
        try:
            if device is None:
                result = plan.kernel._kernel.run_plain({}, inputs, None, plan.kernel._options, True)
            else:
                moved = {name: _on_gpu(value, device) for name, value in inputs.items()}
                result = plan.kernel(inputs=moved, device=device)
        except Error as error:
            if device is None and error.__traceback__ and error.__traceback__.tb_next:
                raise  # It comes from a callback, and is about another formula.
            raise plan.text.formula.located(error) from None
        if self.by:
            result = _as_jacobian(result, plan.text)
        return result if result.shape else result.item()

    def _key(self, values: dict[str, Any]) -> tuple[Any, ...]:
        return tuple(
            (value.dtype, len(value.shape), name in self.measured and tuple(value.shape[:1]))
            if hasattr(value, "shape")
            else type(value)
            for name, value in values.items()
        )

    def require_count(self, count: int) -> None:
        if count != len(self.parameters):
            raise Error(
                f"the function takes the arguments ({', '.join(self.parameters)}), but got {count}"
            )

    def _converted(self, arguments: Sequence[Any]) -> tuple[dict[str, Any], str | None]:
        """Python's numbers, NumPy's arrays and the module's on a GPU; and that GPU, if any."""
        self.require_count(len(arguments))
        values: dict[str, Any] = {}
        unusual = {}
        for name, value in zip(self.parameters, arguments, strict=True):
            if name not in self._needed:
                value = 0.0
            elif type(value) is np.float64:
                value = float(value)
            elif not _is_ready(value, name in self._variables):
                unusual[name] = value
                value = _operand(value, name, name in self._variables)
            values[name] = value
        if not unusual:
            return values, None
        _pandas.require_one_index(unusual, {})
        gpus = [value.device for value in values.values() if _operands.is_on_gpu(value)]
        for name, value in values.items():
            is_on_cpu = isinstance(value, np.ndarray) and value.ndim > 0
            if gpus and is_on_cpu and not _operands.is_list(unusual.get(name)):
                raise Error(f"{name} is on the CPU, but others are on {gpus[0]}; use to_device")
        return values, gpus[0] if gpus else None

    def _rewritten(self, values: dict[str, Any], for_point: bool) -> _rewriting.Rewritten:
        engine = self.engine._engine
        vectors, description = _rewriting.find_vectors(engine, self.formula, values, self._options)
        self.measured.update(description.subscripted)
        if not for_point:
            vectors = [x for x in vectors if x in self._variables or len(values[x].shape) > 1]

        def check(formula: str, text: _rewriting.Rewritten) -> Error | None:
            inputs = _inputs_of(text, values, (int, float, complex))
            return engine.check(formula, {}, inputs, None, _options.parse(self._given_for(text)))

        return _rewriting.rewrite(self.formula, values, vectors, description, self.by, check)

    def _given_for(self, text: _rewriting.Rewritten) -> dict[str, Any]:
        rows = [x for names in text.inputs.values() if isinstance(names, list) for x in names]
        return self._given | {"aligned": rows}

    def _plan(self, values: dict[str, Any]) -> _Plan:
        # Only types and shapes count, and those of all arrays must be on one device.
        values = {name: _stand_in(value) for name, value in values.items()}
        text = self._rewritten(values, for_point=False)
        formula, given = str(text.formula), self._given_for(text)
        options = _options.parse(given)
        errors = []
        for scalars in ((), (int,), (int, float, complex)):
            inputs = _inputs_of(text, values, scalars)
            error = self.engine._engine.check(formula, {}, inputs, None, options)
            if error is None:
                return _Plan(text, Kernel(self.engine, formula, None, list(inputs), given), scalars)
            errors.append(error)
        raise text.formula.located(errors[-1])

    def point(self, kinds: tuple[int, ...]) -> Point:
        """Raises why no function of one point takes such arguments."""
        values = {
            name: np.zeros(kind) if kind > 0 else 1.0 if kind == REAL else 1
            for name, kind in zip(self.parameters, kinds, strict=True)
        }
        integers = {x: -kind for x, kind in zip(self.parameters, kinds, strict=True) if kind < 0}
        values |= dict.fromkeys(self._variables.intersection(integers), 1.0)
        text = self._rewritten(values, for_point=True)
        for name, bits in integers.items():
            _rewriting.take_as_bits(text, name, bits, name in self._variables)
            values[name] = np.zeros(bits)
        inputs = _inputs_of(text, values, ())
        if text.constants or any(value.shape for value in inputs.values()):
            raise Error("a function of one point takes arrays by constant subscripts alone", "type")
        engine, formula = self.engine._engine, str(text.formula)
        try:
            result = engine.describe(formula, {}, inputs, self._options).results[0]
            shape = text.components + text.variables or tuple(d.extent for d in result.dimensions)
            if shape and result.dtype not in ("float64", "complex128"):
                raise Error("a function of one point gives arrays of doubles alone", "type")
            function = _core.Function(engine, formula, list(inputs), self._options)
        except Error as error:
            raise text.formula.located(error) from None
        return Point(function, result.dtype, shape)


def _is_ready(value: Any, is_variable: bool) -> bool:
    """Whether it is of the commonest kinds, which need no conversion."""
    if type(value) is int:
        return not is_variable and value.bit_length() < 64
    return type(value) in (float, complex) or (type(value) is np.ndarray and value.dtype == float)


def _operand(value: Any, name: str, is_variable: bool) -> Any:
    role = f"the argument {name}"
    if isinstance(value, bool | np.bool_) and not is_variable:
        return np.asarray(value)
    if _host_arrays.is_scalar(value):
        number = _host_arrays.scalar(value, role)
        if isinstance(number, int):
            return _host_arrays.as_float(number, role) if is_variable else number
        return float(number) if isinstance(number, float) else complex(number)
    array = _operands.input_array(value, role)
    return array if _operands.is_on_gpu(array) else _operands.on_host(array)


def _stand_in(value: Any) -> Any:
    if not _operands.is_on_gpu(value):
        return value
    return np.broadcast_to(np.zeros((), value.dtype), value.shape)


def _on_gpu(value: Any, device: str) -> Any:
    if isinstance(value, np.ndarray):
        value = _core.copy_to(value, device)
    return DeviceArray(value) if isinstance(value, _core.Array) else value


def _inputs_of(
    text: _rewriting.Rewritten, values: dict[str, Any], scalars: tuple[type, ...]
) -> dict[str, Any]:
    inputs = dict(text.constants)
    for own, value in zip(text.inputs.values(), values.values(), strict=True):
        if not isinstance(own, list):
            is_kept = type(value) in scalars or type(value) is _core.Array
            inputs[own] = value if is_kept else np.asarray(value)
        elif isinstance(value, np.ndarray):
            inputs |= {name: value[i, ...] for i, name in enumerate(own)}
        else:
            step, *strides = value.strides
            shape = value.shape[1:]
            inputs |= {x: value.restrided(i * step, shape, strides) for i, x in enumerate(own)}
    return inputs


def _as_jacobian(flat: Any, text: _rewriting.Rewritten) -> Any:
    """A view with the function's components first and the variables last, as SciPy has them."""
    extents = text.components + text.variables
    steps = tuple(flat.strides[0] * math.prod(extents[d + 1 :]) for d in range(len(extents)))
    rank = len(text.components)
    shape = text.components + flat.shape[1:] + text.variables
    strides = steps[:rank] + flat.strides[1:] + steps[rank:]
    if isinstance(flat, DeviceArray):
        return DeviceArray(flat._array.restrided(0, shape, strides))
    return np.ndarray(shape, flat.dtype, flat, 0, strides)
