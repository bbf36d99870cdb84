"""Runs one call: it takes in the arrays, orders the streams and hands the results back."""

from collections.abc import Callable, Collection, Mapping
from typing import Any, TypeAlias

from numpy import ndarray

from . import _core, _operands, _streams
from ._device_array import DeviceArray
from ._errors import Error, type_name

Launch: TypeAlias = Callable[[dict[str, Any], Any, int | None, _core.Options], dict[str, Any]]


def as_dict(inputs: Mapping[str, Any] | None) -> dict[str, Any]:
    if inputs is not None and not isinstance(inputs, Mapping):
        raise Error(f"inputs is a dict from names to values, not a {type_name(inputs)}")
    return dict(inputs or {})


def converted(
    inputs: dict[str, Any], used: Collection[str], stream: int = _streams.DEFAULT_STREAM
) -> dict[str, Any]:
    """Those that go unused keep their names, which the engine checks, and lose their values."""
    return {
        name: _operands.input_value(value, name, stream) if name in used else _unused(value)
        for name, value in inputs.items()
    }


def _unused(value: Any) -> Any:
    return 0.0 if isinstance(value, int | float | complex) else _NO_ELEMENTS


_NO_ELEMENTS = ndarray(0)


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
) -> Any:
    """`device` is the option as it was given."""
    handle = None if stream is None else _streams.stream_handle(stream)
    ordered_on = handle or _streams.DEFAULT_STREAM
    values = converted(inputs, used, ordered_on)
    given_outs = dict(out) if isinstance(out, Mapping) else {} if out is None else {"": out}
    outs = {
        name: _operands.output_array(array, f"the out of {name}" if name else "out", ordered_on)
        for name, array in given_outs.items()
    }
    gpus = [a.device for a in (*values.values(), *outs.values()) if _operands.is_on_gpu(a)]
    if gpus and device is None:
        options = options.copy()
        options.set("device", gpus[0])
    # A list has no device of its own.
    home = gpus[0] if gpus else str(device or "auto")
    for name in used:
        if home not in ("auto", "cpu") and _operands.is_list(inputs.get(name)):
            if handle is not None:
                # It refuses a capturing stream, whose capture the copy would spoil.
                _core.Event(home, handle)
            values[name] = _core.copy_to(values[name], home)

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
