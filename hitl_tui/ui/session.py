"""What the screens share."""

from collections.abc import Callable
from typing import Any, cast

from rich.text import Text
from textual.dom import DOMNode

from hitl_tui.interface import Desk, Live
from hitl_tui.model import Pause, Refused
from hitl_tui.model.text import one_line
from hitl_tui.render.hints import FOR_THE_APP, with_hint

UnsentKey = tuple[str, ...]
READ_ONLY = "hitl-tui was started with --read-only."


class Session:
    def __init__(self, desk: Desk, live: Live, show: Callable[[Text], None]) -> None:
        self.desk, self.live, self._show = desk, live, show
        self.inbox, self.outbox = live.inbox, live.outbox
        # What was typed and not sent yet, by (thread, task, what it is for).
        self.unsent: dict[UnsentKey, Any] = {}

    def say(self, text: str, style: str = "yellow") -> None:
        self._show(Text(one_line(" ".join(text.split())), style))

    def explain(self, error: Refused) -> None:
        self.say(with_hint(str(error), error.code, FOR_THE_APP))

    def latest(self, pause: Pause) -> Pause | None:
        """The pause as the inbox has it now, which may be with its graph or a judgement."""
        return next((p for p in self.inbox.pauses_of(pause.thread_id) if p.id == pause.id), None)

    @property
    def has_unsent_text(self) -> bool:
        """For a pause that still waits. A run's input and a fork's edit are not counted."""
        return any(self.inbox.pauses_of(key[0]) for key in self.unsent)

    def forget_unsent(self, pause: Pause) -> None:
        for key in [key for key in self.unsent if key[:-1] == unsent_key(pause, "")[:-1]]:
            del self.unsent[key]


def unsent_key(pause: Pause, purpose: str) -> UnsentKey:
    """Not by the pause's id, so that a draft survives a failed attempt or a changed request."""
    stored = pause.stored
    return pause.thread_id, *(task.key for task in stored.tasks), str(stored.answers), purpose


def session_of(node: DOMNode) -> Session:
    return cast(Session, node.app.session)  # type: ignore[attr-defined]
