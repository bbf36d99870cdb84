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
        code: "unknown_name", "unknown_function", "unbound_index", "no_value_yet", "cycle",
            "unread_input", "needs_out", "integer_check", "unknown_option", "bad_option_value" or
            "other". Unlike the text, it stays from version to version.
        subject: The name that the code is about, if any.
    """

    __module__ = "gridjit"

    def __init__(
        self,
        report: str,
        kind: str = "argument",
        cause: str = "",
        span: Span | None = None,
        code: str = "other",
        subject: str = "",
    ) -> None:
        super().__init__(report)
        self.kind = kind
        self.cause = cause or report
        self.span = span
        self.code = code
        self.subject = subject


def type_name(value: Any) -> str:
    kind = type(value)
    return f"{kind.__module__}.{kind.__qualname__}".removeprefix("builtins.")
