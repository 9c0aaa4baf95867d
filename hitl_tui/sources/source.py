"""A checkpoint file, as the desk sees it. Rows are read and decoded off the event loop."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Mapping
from pathlib import Path
from typing import TypeVar

from hitl_tui.model import Checkpoint, State, Thread
from hitl_tui.sources import sqlite
from hitl_tui.sources.changes import Position
from hitl_tui.sources.history import past_answers, read_history
from hitl_tui.sources.rows import Reader
from hitl_tui.sources.snapshot import Snapshot, state_of
from hitl_tui.sources.waiting import read_thread

T = TypeVar("T")

FIRST_BATCH, LARGEST_BATCH = 100, 4000
# A commit shows only after its file was touched, so looks go on for a while, then slow down.
BUSY_SECONDS, IDLE_SECONDS, COUNT_SECONDS = 1.0, 2.0, 0.5


class Source:
    def __init__(self, path: Path, unlock: Callable[[str, bytes], Awaitable[bytes | None]]) -> None:
        self.path = path
        self._unlock = unlock
        self._position: Position | None = None
        self._stamp: sqlite.Stamp = (None,)
        self._touched_at = self._looked_at = self._counted_at = 0.0

    async def _read(self, work: Callable[[Reader], T]) -> T | None:
        loop = asyncio.get_running_loop()

        async def ask(type_: str, data: bytes) -> bytes | None:
            return await self._unlock(type_, data)

        def unlock(type_: str, data: bytes) -> bytes | None:
            return asyncio.run_coroutine_threadsafe(ask(type_, data), loop).result()

        return await self._query(lambda rows: work(Reader(rows, unlock)))

    async def _query(
        self, work: Callable[[sqlite.SqliteRows], T], patience: float = 10
    ) -> T | None:
        return await asyncio.to_thread(sqlite.read, self.path, work, patience)

    async def check(self) -> None:
        """Raise Refused unless the file can be read."""
        await self._query(lambda rows: rows.checkpoint("", "", ""))

    async def tidy(self) -> None:
        await asyncio.to_thread(sqlite.fold_log, self.path)

    async def scan(self) -> AsyncIterator[list[Thread]]:
        """Every thread, in batches. `changes` then reports what happened since this began."""
        self._stamp, self._touched_at = sqlite.stamp(self.path), time.monotonic()
        self._position = None
        position = await self._query(Position)
        last, size = None, FIRST_BATCH
        while threads := await self._batch(last, size):
            yield threads
            last, size = threads[-1].id, min(size * 2, LARGEST_BATCH)
        self._position = position

    async def _batch(self, after: str | None, size: int) -> list[Thread] | None:
        return await self._read(
            lambda r: [read_thread(r, h) for h in r.rows.heads_after(after, size)]
        )

    async def changes(self, known: Mapping[str, Thread], surely: bool) -> set[str] | None:
        """The threads that were written or deleted since the last call; None asks for a scan."""
        now, stamp, before = time.monotonic(), sqlite.stamp(self.path), self._stamp
        if stamp != before:
            self._touched_at = now
        busy = now - self._touched_at < BUSY_SECONDS
        if not (busy or surely) and now - self._looked_at < IDLE_SECONDS:
            return set()
        self._looked_at, position = now, self._position
        if position is None:
            return None if await self._query(lambda rows: True, patience=0.5) else set(known)
        if stamp[0] and before[0] and stamp[0][0] != before[0][0]:  # another file took its name
            return None
        changed: set[str] = set()

        def look(rows: sqlite.SqliteRows) -> bool:
            written = position.advance(rows)
            changed.update(written or ())
            if written is not None and busy and now - self._counted_at > COUNT_SECONDS:
                self._counted_at = now
                if not position.adds_up(rows):
                    heads = rows.head_ids()
                    changed.update(id for id, t in known.items() if heads.pop(id, None) != t.head)
                    changed.update(heads)
            return written is not None

        intact = await self._query(look, patience=0.5)
        self._stamp = stamp
        return changed if intact else None

    async def threads(self, ids: Collection[str]) -> list[Thread]:
        return await self._read(lambda r: [read_thread(r, h) for h in r.rows.heads(ids)]) or []

    async def thread_ids(self) -> list[str]:
        return await self._query(lambda rows: rows.thread_ids()) or []

    async def history(self, thread_id: str, subgraphs: bool, last: int = -1) -> list[Checkpoint]:
        return (
            await self._read(lambda reader: read_history(reader, thread_id, subgraphs, last)) or []
        )

    async def states(self, places: list[tuple[str, str, bool]]) -> list[tuple[str, State] | None]:
        """For each (thread, checkpoint, whether it is the head): its namespace and its state."""

        def one(reader: Reader, thread_id: str, id: str, is_head: bool) -> tuple[str, State] | None:
            row = reader.rows.checkpoint(thread_id, None, id)
            return (row.ns, state_of(reader, Snapshot(reader, row), is_head)) if row else None

        return await self._read(lambda r: [one(r, *place) for place in places]) or [None] * len(
            places
        )

    async def past_answers(
        self, node: str, slot: int, same_graph: Callable[[Thread], bool]
    ) -> list[tuple[str, int]]:
        return await self._read(lambda reader: past_answers(reader, node, slot, same_graph)) or []

    async def run_twice(self, steps: list[tuple[str, str]]) -> set[tuple[str, str]]:
        return await self._query(lambda rows: rows.run_twice(steps)) or set()
