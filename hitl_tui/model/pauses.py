"""A pause as the checkpoints store it, and as the desk presents it."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from hitl_tui.model.base import Model
from hitl_tui.model.decisions import Judgement, Verb
from hitl_tui.model.forms import Form
from hitl_tui.model.text import compact_json, one_line

Kind = Literal["question", "breakpoint", "failed", "unconfirmed", "unfinished"]
Doubt = Literal["being resumed", "delivered before", "earlier call unsaved"]
# Why deciding a pause may repeat an effect, though the pause looks like any other.
DOUBTS: dict[Doubt | None, str] = {
    "being resumed": (
        "The application has given this pause an answer of its own. Its run is going on right"
        " now, or crashed part-way."
    ),
    "delivered before": (
        "The log shows that this pause was decided already, and that its run went on. The database"
        " may have been restored from a backup: deciding again would repeat the effects."
    ),
    "earlier call unsaved": (
        'The application used durability="exit", so an earlier subgraph call of this node has no'
        " stored result. If you go on, that subgraph asks its question again, and runs again."
    ),
}


UNCONFIRMED = "A decision was sent, and a node's result was not stored. That node may have had its"
UNCONFIRMED += " effect: check that first."


class Task(Model):
    """One run of a node, at one checkpoint."""

    node: str
    key: str  # Names the task even before LangGraph has stored its id; see `task_key`.
    ns: str
    checkpoint_id: str
    id: str | None = None
    is_send: bool = False
    is_call: bool = False  # It is a @task of the functional API, and `node` is its entrypoint.
    keeps_results: bool = False  # The results of its finished tool calls are stored.


def task_key(checkpoint_id: str, node_or_send_index: str | int) -> str:
    return f"{checkpoint_id}/{compact_json(node_or_send_index)}"


@dataclass(frozen=True, slots=True)
class Footprint:
    """What a thread's checkpoints tell of the graph that wrote them."""

    graph: str | None = None
    nodes: frozenset[str] = frozenset()
    channels: frozenset[str] = frozenset()
    is_javascript: bool = False


class StoredPause(Model):
    """A pause as a backend reads it, with nothing from the journal or the graph's code."""

    fingerprint: str  # A hash of the rows, under which the journal files its entries and notes.
    thread_id: str
    kind: Kind
    head: str  # The thread's latest checkpoint.
    checkpoint_id: str  # The pause's own checkpoint, which is another inside a subgraph.
    ns: str = ""
    within: list[Task] = []  # The tasks that enclose it, outermost first.
    tasks: list[Task] = []  # What deciding it runs. Only a breakpoint has several.
    next: list[str] = []
    paused_at: datetime
    metadata: dict[str, Any] = {}
    value: Any = None
    response_schema: Any = None
    interrupt_id: str | None = None
    answers: int = 0  # How many earlier questions of the same task have been answered.
    error: str | None = None
    problem: str | None = None  # Why its rows cannot be read.
    started: bool = True  # False if no task has begun, as at a breakpoint.
    after: tuple[str, ...] = ()  # The nodes that ran just before, if no task has begun.
    edits: str = ""  # A hash of the state edits that are stored with the head.
    has_output: bool = False  # The node returned, and then its router raised.
    is_relayed: bool = False  # It was asked by a graph that the node calls, which has no rows here.
    doubt: Doubt | None = None
    written_by: int | None = None  # The journal entry whose run wrote the head, if it was ours.

    @property
    def task_id(self) -> str | None:
        return self.tasks[0].id if self.tasks else None

    @property
    def all_tasks(self) -> list[Task]:
        return [*self.within, *self.tasks]

    @property
    def where(self) -> str:
        return self.path_to(self.tasks[0].node if self.tasks else "")

    def path_to(self, node: str) -> str:
        """`outer/inner`, for a node of the same graph or subgraph as this pause."""
        outer = [t.node for t in self.within if t.ns != self.ns and not t.is_call]
        return "/".join([*outer, node])


class Pause(Model):
    """One thing that waits in the inbox. Only `desk/presenting.py` makes one."""

    id: str
    stored: StoredPause
    kind: Kind
    graph: str | None
    footprint: Footprint
    form: Form
    others: int = 0  # How many other pauses its thread has.
    error: str | None = None
    doubt: Doubt | None = None
    cut_off_from: int | None = None  # The journal entry whose run got as far as here, and died.
    archived: bool = False
    judgement: Judgement | None = None  # None until rules and handlers have been asked.

    @property
    def thread_id(self) -> str:
        return self.stored.thread_id

    @property
    def node(self) -> str | None:
        return self.stored.tasks[0].node if self.stored.tasks else None

    @property
    def next(self) -> list[str]:
        return self.stored.next

    @property
    def value(self) -> Any:
        return self.stored.value

    @property
    def paused_at(self) -> datetime:
        return self.stored.paused_at

    @property
    def decisions(self) -> list[Verb]:
        if self.stored.problem:
            return []
        if self.kind == "question":
            can_approve = self.form.can_approve
            return ["approve", "reject", "answer"] if can_approve else ["reject", "answer"]
        return ["retry" if self.kind in ("failed", "unconfirmed") else "approve", "reject"]

    @property
    def is_about_state(self) -> bool:
        """True if the pause asks no question, so that going on approves the state."""
        stored = self.stored
        return not stored.problem and (self.kind == "breakpoint" or not stored.interrupt_id)

    @property
    def summary(self) -> str:
        """One line that is safe to print."""
        stored = self.stored
        if stored.problem:
            return one_line(stored.problem)
        kind = stored.kind if self.kind == "unconfirmed" else self.kind
        is_breakpoint = kind == "breakpoint"
        if kind == "question" or (is_breakpoint and stored.interrupt_id):
            text = self.form.summary
        elif kind == "failed":
            text = f"Failed: {one_line(self.error or '')}"
        elif nodes := ", ".join(dict.fromkeys(stored.path_to(t.node) for t in stored.tasks)):
            lead = {"breakpoint": "Paused before", "unconfirmed": "it may have run"}
            text = f"{lead.get(self.kind, 'Unfinished, next')} {one_line(nodes)}"
        else:
            text = "Paused at its end" if is_breakpoint else "Unfinished: its step was cut short"
        return f"Unconfirmed: {text}" if self.kind == "unconfirmed" else text
