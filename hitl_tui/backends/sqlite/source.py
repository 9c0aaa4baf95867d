"""A SQLite file as a source. It is watched by its size and time, and opened only to be read."""

import asyncio
import copy
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from hitl_tui.backends.sqlite import rows as sqlite
from hitl_tui.backends.sqlite.changes import Position
from hitl_tui.checkpoints.source import RowSource, Unlocker
from hitl_tui.file_watch import Stamp, Touches, stamp
from hitl_tui.model import Refused, Thread

T = TypeVar("T")
# Deleted threads are found by counting rows, which is slow on a large file. So it waits for a
# look that finds nothing new, but not for ever.
COUNT_SECONDS, LATEST_COUNT_SECONDS = 0.5, 5.0


class SqliteSource(RowSource):
    def __init__(self, path: Path, unlock: Unlocker) -> None:
        super().__init__(str(path), unlock)
        self.path = path
        self._position: Position | None = None
        self._touches = Touches(path)
        self._inode: int | None = None
        self._counted_at, self._owes_count = 0.0, False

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

    async def _note_position(self) -> None:
        self._inode, self._owes_count = _inode(stamp(self.path)), True
        self._position = await self._query(Position)

    async def changes(self, known: Mapping[str, Thread], surely: bool) -> set[str] | None:
        if not (self._touches.is_worth_a_look() or self._owes_count or surely):
            return set()
        position = self._position
        if position is None:
            self._owes_count = False
            return None if await self._query(lambda rows: True, patience=0.5) else set(known)
        if _inode(self._touches.stamp) not in (None, self._inode):  # another file took its name
            return None
        self._owes_count |= self._touches.is_busy

        def look(rows: sqlite.SqliteRows) -> tuple[Position, set[str], bool] | None:
            moved = copy.copy(position)  # a look may be thrown away, and made again
            written = moved.advance(rows)
            if written is None:
                return None
            wait = LATEST_COUNT_SECONDS if written else COUNT_SECONDS
            counts = self._owes_count and time.monotonic() - self._counted_at > wait
            if counts and not moved.adds_up(rows):
                heads = rows.head_ids()
                written.update(id for id, t in known.items() if heads.pop(id, None) != t.head)
                written.update(heads)
            return moved, written, counts

        if (found := await self._query(look, patience=0.5)) is None:
            return None
        self._position, written, has_counted = found
        if has_counted:
            self._counted_at, self._owes_count = time.monotonic(), False
        return written


def _inode(stamp: Stamp) -> int | None:
    return stamp[0][0] if stamp[0] else None
