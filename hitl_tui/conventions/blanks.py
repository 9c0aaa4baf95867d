"""Gaps in a draft, such as `<number>`, that stand where only the operator can say what goes."""

import re
from typing import Any

from hitl_tui.text import to_json


class Blank(str):
    """Written without quotes by `draft_json`, so that a draft is not JSON until it is filled in."""


def blank(what: str) -> Blank:
    return Blank(f"<{what}>")


ANY_VALUE, TEXT = blank("JSON value"), blank("text")
_STRING_OR_BLANK = re.compile(r'"(?:[^"\\]+|\\.)*+"|(<[^<>\n]+>)')


def draft_json(draft: Any, indent: int | None = None) -> str:
    # A payload may hold the text "<text>" too, so blanks are marked with what it does not hold.
    plain, mark = to_json(draft, indent), "@blank"
    while mark in plain:
        mark += "@"
    blanks: list[Blank] = []

    def marked(value: Any) -> Any:
        if isinstance(value, Blank):
            blanks.append(value)
            return mark
        if isinstance(value, dict):
            return {key: marked(item) for key, item in value.items()}
        return [marked(item) for item in value] if isinstance(value, list) else value

    first, *rest = to_json(marked(draft), indent).split(f'"{mark}"')
    return first + "".join(gap + text for gap, text in zip(blanks, rest, strict=True))


def first_blank(text: str) -> re.Match[str] | None:
    """The first gap that is still open in the text of a draft."""
    if "<" not in text:
        return None
    return next((match for match in _STRING_OR_BLANK.finditer(text) if match[1]), None)
