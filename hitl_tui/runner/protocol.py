"""What the desk and a runner say to each other, as lines of JSON.

A request is `{"id", "op", "args"}`. It is answered by any number of `{"id", "event"}`, and then
by `{"id", "result"}` or `{"id", "refused"}`.
"""

from typing import Any

from hitl_tui.model import Action, Model, Pause


class GraphSpec(Model):
    path: str
    store: str | None = None
    context: dict[str, Any] | str | None = None
    configurable: dict[str, Any] = {}
    secrets: list[str] = []  # keys of `configurable` that must not be stored with a thread
    recursion_limit: int | None = None
    headers: dict[str, str] = {}
    resume: str = "state"


class Project(Model):
    root: str
    db: str
    graphs: dict[str, GraphSpec]
    dependencies: list[str] = []
    store: dict[str, Any] | None = None
    checkpointer: dict[str, Any] | None = None


class Shown(Model):
    """The payload that an answer was given to."""

    task_id: str
    slot: int
    value: Any
    ignore: list[str] = []


class Job(Model):
    graph: str
    thread_id: str
    action: Action
    by: str = ""
    entry: int = 0  # its number in the journal, which the checkpoints that it writes carry
    head: str | None = None  # the thread's latest checkpoint, when the desk looked
    pause: Pause | None = None
    held: set[str] = set()  # keys of the other pauses' tasks, which must not run
    unrouted: set[str] = set()  # ids of the tasks whose router raised
    shown: list[Shown] = []
    is_gate: bool = False  # the task must ask before it does anything, or be left as it was
    repeats_payload: bool = False  # the answer may hold parts of the payload, edited or not
    watched: bool = True  # whether anyone is told which nodes run
    tokens: bool = False  # and what the model writes
