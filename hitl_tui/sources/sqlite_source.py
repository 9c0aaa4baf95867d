"""A SQLite file as a source. It is watched by its size and time, and opened only to be read."""

import asyncio
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from hitl_tui.model import Refused, Thread
from hitl_tui.sources import sqlite
from hitl_tui.sources.changes import Position
from hitl_tui.sources.source import RowSource, Unlocker

T = TypeVar("T")
# A commit shows only after its file was touched, so looks go on for a while, then slow down.
BUSY_SECONDS, IDLE_SECONDS, COUNT_SECONDS = 1.0, 2.0, 0.5


class SqliteSource(RowSource):
    def __init__(self, path: Path, unlock: Unlocker) -> None:
        super().__init__(str(path), unlock)
        self.path = path
        self._position: Position | None = None
        self._stamp: sqlite.Stamp = (None,)
        self._touched_at = self._looked_at = self._counted_at = 0.0

    async def _query(self, work: Callable[[Any], T], patience: float = 10) -> T | None:
        return await asyncio.to_thread(sqlite.read, self.path, work, patience)

    async def create(self) -> None:
        try:
            if not self.path.exists():
                self.path.touch()
        except OSError as error:
            raise Refused(f"Cannot create {self.path}: {error.strerror}.") from None
        await self.check()

    async def close(self, has_written: bool) -> None:
        if has_written:
            await asyncio.to_thread(sqlite.fold_log, self.path)

    async def _mark(self) -> None:
        self._stamp, self._touched_at = sqlite.stamp(self.path), time.monotonic()
        self._position = await self._query(Position)

    async def changes(self, known: Mapping[str, Thread], surely: bool) -> set[str] | None:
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
