"""The rows of a checkpoint database, and the queries that a database must answer."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple, Protocol

from hitl_tui.checkpoints.decode import PLAIN_TYPES, unpack
from hitl_tui.checkpoints.names import CONTROL, NO_TASK


class WriteRow(NamedTuple):
    task_id: str
    task_path: str
    channel: str
    type: str | None
    data: bytes | None  # A task's output is not read, since finding pauses does not need it.

    @property
    def is_edit(self) -> bool:
        return self.task_id == NO_TASK and self.channel not in CONTROL


class CheckpointRow(NamedTuple):
    thread_id: str
    ns: str
    id: str
    parent_id: str | None
    type: str | None
    data: bytes | None  # It is None if it is over the size limit.
    metadata: bytes | None
    has_writes: bool
    has_subgraphs: bool  # True if any checkpoint of its thread is in a subgraph.
    triggers: tuple[WriteRow, ...] | None  # The values that start nodes, if stored in other rows.


# A thread's last checkpoint, as the indexes tell it: (thread, id, row, whether it has writes).
HeadKey = tuple[str, str, int, bool]


class Rows(Protocol):
    """One consistent view of a database."""

    def heads(self, thread_ids: Iterable[str]) -> Iterator[CheckpointRow]: ...

    def head_keys(self, after: str | None, limit: int) -> list[HeadKey]:
        """In the order of their threads' ids."""

    def heads_at(self, keys: list[HeadKey]) -> Iterator[CheckpointRow]:
        """In the order given."""

    def subgraph_heads(self, head: CheckpointRow) -> Iterator[CheckpointRow]:
        """The last checkpoint of each subgraph that has run since this head."""

    def checkpoint(self, thread_id: str, ns: str | None, id: str) -> CheckpointRow | None: ...

    def checkpoints(self, thread_id: str, subgraphs: bool, last: int) -> Iterator[CheckpointRow]:
        """Oldest first. `last` limits them to the newest so many; -1 does not.

        A large one may come without its data, which `checkpoint` then has.
        """

    def blobs(self, checkpoint: CheckpointRow) -> list[WriteRow]:
        """The channel values that are stored apart from their checkpoint."""

    def writes(self, checkpoint: CheckpointRow) -> list[WriteRow]:
        """In the order in which they were written."""

    def answered(self, node: str, limit: int) -> Iterator[CheckpointRow]:
        """Recent checkpoints at which this node may have consumed an answer."""


# Turns a value that only a graph's serializer reads into msgpack, if any graph can.
Unlock = Callable[[str, bytes], bytes | None]


class Reader(NamedTuple):
    rows: Rows
    unlock: Unlock

    def value(self, row: CheckpointRow | WriteRow) -> Any:
        if row.type and row.type not in PLAIN_TYPES and row.data is not None:
            unlocked = self.unlock(row.type, row.data)
            if unlocked is not None:
                return unpack("msgpack", unlocked)
        return unpack(row.type, row.data)
