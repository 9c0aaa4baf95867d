"""What the screens share."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, cast

from rich.text import Text
from textual.dom import DOMNode

from hitl_tui.desk.autopilot import Autopilot
from hitl_tui.desk.desk import Desk
from hitl_tui.desk.inbox import Inbox
from hitl_tui.desk.outbox import Outbox
from hitl_tui.model import Pause, Thread
from hitl_tui.text import one_line


@dataclass
class Session:
    desk: Desk
    inbox: Inbox
    outbox: Outbox
    autopilot: Autopilot
    show: Callable[[Text], None]
    # What was typed and not sent yet, by (thread, task, what it is for).
    drafts: dict[tuple[str, ...], Any] = field(default_factory=dict)

    def say(self, text: str, style: str = "yellow") -> None:
        self.show(Text(one_line(" ".join(text.split())), style))

    def thread_of(self, pause: Pause) -> Thread:
        """For a pause whose thread has been deleted, a stand-in: the desk will refuse it."""
        alone = Thread(
            pause.thread_id, pause.head, pause.paused_at, 0, pause.graph, pauses=(pause,)
        )
        return self.inbox.threads.get(pause.thread_id, alone)

    @property
    def has_unsent_text(self) -> bool:
        """For a pause that still waits. A run's input and a fork's edit are not counted."""
        return any(self.inbox.items_of(key[0]) for key in self.drafts)

    def forget_drafts(self, pause: Pause) -> None:
        for key in [key for key in self.drafts if key[:-1] == draft_key(pause, "")[:-1]]:
            del self.drafts[key]


def draft_key(pause: Pause, purpose: str) -> tuple[str, ...]:
    """Not by the pause's id, so that a draft survives a failed attempt or a changed request."""
    return pause.thread_id, *(task.key for task in pause.tasks), str(pause.answers), purpose


def session_of(node: DOMNode) -> Session:
    return cast(Session, node.app.session)  # type: ignore[attr-defined]
