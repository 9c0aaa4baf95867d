"""What an editor starts from. A draft has blanks, such as `<number>`, where a value is unknown."""

import re
from typing import Any, Self

from hitl_tui.model.base import Model
from hitl_tui.model.diff import changes
from hitl_tui.model.errors import Refused
from hitl_tui.model.text import to_json


class Blank(str):
    """Written without quotes by `draft_json`, so that a draft is not JSON until it is filled in."""


def blank(what: str) -> Blank:
    return Blank(f"<{what}>")


ANY_VALUE, TEXT = blank("JSON value"), blank("text")
_STRING_OR_BLANK = re.compile(r'"(?:[^"\\]+|\\.)*+"|(<[^<>\n]+>)')


def draft_json(draft: Any, indent: int | None = None) -> str:
    # A payload may hold the text "<text>" too, so blanks are marked with what it does not hold.
    plain, marker = to_json(draft, indent), "@blank"
    while marker in plain:
        marker += "@"
    blanks: list[Blank] = []

    def marked(value: Any) -> Any:
        if isinstance(value, Blank):
            blanks.append(value)
            return marker
        if isinstance(value, dict):
            return {key: marked(item) for key, item in value.items()}
        return [marked(item) for item in value] if isinstance(value, list) else value

    first, *rest = to_json(marked(draft), indent).split(f'"{marker}"')
    return first + "".join(gap + text for gap, text in zip(blanks, rest, strict=True))


def first_blank(text: str) -> re.Match[str] | None:
    """The first gap that is still open in the text of a draft."""
    if "<" not in text:
        return None
    return next((match for match in _STRING_OR_BLANK.finditer(text) if match[1]), None)


class Draft(Model):
    value: Any
    text: str  # The value as indented JSON, with its blanks unquoted.
    # For a state or a run's input: the fields that it may have, if they are known.
    fields: list[str] = []
    reducers: frozenset[str] = frozenset()  # Those fields to which a write is an addition.

    @classmethod
    def of(cls, value: Any, **more: Any) -> Self:
        return cls(value=value, text=draft_json(value, indent=2), **more)

    @property
    def line(self) -> str:
        return re.sub(r"\n *", "", re.sub(r",\n *", ", ", self.text))

    def update_to(self, edited: Any) -> dict[str, Any]:
        """For a draft of a state: the fields that the operator has changed or added."""
        if not isinstance(edited, dict):
            raise Refused("The state is a JSON object.")
        if removed := self.value.keys() - edited.keys():
            advice = "Set it to null, or leave it as it was."
            raise Refused(f"{min(removed)} cannot be removed. {advice}")
        if self.fields and (unknown := edited.keys() - self.fields):
            raise Refused(f"The state has no field {min(unknown)}.")
        start = self.value
        return {k: v for k, v in edited.items() if k not in start or changes(start[k], v)}
