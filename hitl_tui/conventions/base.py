"""What every convention provides. A convention is a pure reading of one interrupt."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from hitl_tui.conventions.blanks import ANY_VALUE, TEXT
from hitl_tui.text import brief, one_line

Choice = Literal["approve", "edit", "reject", "respond"]
HEADLINES = (
    "question",
    "message",
    "prompt",
    "ask",
    "instruction",
    "title",
    "summary",
    "description",
    "text",
)


class Send(NamedTuple):
    """A resume value, boxed because null is one."""

    value: Any


@dataclass(frozen=True)
class Call:
    """One proposed action, and what may be decided about it."""

    name: str
    args: Any
    allowed: tuple[Choice, ...]
    description: str = ""
    args_schema: Any = None
    place: tuple[str | int, ...] = ()  # the path, in the payload, of the object that proposes it


@dataclass(frozen=True)
class Verdict:
    choice: Choice
    args: Any = None
    message: str = ""


@dataclass(frozen=True)
class Field:
    """One part of an answer that a form can ask for."""

    key: str
    label: str
    choices: tuple[Any, ...] = ()
    many: bool = False
    is_required: bool = True
    is_text: bool = True  # False if what is typed is JSON, such as a number
    hint: str = ""  # what it takes, or what is sent if it is left empty


class Convention:
    """The fallback: a plain `interrupt(value)`, of which neither yes nor no is known."""

    name = "plain"
    calls: tuple[Call, ...] = ()
    fields: tuple[Field, ...] = ()
    is_picked = False  # whether `fields` make up the whole answer
    is_gate = False  # whether its task does nothing before it has asked
    approvable = True  # false where yes is not unknown, but not on offer
    own_keys: tuple[str, ...] = ()  # the payload's keys that `calls` or `fields` are read from

    def __init__(self, value: Any, schema: Any) -> None:
        self.value, self.schema = value, schema

    @classmethod
    def fits(cls, value: Any, schema: Any) -> bool:
        return True

    @property
    def takes_reply(self) -> bool:
        return bool(self.calls) and all("respond" in call.allowed for call in self.calls)

    @property
    def beside(self) -> dict[str, Any]:
        """The fields that an application has added to the convention's own payload."""
        if not (self.own_keys and isinstance(self.value, dict)):
            return {}
        return {key: item for key, item in self.value.items() if key not in self.own_keys}

    def summary(self) -> str:
        if isinstance(self.value, str):
            return one_line(self.value)
        return one_line(headline(self.value)[1]) or brief(self.value)

    def approve(self) -> Send | None:
        return None

    def reject(self, message: str) -> Send | None:
        """None stops the run."""
        return None

    def draft(self) -> Any:
        """What the editor starts from. It has a blank wherever a value would be a guess."""
        return ANY_VALUE

    def problem(self, value: Any) -> str | None:
        """Why the graph would not take this value."""
        return None

    def from_text(self, text: str) -> Any:
        """The value for an answer given in plain words."""
        return text

    def from_fields(self, answers: dict[str, Any]) -> Any:
        """`answers` has every required field, and those of the others that were filled in."""
        raise NotImplementedError

    def from_verdicts(self, verdicts: list[Verdict]) -> Any:
        raise NotImplementedError


class CallConvention(Convention):
    """An interrupt that proposes calls, each of which gets a verdict."""

    def summary(self) -> str:
        first, more = self.calls[0], len(self.calls) - 1
        if more:
            return f"{one_line(first.name)}  +{more} more"
        if not isinstance(first.args, dict):
            return f"{one_line(first.name)} {brief(first.args)}"
        args = ", ".join(f"{key}={brief(value, 60)}" for key, value in first.args.items())
        return one_line(f"{first.name}({args})")

    @property
    def approvable(self) -> bool:  # type: ignore[override]
        return self._all("approve") is not None

    def _all(self, choice: Choice, message: str = "") -> Send | None:
        if any(choice not in call.allowed for call in self.calls):
            return None
        return Send(self.from_verdicts([Verdict(choice, c.args, message) for c in self.calls]))

    def approve(self) -> Send | None:
        return self._all("approve")

    def reject(self, message: str) -> Send | None:
        return self._all("reject", message)

    def draft(self) -> Any:
        liking: tuple[Choice, ...] = ("edit", "approve", "respond", "reject")
        chosen = [(min(call.allowed, key=liking.index), call) for call in self.calls]
        verdicts = [Verdict(c, call.args, TEXT if c == "respond" else "") for c, call in chosen]
        return self.from_verdicts(verdicts)

    def from_text(self, text: str) -> Any:
        reply = self._all("respond", text)
        return reply.value if reply else text


def headline(value: Any) -> tuple[str | None, str]:
    """The field of a payload that reads as its question, and its text."""
    for key in HEADLINES if isinstance(value, dict) else ():
        if isinstance(value.get(key), str) and value[key]:
            return key, value[key]
    return None, ""


def dicts(value: Any) -> list[dict[str, Any]]:
    """The value, if it is a list of nothing but objects."""
    return value if isinstance(value, list) and all(isinstance(v, dict) for v in value) else []
