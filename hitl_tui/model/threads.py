"""Threads, their checkpoints and their states."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from hitl_tui.model.base import Model
from hitl_tui.model.pauses import Footprint, Pause, StoredPause


# Neither kind of thread is a pydantic model, since a database can have 100,000s of them.
class StoredThread(NamedTuple):
    """A thread as a backend reads it from its head, which is its latest checkpoint."""

    id: str
    head: str
    updated_at: datetime
    step: int
    footprint: Footprint
    status: str = "finished"  # Or "stopped", "running", "locked" or "unreadable".
    pauses: tuple[StoredPause, ...] = ()


@dataclass(frozen=True, slots=True)
class Thread:
    """A thread as the desk presents it."""

    id: str
    head: str
    updated_at: datetime
    step: int
    footprint: Footprint
    graph: str | None
    status: str  # As stored; or the kind of its first pause, if it waits.
    pauses: tuple[Pause, ...]
    claimed_by: str | None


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
    summary: str = ""  # The first of `asked`, in one line.


History = list[Checkpoint]  # The oldest comes first.


@dataclass(frozen=True, slots=True)
class State:
    values: dict[str, Any]
    # The fields that cannot be shown, each with the reason. "*" stands for all of them.
    missing: dict[str, str] = field(default_factory=dict)
    # What a Send, or the run's start, passes to a task in place of the state; by the task's key.
    inputs: dict[str, Any] = field(default_factory=dict)
    rebuildable: tuple[str, ...] = ()  # The missing fields that the graph's code can work out.
