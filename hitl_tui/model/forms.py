"""What a question asks for, as plain data. A convention reads this from the payload."""

from dataclasses import dataclass
from typing import Any, Literal

Choice = Literal["approve", "edit", "reject", "respond"]
HEADLINES = "question message prompt ask instruction title summary description text".split()  # noqa: SIM905


@dataclass(frozen=True, slots=True)
class Call:
    """A tool call that waits for approval, and what may be decided about it."""

    name: str
    args: Any
    allowed: tuple[Choice, ...]
    description: str = ""
    args_schema: Any = None
    place: tuple[str | int, ...] = ()  # The path to the call within the payload.


@dataclass(frozen=True, slots=True)
class CallDecision:
    choice: Choice
    args: Any = None
    message: str = ""


@dataclass(frozen=True, slots=True)
class Field:
    """One part of an answer."""

    key: str
    label: str
    choices: tuple[Any, ...] = ()
    many: bool = False
    is_required: bool = True
    is_text: bool = True  # False if what is typed is JSON, such as a number.
    hint: str = ""  # What the field takes, or what is sent if it is left empty.


@dataclass(frozen=True, slots=True)
class Form:
    is_plain: bool  # No convention recognises the payload, so neither yes nor no is known.
    summary: str
    calls: tuple[Call, ...] = ()
    fields: tuple[Field, ...] = ()
    is_picked: bool = False  # True if `fields` make up the whole answer.
    can_approve: bool = True  # False if the graph's allowed decisions leave out "approve".
    own_keys: tuple[str, ...] = ()  # The payload's keys that the convention itself defines.

    @property
    def takes_reply(self) -> bool:
        return bool(self.calls) and all("respond" in call.allowed for call in self.calls)

    def other_fields(self, payload: Any) -> dict[str, Any]:
        """The fields that an application has added to the convention's own."""
        fields = payload if isinstance(payload, dict) else {}
        return {key: item for key, item in fields.items() if key not in self.own_keys}


def headline(payload: Any) -> tuple[str | None, str]:
    """The field of a payload that reads as its question, and that field's text."""
    for key in HEADLINES if isinstance(payload, dict) else ():
        if isinstance(payload.get(key), str) and payload[key]:
            return key, payload[key]
    return None, ""
