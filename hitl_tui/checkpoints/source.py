"""What a backend must be able to read, and how that is done for a database of rows."""

import asyncio
from collections.abc import AsyncIterator, Callable, Collection, Coroutine, Mapping
from typing import Any, Protocol, TypeVar

from hitl_tui.checkpoints.finished import Finished
from hitl_tui.checkpoints.history import Answers, IsSameGraph, past_answers, read_history
from hitl_tui.checkpoints.rows import HeadKey, Reader
from hitl_tui.checkpoints.snapshot import Snapshot, state_of
from hitl_tui.checkpoints.waiting import has_finished, read_thread, thread_at
from hitl_tui.model import Checkpoint, History, State, StoredThread, Thread

T = TypeVar("T")
Unlocker = Callable[[str, bytes], Coroutine[Any, Any, bytes | None]]
FIRST_BATCH, LARGEST_BATCH = 100, 4000


class Source(Protocol):
    """Each call raises Refused if the database or server cannot be read."""

    async def check(self) -> None: ...

    async def create(self) -> None:
        """Creates the database if there is none yet. It is called before a new run."""
        await self.check()

    async def close(self, has_written: bool) -> None: ...

    def scan(self) -> AsyncIterator[list[StoredThread]]:
        """Every thread, in batches. `changes` then reports what happened since this began."""

    async def waiting(self) -> AsyncIterator[list[StoredThread]]:
        """The threads that have pauses, in batches."""
        async for threads in self.scan():
            yield [thread for thread in threads if thread.pauses]

    async def changes(self, known: Mapping[str, Thread], surely: bool) -> set[str] | None:
        """The threads that were written or deleted since the last call; None asks for a scan.

        Unless `surely`, it may put off looking, to spare the database.
        """

    async def threads(self, ids: Collection[str]) -> list[StoredThread]: ...

    async def thread_ids(self) -> list[str]: ...

    async def history(self, thread_id: str, subgraphs: bool, last: int = -1) -> History: ...

    async def states(self, places: list[tuple[str, str, bool]]) -> list[tuple[str, State] | None]:
        """For each (thread, checkpoint, whether it is the head): its namespace and its state."""

    async def past_answers(self, node: str, slot: int, same_graph: IsSameGraph) -> Answers:
        return []

    async def run_twice(self, steps: list[tuple[str, str]]) -> set[tuple[str, str]]:
        """Those (thread, checkpoint) pairs from which two runs went on, neither being a fork."""
        return set()


class RowSource(Source):
    """A database of checkpoint rows, which are read and decoded off the event loop."""

    def __init__(self, name: str, unlock: Unlocker) -> None:
        self._name, self._unlock = name, unlock

    async def _query(self, work: Callable[[Any], T]) -> T | None:
        """Calls `work` with one view of the rows. None while there are no tables."""
        raise NotImplementedError

    async def _note_position(self) -> None:
        """Notes how far the database has come, for `changes`."""
        raise NotImplementedError

    async def _read(self, work: Callable[[Reader], T]) -> T | None:
        loop = asyncio.get_running_loop()

        def unlock(type_: str, data: bytes) -> bytes | None:
            return asyncio.run_coroutine_threadsafe(self._unlock(type_, data), loop).result()

        return await self._query(lambda rows: work(Reader(rows, unlock)))

    async def check(self) -> None:
        await self._query(lambda rows: rows.checkpoint("", "", ""))

    async def scan(self) -> AsyncIterator[list[StoredThread]]:
        await self._note_position()

        def read(reader: Reader, keys: list[HeadKey]) -> list[StoredThread]:
            return [read_thread(reader, head) for head in reader.rows.heads_at(keys)]

        async for threads in self._batches(read):
            yield threads

    async def waiting(self) -> AsyncIterator[list[StoredThread]]:
        finished = Finished(self._name)

        def read(reader: Reader, keys: list[HeadKey]) -> tuple[list[StoredThread], list[HeadKey]]:
            keys = [key for key in keys if not finished.has(key)]
            threads, ended = [], set()
            for row in reader.rows.heads_at(keys):
                head = Snapshot(reader, row)
                if has_finished(head):
                    ended.add(row.thread_id)
                elif (thread := thread_at(reader, head)).pauses:
                    threads.append(thread)
            return threads, [key for key in keys if key[0] in ended]

        async for threads, ended in self._batches(read):
            finished.add(ended)
            yield threads
        finished.save()

    async def _batches(self, read: Callable[[Reader, list[HeadKey]], T]) -> AsyncIterator[T]:
        """The first batches are small, so that a screen has something to show at once."""
        last, size = None, FIRST_BATCH

        def batch(reader: Reader) -> tuple[str, T] | None:
            keys = reader.rows.head_keys(last, size)
            return (keys[-1][0], read(reader, keys)) if keys else None

        while found := await self._read(batch):
            last, size = found[0], min(size * 2, LARGEST_BATCH)
            yield found[1]

    async def threads(self, ids: Collection[str]) -> list[StoredThread]:
        return await self._read(lambda r: [read_thread(r, h) for h in r.rows.heads(ids)]) or []

    async def thread_ids(self) -> list[str]:
        return await self._query(lambda rows: rows.thread_ids()) or []

    async def history(self, thread_id: str, subgraphs: bool, last: int = -1) -> list[Checkpoint]:
        return await self._read(lambda r: read_history(r, thread_id, subgraphs, last)) or []

    async def states(self, places: list[tuple[str, str, bool]]) -> list[tuple[str, State] | None]:
        def one(reader: Reader, thread_id: str, id: str, is_head: bool) -> tuple[str, State] | None:
            row = reader.rows.checkpoint(thread_id, None, id)
            return (row.ns, state_of(reader, Snapshot(reader, row), is_head)) if row else None

        found = await self._read(lambda reader: [one(reader, *place) for place in places])
        return found or [None] * len(places)

    async def past_answers(self, node: str, slot: int, same_graph: IsSameGraph) -> Answers:
        return await self._read(lambda reader: past_answers(reader, node, slot, same_graph)) or []

    async def run_twice(self, steps: list[tuple[str, str]]) -> set[tuple[str, str]]:
        return await self._query(lambda rows: rows.run_twice(steps)) or set()
