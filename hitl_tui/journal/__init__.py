"""The durable record of decisions, and the claims by which they take turns on a thread."""

from collections import Counter
from collections.abc import Awaitable, Callable, Collection
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from typing import Protocol

from hitl_tui.model import Entry, Result

Claim = AbstractAsyncContextManager[None]
OnWait = Callable[[str], Awaitable[None]] | None
Note = tuple[str, str, str, str | None]  # A thread, a pause's fingerprint, a name and a text.


@dataclass(slots=True)
class ThreadRecords:
    """What the journal holds on one thread. `settled` and `notes` are by a pause's fingerprint."""

    claimed_by: str | None = None
    settled: Counter[str] = field(default_factory=Counter)  # How often each pause was decided.
    open: list[Entry] = field(default_factory=list)  # The decisions that have no outcome yet.
    notes: dict[tuple[str, str], str] = field(default_factory=dict)


class Journal(Protocol):
    """A write is on disk when it returns. Any call raises Refused if the journal is unusable."""

    @property
    def name(self) -> str: ...

    def claim(self, thread_id: str, who: str, on_wait: OnWait = None) -> Claim:
        """Waits for our turn on a thread. If that takes a while, `on_wait` is told who has it."""

    async def lease(self) -> str:
        """The name of the lock that keeps our claims alive. A runner takes a share in it."""

    async def record(self, entry: Entry, supersedes: int | None = None) -> int:
        """Gives the new entry's id. Refuses if our claim has passed to someone else."""

    async def settle(self, entry_id: int, result: Result) -> None:
        """An unconfirmed result leaves the entry open, until someone decides again."""

    async def note(self, *notes: Note) -> None:
        """A note whose text is None is removed."""

    async def records(self, thread_ids: Collection[str]) -> dict[str, ThreadRecords]:
        """Threads that the journal has never heard of are left out."""

    async def changes(self, surely: bool) -> set[str]:
        """The threads whose records may have changed since the last call."""

    async def entries(self, thread_id: str | None = None, after: int = 0) -> list[Entry]:
        """Oldest first."""

    async def size(self) -> int: ...

    async def close(self) -> None: ...
