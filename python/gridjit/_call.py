"""Runs one call: it takes in the arrays, orders the streams and hands the results back."""

from collections.abc import Callable, Collection, Mapping
from typing import Any, TypeAlias

from numpy import ndarray

from . import _core, _operands, _pandas, _streams
from ._axes import Axes, core_axes, indexes_of
from ._device_array import DeviceArray
from ._errors import Error, type_name

Launch: TypeAlias = Callable[[dict[str, Any], Any, int | None, _core.Options], dict[str, Any]]


def as_dict(inputs: Mapping[str, Any] | None, formula: str) -> dict[str, Any]:
    if _pandas.is_frame(inputs):
        return _pandas.columns_of(inputs, formula)
    if inputs is not None and not isinstance(inputs, Mapping):
        raise Error(f"inputs is a dict from names to values, not a {type_name(inputs)}")
    return dict(inputs or {})


def converted(
    inputs: dict[str, Any],
    used: Collection[str],
    axes: Axes | None,
    stream: int = _streams.DEFAULT_STREAM,
) -> dict[str, Any]:
    """Those that go unused keep their names, which the engine checks, and lose their values."""
    _pandas.require_one_index({x: inputs[x] for x in used if x in inputs}, indexes_of(axes))
    return {
        name: _operands.input_value(value, name, stream) if name in used else _unused(value)
        for name, value in inputs.items()
        if name in used or not _pandas.is_text(value)
    }


def _unused(value: Any) -> Any:
    return 0.0 if isinstance(value, int | float | complex) else _NO_ELEMENTS


_NO_ELEMENTS = ndarray(0)


def _outputs(out: Any, stream: int) -> tuple[dict[str, Any], dict[str, _operands.Array]]:
    """By the names of the results, as given and as converted. A lone array's name is empty."""
    given = dict(out) if isinstance(out, Mapping) else {} if out is None else {"": out}
    return given, {
        name: _operands.output_array(array, f"the out of {name}" if name else "out", stream)
        for name, array in given.items()
    }


def _on_device(options: _core.Options, device: Any, gpus: list[str]) -> _core.Options:
    """Unless a `device` is given, that of the arrays."""
    if gpus and device is None:
        options = options.copy()
        options.set("device", gpus[0])
    return options


def check(
    engine: _core.Engine,
    formula: str,
    axes: Axes | None,
    inputs: dict[str, Any],
    out: Any,
    options: dict[str, Any],
) -> Error | None:
    """What the engine would refuse `run` with. It raises what is wrong before that."""
    grid = core_axes(axes)
    used = engine.inputs_of(formula, grid, inputs)
    values = converted(inputs, used, axes)
    outs = _outputs(out, _streams.DEFAULT_STREAM)[1]
    device = options.get("device")
    gpus = [a.device for a in (*values.values(), *outs.values()) if _operands.is_on_gpu(a)]
    values |= _lists_at_home(inputs, values, used, gpus, device, None)
    parsed = _on_device(_core.kept_options(options), device, gpus)
    taken = outs if isinstance(out, Mapping) else outs.get("")
    return engine.check(formula, grid, values, taken, parsed)


def _lists_at_home(
    inputs: dict[str, Any],
    values: dict[str, Any],
    used: Collection[str],
    gpus: list[str],
    device: Any,
    stream: int | None,
) -> dict[str, Any]:
    """A list has no device of its own, so these are copies on the call's GPU."""
    home = gpus[0] if gpus else str(device or "auto")
    if home in ("auto", "cpu"):
        return {}
    lists = [name for name in used if _operands.is_list(inputs.get(name))]
    if lists and stream is not None:
        # It refuses a capturing stream, whose capture the copies would spoil.
        _core.Event(home, stream)
    return {name: _core.copy_to(values[name], home) for name in lists}


def delivered(results: dict[str, Any], out: Any) -> Any:
    for name, result in results.items():
        if result is None:
            result = out if type(out) is ndarray or not isinstance(out, Mapping) else out[name]
        elif type(result) is _core.Array:
            result = DeviceArray(result)
        if len(results) == 1:
            return result
        results[name] = result
    return results


def run(
    launch: Launch,
    inputs: dict[str, Any],
    used: Collection[str],
    out: Any,
    stream: Any,
    options: _core.Options,
    device: Any,
    axes: Axes | None,
) -> Any:
    """`device` and `axes` are as they were given."""
    handle = None if stream is None else _streams.stream_handle(stream)
    ordered_on = handle or _streams.DEFAULT_STREAM
    values = converted(inputs, used, axes, ordered_on)
    given_outs, outs = _outputs(out, ordered_on)
    gpus = [a.device for a in (*values.values(), *outs.values()) if _operands.is_on_gpu(a)]
    options = _on_device(options, device, gpus)
    values |= _lists_at_home(inputs, values, used, gpus, device, handle)

    results: dict[str, Any] = {}
    try:
        results = launch(
            values, outs if isinstance(out, Mapping) else outs.get(""), handle, options
        )
    finally:
        # A call that fails may have queued kernels which read its arrays.
        gpus += [result.device for result in results.values() if _operands.is_on_gpu(result)]
        if gpus and handle is not None:
            event = _core.Event(gpus[0], handle)
            _streams.hold_until(event, (values, outs, stream))
            for given, taken in ((inputs, values), (given_outs, outs)):
                for name, array in taken.items():
                    if _operands.is_on_gpu(array):
                        _order_next_use(given[name], event, handle)
            for name, result in results.items():
                if result is not None:
                    results[name] = DeviceArray(result)
                    _order_next_use(results[name], event, handle)
    return delivered(results, out)


def _order_next_use(array: Any, event: _core.Event, stream: int) -> None:
    if isinstance(array, DeviceArray):
        array._uses[stream] = event
    elif (theirs := _streams.current_stream_of(array)) is not None and theirs != stream:
        event.precede(theirs)
