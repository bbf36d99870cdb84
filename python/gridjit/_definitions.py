"""The constants and functions that a program adds to the language."""

import ctypes
import inspect
import sys
from collections.abc import Callable
from typing import Any, NamedTuple, NoReturn

from . import _core, _host_arrays, _options
from ._errors import Error, type_name

# ctypes has no public name for the base of its function pointers.
_C_FUNCTION = ctypes.CFUNCTYPE(None).__mro__[1]
_NEEDS_GIL = ctypes.PYFUNCTYPE(None)._flags_ & ~ctypes.CFUNCTYPE(None)._flags_


class Definitions:
    """Constants and functions for ``Engine.with_definitions``. Each method returns the object.

    A formula's own names, axes and inputs hide these, and they hide built-ins. Each replaces an
    earlier one of its name.
    """

    __module__ = "gridjit"

    def __init__(self) -> None:
        self._definitions = _core.Definitions()
        # The calls that made it, for a copy or a pickle to repeat.
        self._steps: list[tuple[str, tuple[Any, ...]]] = []

    def add_constant(self, name: str, value: complex) -> "Definitions":
        """An integer keeps all its 64 bits."""
        if not _host_arrays.is_scalar(value):
            raise Error(f"the constant {name} is a {type_name(value)}; give an array as an input")
        if _as_name(name) in _options.NAMES:
            raise Error(f"{name} is an option, so the keyword {name}= would have two readings")
        self._definitions.add_constant(name, _host_arrays.scalar(value, f"the constant {name}"))
        self._steps.append(("add_constant", (name, value)))
        return self

    def add_functions(self, text: str) -> "Definitions":
        """One or more, as in "bump(s, w) = exp(-(s/w)^2)". They see their parameters, each other,
        and the definitions made so far."""
        _options.require_text(text)
        self._definitions.add_functions(text)
        self._steps.append(("add_functions", (text,)))
        return self

    def add_native(
        self,
        name: str,
        callback: Any = None,
        cuda_source: str = "",
        arity: int | None = None,
        cuda_name: str = "",
    ) -> "Definitions":
        """A function of up to 12 doubles that returns one, for the CPU, a GPU or both.

        Args:
            callback: A Numba ``cfunc``, a library's function through ctypes, or any Python
                callable. Threads call it at once, and one call may serve equal arguments. What it
                raises comes out of the evaluation.
            cuda_source: CUDA C++ that defines ``__device__ double NAME(double, ...)``.
            arity: The number of arguments, where no signature tells it.
            cuda_name: That NAME, by default `name`.
        """
        if not isinstance(cuda_source, str) or not isinstance(cuda_name, str):
            raise Error("cuda_source and cuda_name are strings")
        if arity is not None and _host_arrays.whole_number(arity, "arity") < 0:
            raise Error("arity cannot be negative")
        form = _form_of(callback, _as_name(name), arity)
        if arity not in (None, form.arity):
            raise Error(f"the callback of {name} takes {form.arity} arguments, not {arity}")
        self._definitions.add_native(name, *form, cuda_source, cuda_name)
        self._steps.append(("add_native", (name, callback, cuda_source, arity, cuda_name)))
        return self

    def __copy__(self) -> "Definitions":
        copy = Definitions()
        copy.__setstate__(self._steps)
        return copy

    def __reduce__(self) -> tuple[Any, ...]:
        for method, arguments in self._steps:
            if method == "add_native" and _is_machine_code(arguments[1]):
                raise Error(
                    f"the callback of {arguments[0]} is machine code, which cannot leave its "
                    "process; make the definitions in each process, or use threads"
                )
        return Definitions, (), self._steps

    def __setstate__(self, steps: list[tuple[str, tuple[Any, ...]]]) -> None:
        for method, arguments in steps:
            getattr(self, method)(*arguments)


class _Form(NamedTuple):
    """How the module calls a callback: by `address`, which `owner` keeps alive, or else `owner`."""

    arity: int
    owner: Any
    address: int = 0
    is_numba: bool = False


def _as_name(name: Any) -> str:
    if not isinstance(name, str):
        raise Error(f"a name is a string, which {name!r} is not")
    return name


def _is_cfunc(callback: Any) -> bool:
    module = sys.modules.get("numba.core.ccallback")
    return module is not None and isinstance(callback, module.CFunc)


def _is_machine_code(callback: Any) -> bool:
    return _is_cfunc(callback) or isinstance(callback, _C_FUNCTION)


def _form_of(callback: Any, name: str, arity: int | None) -> _Form:
    if _is_cfunc(callback):
        return _form_of_cfunc(callback, name)
    if isinstance(callback, _C_FUNCTION):
        return _form_of_ctypes(callback, name)
    if callback is not None and not callable(callback):
        raise Error(f"the callback of {name} is a {type_name(callback)}, which cannot be called")
    return _Form(_arity_of(callback, name) if arity is None else int(arity), callback)


def _arity_of(callback: Callable[..., float] | None, name: str) -> int:
    unknown = Error(f"no signature tells how many arguments {name} takes; give its arity")
    if callback is None:
        raise unknown
    try:
        parameters = inspect.signature(callback).parameters.values()
    except ValueError:
        raise unknown from None
    if any(each.kind is each.VAR_POSITIONAL for each in parameters):
        raise unknown
    return sum(each.default is each.empty and each.kind < each.KEYWORD_ONLY for each in parameters)


def _doubles_taken(function: Any, name: str) -> int:
    """Refuses a ctypes function of any other signature."""
    if function.argtypes is None:
        raise Error(f"the callback of {name} has no signature; set its argtypes and restype")
    for kind in (function.restype, *function.argtypes):
        if kind is not ctypes.c_double:
            raise Error(
                f"the callback of {name} must take and return doubles, but its signature has "
                f"{getattr(kind, '__name__', 'void')}"
            )
    return len(function.argtypes)


def _form_of_ctypes(function: Any, name: str) -> _Form:
    arity = _doubles_taken(function, name)
    address = ctypes.cast(function, ctypes.c_void_p).value or 0
    if not _core.is_in_library(address):
        raise Error(
            f"the callback of {name} is in no library, and ctypes would hide its exceptions; give "
            "the Python function or the Numba cfunc itself"
        )
    if function.errcheck is not None or function._flags_ & _NEEDS_GIL:
        # Its errors, and its need for the GIL, are known to ctypes alone.
        return _Form(arity, function)
    return _Form(arity, function, address)


def _form_of_cfunc(cfunc: Any, name: str) -> _Form:
    """Its public address returns 0 for an exception. So this takes the function that that wraps,
    which returns a status."""
    arity = _doubles_taken(cfunc.ctypes, name)
    wrapped = cfunc.native_name.removeprefix("cfunc.")
    address = cfunc._library.get_pointer_to_function(wrapped)
    if wrapped == cfunc.native_name or not address:
        raise Error(f"this version of Numba would hide the exceptions of {name}", "unsupported")

    def raise_its_exception(*arguments: float) -> NoReturn:
        cfunc(*arguments)  # This runs it as Python.
        raise Error(f"the cfunc {name} raised an exception at the arguments {arguments}")

    return _Form(arity, raise_its_exception, address, is_numba=True)
