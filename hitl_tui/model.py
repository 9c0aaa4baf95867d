"""The things that every layer speaks of."""

import json
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

Kind = Literal["question", "breakpoint", "failed", "unconfirmed", "unfinished"]
# Why deciding a pause may repeat an effect, though the pause looks like any other.
Doubt = Literal["being resumed", "delivered before", "earlier call unsaved"]
Verb = Literal["approve", "reject", "answer", "retry"]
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


class Refused(Exception):
    """Nothing was sent. The text names the cause and the way on."""


class Stale(Refused):
    """The pause is no longer what was shown."""


class Model(BaseModel):
    # Most commands use few of the models, so each is built on first use.
    model_config = ConfigDict(defer_build=True)


# Stored objects become plain data that remembers the name of its type, for display.
class Record(dict[str, Any]):
    type_name: str


class Items(list[Any]):
    type_name: str


class Word(str):
    type_name: str


class Task(Model):
    """One run of a node, at one checkpoint."""

    node: str
    key: str  # names the task even before it has rows; see `task_key`
    ns: str
    checkpoint_id: str
    id: str | None = None
    is_send: bool = False
    is_call: bool = False  # a @task of the functional API; `node` is then its entrypoint
    keeps_results: bool = False  # the results of its finished tool calls are stored


_as_json = json.JSONEncoder(ensure_ascii=False).encode


def task_key(checkpoint_id: str, node_or_send_index: str | int) -> str:
    return f"{checkpoint_id}/{_as_json(node_or_send_index)}"


class Decision(Model):
    """What someone wants done about a pause. `value` counts only if it was given."""

    verb: Verb
    value: Any = None
    message: str = ""
    update: dict[str, Any] | None = None
    force: bool = False
    ask_again: bool = False
    stop: bool = False  # reject by ending the thread, even where the graph has a "no"
    ignore: list[str] = []  # payload fields that may differ on resume
    remember: bool = False
    graph: str | None = None  # the choice, where several graphs fit

    @property
    def has_value(self) -> bool:
        return "value" in self.model_fields_set


class Ruling(Model):
    """What one rule or handler says."""

    action: Literal["approve", "reject", "ask"]
    by: str = ""
    message: str = ""
    value: list[Any] = []  # the resume value, if it gives one; in a list, as null is a value
    update: dict[str, Any] | None = None  # a handler's edit of the state
    stop: bool = False
    after: float = 0  # seconds from the pause until it applies
    is_broken: bool = False
    may_reject: bool = False  # It gave no answer, and might have rejected.


class Judgement(Model):
    """What the rules and handlers together make of a pause."""

    decision: Decision | None = None  # None leaves it to a person
    by: str = ""
    why: str = ""  # the reason for leaving it, if there is more to say than "nothing matched"
    filled: dict[int, Ruling] = {}  # the calls of a batch that need no person
    due: datetime | None = None  # when a deadline will decide it
    due_verb: str = ""
    review_at: datetime | None = None
    rejected_by: str = ""  # those that reject it, or a call of it that `filled` does not cover
    version: int = -1  # of the settings and code that it was made under


class Pause(Model):
    """One thing that waits in the inbox."""

    id: str = ""
    mark: str = ""  # a digest of its rows; the id adds state edits and settled attempts
    thread_id: str
    graph: str | None = None
    kind: Kind
    head: str  # the thread's latest checkpoint
    within: list[Task] = []  # the tasks that enclose it, outermost first
    tasks: list[Task] = []  # what deciding it runs; only a breakpoint has several
    ns: str = ""
    checkpoint_id: str
    next: list[str] = []
    paused_at: datetime
    metadata: dict[str, Any] = {}

    value: Any = None
    response_schema: Any = None
    interrupt_id: str | None = None
    answers: int = 0  # how many its task has consumed
    error: str | None = None
    problem: str | None = None  # why its rows cannot be read

    started: bool = True  # false where a declared breakpoint would explain it
    after: tuple[str, ...] = ()  # the nodes that ran just before, if it has not started
    edits: str = ""  # a digest of the state edits that wait on the head
    has_output: bool = False  # the node returned, and then its router raised
    is_relayed: bool = False  # a graph that the node calls asked it, and has no rows here
    doubt: Doubt | None = None
    written_by: int | None = None  # the journal entry whose run wrote the head, if ours did
    cut_off_from: int | None = None  # the open entry whose run went past its pause, and got here
    archived: bool = False
    judgement: Judgement | None = None
    kind_in_rows: Kind  # before the journal and the graph's code had their say

    @property
    def node(self) -> str | None:
        return self.tasks[0].node if self.tasks else None

    @property
    def task_id(self) -> str | None:
        return self.tasks[0].id if self.tasks else None

    @property
    def where(self) -> str:
        return self.path_to(self.node or "")

    def path_to(self, node: str) -> str:
        """`outer/inner`, for a node beside this pause."""
        outer = [t.node for t in self.within if t.ns != self.ns and not t.is_call]
        return "/".join([*outer, node])


