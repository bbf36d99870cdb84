"""The real numexpr, which takes the expressions on strings."""

import importlib
import importlib.util
import sys
from types import ModuleType
from typing import Any


def find() -> ModuleType | None:
    """None if it is not installed, in which case this package may be standing under its name."""
    known = sys.modules.get("numexpr")
    if known is sys.modules[__package__] or not (known or importlib.util.find_spec("numexpr")):
        return None
    return importlib.import_module("numexpr")


def compiler(reason: str) -> Any:
    """Its module that `install` leaves as it is."""
    if find() is None:
        raise NotImplementedError(f"{reason} needs the real numexpr, which is not installed")
    return importlib.import_module("numexpr.necompiler")


def limit_threads(count: int) -> None:
    """Libraries such as PyTables reach its internals, and their users' limit must hold there."""
    if (utilities := sys.modules.get("numexpr.utils")) is not None:
        utilities.set_num_threads(min(count, utilities.MAX_THREADS))
