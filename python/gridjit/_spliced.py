"""A user's formula with additions, whose errors still point into what the user wrote."""

import re

from ._errors import Error, Span


class Spliced:
    """Places count UTF-8 bytes, as those of errors do."""

    def __init__(self, formula: str) -> None:
        self._original = self.encoded = formula.encode()
        # For each byte, its place in the original. An addition has none.
        self._origins: list[int | None] = list(range(len(self._original)))

    def __str__(self) -> str:
        return self.encoded.decode()

    def replace(self, begin: int, end: int, text: str) -> None:
        added = text.encode()
        self.encoded = self.encoded[:begin] + added + self.encoded[end:]
        self._origins[begin:end] = [None] * len(added)

    def prepend(self, text: str) -> None:
        self.replace(0, 0, text)

    def append(self, text: str) -> None:
        self.replace(len(self.encoded), len(self.encoded), text)

    def located(self, error: Error) -> Error:
        """The same error at its place in the original, or at none if it is about an addition."""
        if error.span is None or self.encoded == self._original:
            return error
        covered = self._origins[error.span.offset : error.span.offset + error.span.length]
        report, span = error.cause, None
        if places := [place for place in covered if place is not None]:
            lines = re.split(r"\r\n?|\n", self._original[: places[0]].decode())
            span = Span(len(lines), len(lines[-1]) + 1, places[0], places[-1] + 1 - places[0])
            report = f"line {span.line}, column {span.column}: {error.cause}"
        return Error(report, error.kind, error.cause, span, error.code, error.subject)
