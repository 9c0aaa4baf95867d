"""A decision on its way: the proposal, the journal's entry, the run's events, and the result."""

from collections.abc import Callable
from datetime import datetime
from typing import Any, Literal, NamedTuple

import pydantic

from hitl_tui.model.base import Model
from hitl_tui.model.decisions import Action, Decision
from hitl_tui.model.diff import Change, changes
from hitl_tui.model.errors import Code
from hitl_tui.model.pauses import Kind, Pause
from hitl_tui.model.text import brief, to_json

Outcome = Literal[
    "finished",
    "paused",
    "stopped",
    "failed",
    "cancelled",
    "unconfirmed",
    "refused",
    "stale",
    "changed",
    "not delivered",
    "collided",
]


NOTHING_SENT = "refused", "stale"


class PayloadChange(Model):
    """How a question's payload differs from the one that was last answered in its place."""

    before: Any = None
    now: Any = None

    @property
    def changes(self) -> list[Change]:
        return changes(self.before, self.now)


class Plan(Model):
    """What would be done, worked out before anything is sent."""

    action: Action
    words: str = ""  # What the action does, unless it simply sends a value.
    warning: str = ""  # A consequence that the operator should hear of first.
    risk: str = ""  # If there is one, committing needs a person's `force`.

    @property
    def says(self) -> str:
        return self.words or to_json(self.action.value)

    @property
    def sentence(self) -> str:
        return f"It {self.words}." if self.words else f"Sends {self.says}"


class Proposal(Plan):
    """The plan for one decision on one pause."""

    pause: Pause
    decision: Decision
    changed: PayloadChange | None = None  # A person may confirm that these fields can differ.
    signature: str = ""  # By this, `commit` knows that it need not work the plan out again.


class ForkProposal(Plan):
    """The plan for running a thread again from an earlier checkpoint."""

    thread_id: str
    graph: str
    head: str
    pause_ids: list[str]


class Event(Model):
    """Something that happened just now in a run. A remark comes from the desk itself."""

    kind: Literal["started", "ran", "token", "printed", "remark"]
    text: str


Detail = Literal["remarks", "steps", "tokens"]  # Each level includes the ones before it.
Tell = Callable[[Event], None]


class Listener(NamedTuple):
    tell: Tell
    detail: Detail = "steps"


NOBODY = Listener(lambda event: None, "remarks")


class Result(Model):
    outcome: Outcome
    thread_id: str = ""
    ran: list[str] = []
    detail: str = ""
    code: Code = "other"  # If it was refused, the refusal's code.
    traceback: str = ""
    pauses: list[Pause] = []  # What the thread waits on now.

    @property
    def ok(self) -> bool:
        return self.outcome in ("finished", "paused", "stopped")


Proposals = tuple[list[Proposal], list[tuple[Pause, Result]]]
OnResult = Callable[[Proposal, Result], None]


class Entry(Model):
    """One decision in the journal."""

    model_config = pydantic.ConfigDict(populate_by_name=True)

    id: int = 0
    pause_id: str | None = None
    fingerprint: str = pydantic.Field("", alias="mark")  # Journal format 1 calls it "mark".
    thread_id: str
    checkpoint_id: str
    graph: str | None
    node: str | None = None
    decision: str
    message: str = ""
    by: str
    at: datetime
    kind: Kind | None = None
    next: list[str] = []
    shown: Any = None
    response_schema: Any = None
    paused_at: datetime | None = None
    inner_checkpoint_id: str | None = None  # The pause's own, which is another in a subgraph.
    others: int = 0  # How many other pauses the thread had.
    action: Action
    sealed: tuple[str, str] | None = None  # What was shown and sent, if the graph encrypts it.
    task_id: str | None = None
    slot: int = 0  # Which of the task's questions it answers, counted from 0.
    ignore: list[str] = []
    edits: str = ""
    runner: str = ""  # The process that runs it, for whoever has to end a run that hangs.
    outcome: str | None = None
    detail: str = ""
    ran: list[str] = []

    @property
    def sent(self) -> str:
        """What was sent, in brief."""
        action = self.action
        sent = brief(action.value) if action.kind == "resume" else f"({action.kind})"
        edit = f" with the state edit {brief(action.update)}" if action.update else ""
        return "(encrypted)" if self.sealed else sent + edit
