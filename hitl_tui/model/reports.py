"""What the desk tells a front end about itself and its work."""

from collections.abc import Callable
from pathlib import Path
from typing import Literal, NamedTuple

from hitl_tui.model.base import Model
from hitl_tui.model.pauses import Pause
from hitl_tui.model.results import Event, Proposal, Result

WAITING_FOR_RUNS = "Waiting for the runs in flight to finish…"
IN_MEMORY = (
    "If you expected a pause: an in-memory saver leaves nothing to find, so compile the graph with"
    " a SQLite or PostgreSQL saver. For `langgraph dev`, use --server http://127.0.0.1:2024."
)


class DeskInfo(Model):
    database: str  # Without its password.
    file: Path  # The hitl.toml that is read, or would be written.
    read_only: bool
    graphs: list[str]
    is_running: bool  # Whether any of its runs is in flight.
    theme: str
    keys: dict[str, str]
    bell: bool


class Finding(NamedTuple):
    """One line of `doctor`."""

    level: Literal["ok", "note", "problem"]
    subject: str
    text: str


class Activity(Model):
    """One entry of the outbox: a decision, a bulk decision, a new run or a fork."""

    id: int
    title: str
    thread_id: str | None  # None for a bulk decision.
    state: Literal["waiting", "running", "done", "undone"]
    sends_at: float = 0  # By `time.monotonic`. 0 if it cannot be taken back.
    is_cancelled: bool = False
    proposals: tuple[Proposal, ...] = ()
    events: tuple[Event, ...] = ()
    results: tuple[tuple[Pause | None, Result], ...] = ()


class Notice(Model):
    """Something that rules did or ran into: a decision, a pause left to a person, or a problem."""

    text: str  # Secrets in it are masked, since it may go to a log.
    pause: Pause | None = None
    result: Result | None = None


News = Activity | Event | Notice | None  # None says only that something is to be redrawn.
OnNews = Callable[[News], None]


class Evidence(Model):
    """What there is to go by, where yes or no is not known."""

    # Each earlier resume value as JSON, and how often it was sent. A breakpoint takes none.
    answers: list[tuple[str, int]] | None
    code: str
    candidates: dict[str, str] = {}  # Values to pick from, as JSON, with where each comes from.
