"""What every convention provides. A convention is a pure reading of one interrupt."""

from typing import Any, NamedTuple

from hitl_tui.model import Call, CallDecision, Choice, Field, Form, headline
from hitl_tui.model.drafts import ANY_VALUE, TEXT
from hitl_tui.model.text import brief, one_line


class Resume(NamedTuple):
    """A resume value. It is boxed because null is a value, and None means that there is none."""

    value: Any


class Convention:
    """The fallback: a plain `interrupt(value)`, of which neither yes nor no is known."""

    is_catch_all = False  # True if it is to be tried only after all the others.
    is_gate = False  # True if its node does nothing before it has asked, so must ask on resume.
    repeats_payload = False  # True if the answer holds the payload's `args` or `value`.
    reject_stops = False  # True if its graph expects no value for no, but to be stopped.
    # `Form` explains these.
    calls: tuple[Call, ...] = ()
    fields: tuple[Field, ...] = ()
    is_picked = False
    can_approve = True
    own_keys: tuple[str, ...] = ()

    def __init__(self, value: Any, schema: Any) -> None:
        self.value, self.schema = value, schema

    @classmethod
    def fits(cls, value: Any, schema: Any) -> bool:
        raise NotImplementedError("a convention needs this class method")

    @property
    def is_plain(self) -> bool:
        return type(self) is Convention

    def form(self) -> Form:
        parts = self.calls, self.fields, self.is_picked, self.can_approve, self.own_keys
        return Form(self.is_plain, one_line(self.summary()), *parts)

    def summary(self) -> str:
        text = self.value if isinstance(self.value, str) else headline(self.value)[1]
        return text or brief(self.value)

    def approve(self) -> Resume | None:
        """The value that means yes. With None, the operator is asked for it."""
        return None

    def reject(self, message: str) -> Resume | None:
        """The value that means no. With None, the operator is asked for it."""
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

    def from_calls(self, decided: list[CallDecision]) -> Any:
        raise NotImplementedError


class CallConvention(Convention):
    """An interrupt that proposes calls, each of which is decided by itself."""

    repeats_payload = True

    def summary(self) -> str:
        first, more = self.calls[0], len(self.calls) - 1
        if more or not isinstance(first.args, dict):
            return f"{first.name}  +{more} more" if more else f"{first.name} {brief(first.args)}"
        args = ", ".join(f"{key}={brief(value, 60)}" for key, value in first.args.items())
        return f"{first.name}({args})"

    @property
    def can_approve(self) -> bool:  # type: ignore[override]
        return self._all("approve") is not None

    def _all(self, choice: Choice, message: str = "") -> Resume | None:
        if any(choice not in call.allowed for call in self.calls):
            return None
        return Resume(self.from_calls([CallDecision(choice, c.args, message) for c in self.calls]))

    def approve(self) -> Resume | None:
        return self._all("approve")

    def reject(self, message: str) -> Resume | None:
        return self._all("reject", message)

    def draft(self) -> Any:
        liking: tuple[Choice, ...] = ("edit", "approve", "respond", "reject")
        best = [(min(call.allowed, key=liking.index), call) for call in self.calls]
        decided = [CallDecision(c, call.args, TEXT if c == "respond" else "") for c, call in best]
        return self.from_calls(decided)

    def from_text(self, text: str) -> Any:
        reply = self._all("respond", text)
        return reply.value if reply else text


def dicts(value: Any) -> list[dict[str, Any]]:
    """The value, if it is a list of nothing but objects."""
    return value if isinstance(value, list) and all(isinstance(v, dict) for v in value) else []
