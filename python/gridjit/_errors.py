"""The one exception that gridjit raises."""

from typing import Any, NamedTuple


class Span(NamedTuple):
    """A stretch of a formula. Line and column count from 1; offset and length count UTF-8 bytes."""

    line: int
    column: int
    offset: int
    length: int


class Error(Exception):
    """A refused or failed call. Its text has the place, the cause and the formula with a caret.

    Attributes:
        kind: "syntax", "name", "type", "limit", "unsupported", "argument", "extent", "bounds",
            "memory", "device" or "compiler".
        cause: The cause alone.
        span: Where in the formula the cause lies, if it does.
    """

    __module__ = "gridjit"

    def __init__(
        self, report: str, kind: str = "argument", cause: str = "", span: Span | None = None
    ) -> None:
        super().__init__(report)
        self.kind = kind
        self.cause = cause or report
        self.span = span


def type_name(value: Any) -> str:
    kind = type(value)
    return f"{kind.__module__}.{kind.__qualname__}".removeprefix("builtins.")
