"""evaluate, validate and re_evaluate, which find their operands in the caller's frame."""

import inspect
import sys
import threading
import weakref
from collections.abc import Mapping
from types import FrameType
from typing import Any, TypeAlias

from . import _original, _parser
from ._expression import Expression, HoldsStringsError, of_text, optimization_in

Scope: TypeAlias = Mapping[str, Any] | None

# Its `call` is what re_evaluate repeats on that thread.
_last = threading.local()


def _look_up(names: list[str], frame: FrameType, local: Scope, outer: Scope) -> list[Any]:
    scope = frame.f_locals if local is None else local
    values = []
    for name in names:
        try:
            values.append(scope[name])
        except KeyError:  # noqa: PERF203 (A scope need have nothing but __getitem__.)
            values.append((frame.f_globals if outer is None else outer)[name])
    # Before Python 3.13 a function's frame keeps that snapshot, and with it every array that the
    # function goes on to delete. A fourth reference is the caller's own, from locals().
    is_snapshot = local is None and type(scope) is dict
    if is_snapshot and frame.f_code.co_flags & inspect.CO_OPTIMIZED and sys.getrefcount(scope) < 4:
        scope.clear()  # type: ignore[attr-defined]
    return values


def _parsed(text: str, sanitize: bool | None, options: dict[str, Any]) -> Expression:
    if not isinstance(text, str):
        raise ValueError("must specify expression as a string")
    try:
        return of_text(text, optimization_in(options) if options else "aggressive")
    except SyntaxError as error:
        raise _parser.error_for(text, error, sanitize) from None


def _run(call: tuple[Any, ...], values: list[Any], out: Any) -> Any:
    expression, text, order, casting, _ = call
    try:
        return expression.evaluate(values, out, order, casting)
    except HoldsStringsError:
        named = dict(zip(expression.names, values, strict=True))
    return _original.compiler("an expression on strings").evaluate(
        text, named, out=out, order=order, casting=casting, optimization=expression.optimization
    )


def evaluate(
    ex: str,
    local_dict: Scope = None,
    global_dict: Scope = None,
    out: Any = None,
    order: str = "K",
    casting: str = "same_kind",
    sanitize: bool | None = None,
    _frame_depth: int = 3,
    disable_cache: bool = False,
    **kwargs: Any,
) -> Any:
    """Evaluates an expression such as "2*a + 3*b", with numexpr's types and meanings.

    Args:
        ex: Its names are sought among the caller's locals, and then its globals.
        local_dict: Stands for those locals.
        global_dict: Stands for those globals.
        out: An array to write into. The operands broadcast to its shape.
        order: The layout of a new result: "C", "F", or "K" and "A" for that of the operands.
        casting: NumPy's rule for converting the operands, and the result to the type of `out`.
        sanitize: Only chooses the error for text that is no expression. No text is executed.
        disable_cache: Whether ``re_evaluate`` is to overlook this call.
        optimization: With "none" or "moderate", fewer powers and divisions become products.

    Returns:
        `out`, a NumPy array, or for operands on a GPU, a ``gridjit.DeviceArray``.
    """
    expression = _parsed(ex, sanitize, kwargs)
    values = _look_up(expression.names, sys._getframe(_frame_depth - 2), local_dict, global_dict)
    call = expression, ex, order, casting, None if out is None else _weakly(out)
    if not disable_cache:
        _last.call = call
    return _run(call, values, out)


def _weakly(out: Any) -> Any:
    try:
        return weakref.ref(out)
    except TypeError:
        return lambda: out


def validate(
    ex: str,
    local_dict: Scope = None,
    global_dict: Scope = None,
    out: Any = None,
    order: str = "K",
    casting: str = "safe",
    _frame_depth: int = 2,
    sanitize: bool | None = None,
    **kwargs: Any,
) -> Exception | None:
    """Returns the error in the text, names or types of a call of ``evaluate``, and otherwise None.

    It runs nothing, but ``re_evaluate`` then does.
    """
    try:
        expression = _parsed(ex, sanitize, kwargs)
        frame = sys._getframe(_frame_depth - 1)
        values = _look_up(expression.names, frame, local_dict, global_dict)
        try:
            expression.program_for([array.dtype for array in expression.take(values)], "unsafe")
        except HoldsStringsError:
            named = dict(zip(expression.names, values, strict=True))
            if error := _original.compiler("an expression on strings").validate(ex, named):
                raise error from None
    except Exception as error:
        return error
    _last.call = expression, ex, order, casting, None if out is None else _weakly(out)
    return None


def re_evaluate(local_dict: Scope = None, global_dict: Scope = None, _frame_depth: int = 2) -> Any:
    """Repeats this thread's last ``evaluate`` or ``validate``, with the operands as they are now.

    It writes into the same `out`, if that is still alive.
    """
    call = getattr(_last, "call", None)
    if call is None:
        raise RuntimeError("there is nothing to repeat; call evaluate or validate first")
    values = _look_up(call[0].names, sys._getframe(_frame_depth - 1), local_dict, global_dict)
    return _run(call, values, call[-1] and call[-1]())