@dataclass(slots=True)
class Thread:
    """A thread as its head shows it. A dataclass, since there can be 100,000s."""

    id: str
    head: str
    updated_at: datetime
    step: int
    graph: str | None
    status: str = "finished"
    pauses: tuple[Pause, ...] = ()
    nodes: frozenset[str] = frozenset()  # with `channels`, tells which graph fits
    channels: frozenset[str] = frozenset()
    is_javascript: bool = False
    claimed_by: str | None = None


class Checkpoint(Model):
    checkpoint_id: str
    parent_id: str | None
    ns: str
    step: int
    source: str
    created_at: datetime
    ran: list[str]
    next: list[str]
    asked: list[Any] = []
    errors: list[str] = []
    problem: str | None = None


@dataclass(slots=True)
class State:
    values: dict[str, Any]
    missing: dict[str, str]  # parts that cannot be shown, each with the reason
    inputs: dict[str, Any]  # by task key: what a Send or the run's start passes in


class Shape(Model):
    """What the desk knows of a graph without running it. Nested nodes are `outer/inner`."""

    runtime: str = "Python"
    nodes: set[str] = set()
    channels: set[str] = set()
    before: set[str] = set()
    after: set[str] = set()
    tool_nodes: set[str] = set()
    asks_first: set[str] = set()  # tool nodes, and `node/tool`s, that never run without asking
    reducers: set[str] = set()  # channels that combine a write with what they hold
    encrypts: bool = False
    own_database: str | None = None
    problem: str | None = None  # why it does not load


class Action(Model):
    """What the runner does."""

    kind: Literal[
        "start", "resume", "continue", "stop", "refuse tools", "ask again", "fork", "reopen"
    ]
    value: Any = None
    update: dict[str, Any] | None = None
    message: str = ""
    checkpoint_id: str | None = None  # where a fork starts
    tasks: list[str] = []  # keys of the tasks whose tool calls are refused


class Event(Model):
    """Something that a run did just now."""

    kind: Literal["started", "ran", "token", "printed"]
    text: str


class Result(Model):
    outcome: Outcome
    thread_id: str = ""
    ran: list[str] = []
    detail: str = ""
    traceback: str = ""
    delivered: bool = False
    step_failed: bool = False  # the failure is the graph's own, and not that of what surrounds it
    pauses: list[Pause] = []  # what the thread waits on now

    @property
    def ok(self) -> bool:
        return self.outcome in ("finished", "paused", "stopped")


class Entry(Model):
    """One decision in the journal."""

    id: int = 0
    pause_id: str | None
    mark: str
    thread_id: str
    checkpoint_id: str
    graph: str | None
    node: str | None
    decision: str
    message: str
    by: str
    at: datetime
    kind: Kind | None = None
    next: list[str] = []
    shown: Any = None
    response_schema: Any = None
    paused_at: datetime | None = None
    inner_checkpoint_id: str | None = None  # the pause's own, which differs in a subgraph
    others: int = 0  # how many other pauses the thread had
    action: Action
    sealed: tuple[str, str] | None = None  # what was shown and sent, encrypted
    task_id: str | None = None
    slot: int = 0  # which of the task's questions it answers
    ignore: list[str] = []
    edits: str = ""
    runner: str = ""  # the process that runs it, for whoever has to end a run that hangs
    outcome: str | None = None
    detail: str = ""
    ran: list[str] = []
