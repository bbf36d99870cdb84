"""The lines of a formula, in which each operation has a local of its own."""

import contextlib
import itertools
from collections import ChainMap
from collections.abc import Generator, Iterator
from typing import Any, TypeAlias

# It yields each node that it needs and is sent the operand that holds it. It returns its own.
Rule: TypeAlias = Generator[Any, str, str]


class Statements:
    def __init__(self) -> None:
        self.lines: list[str] = []
        self._numbers = itertools.count()
        self._locals: ChainMap[str, str] = ChainMap()

    def new_name(self, prefix: str) -> str:
        return f"{prefix}{next(self._numbers)}"

    def local(self, text: str) -> str:
        """The name that holds `text`, which is defined here unless it already is."""
        name = self._locals.get(text)
        if name is None:
            name = self._locals[text] = self.new_name("t")
            self.lines.append(f"{name} = {text}")
        return name

    @contextlib.contextmanager
    def repeat(self, count: str) -> Iterator[None]:
        """A loop, whose locals end with it."""
        self.lines.append(f"repeat {count} {{")
        self._locals = self._locals.new_child()
        yield
        self._locals = self._locals.parents
        self.lines.append("}")
