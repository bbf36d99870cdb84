"""What libraries such as pyFAI call in numexpr's compiler, beside the public functions."""

from typing import Any

from ._expression import of_text


def getExprNames(text: str, context: Any, sanitize: bool = True) -> tuple[list[str], bool]:
    """The operands' names in alphabetical order, and whether it uses VML, which nothing does."""
    return list(of_text(text, "aggressive").names), False
