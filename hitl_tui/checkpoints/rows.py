"""The rows of a checkpoint database, and the queries that a database must answer."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple, Protocol

from hitl_tui.checkpoints.decode import PLAIN_TYPES, unpack

INTERRUPT, RESUME, ERROR = "__interrupt__", "__resume__", "__error__"
HANDLED = "__error_source_node__"
CONTROL = frozenset((INTERRUPT, RESUME, ERROR, HANDLED))
NO_TASK = "00000000-0000-0000-0000-000000000000"
SENDS, START = "__pregel_tasks", "__start__"

# Ours. Tool results are kept under a task id that LangGraph does not know, so it skips them.
TOOL_RESULTS = "hitl_tool_results"
OURS, INNER_STATE = "__hitl", "__hitl_state"  # the channels of an AG-UI endpoint's stand-in
REJECTED, REJECTED_BY = "hitl_rejected", "hitl_rejected_by"
# In the metadata of our checkpoints: the real time, and the journal entry whose run wrote them.
WRITTEN_AT, ENTRY = "hitl_written_at", "hitl_entry"

# Metadata that LangGraph and we write for ourselves; the rest came from the application's config.
BOOKKEEPING = frozenset(
    ("source", "step", "parents", "writes", "run_id", "counters_since_delta_snapshot")
) | {WRITTEN_AT, ENTRY}


class WriteRow(NamedTuple):
    task_id: str
    task_path: str
    channel: str
    type: str | None
    data: bytes | None  # None for a task's output, which the rule does not need


class CheckpointRow(NamedTuple):
    thread_id: str
    ns: str
    id: str
    parent_id: str | None
    type: str | None
    data: bytes | None  # None past the size limit
    metadata: bytes | None
    has_writes: bool
    has_subgraphs: bool  # anywhere in its thread
    triggers: tuple[WriteRow, ...] | None  # where values are stored apart, those that start nodes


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
