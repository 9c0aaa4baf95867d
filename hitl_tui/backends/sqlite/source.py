"""A SQLite file as a source. It is watched by its size and time, and opened only to be read."""

import asyncio
import copy
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from hitl_tui.backends.sqlite import rows as sqlite
from hitl_tui.backends.sqlite.rows import SqliteRows
from hitl_tui.checkpoints.source import RowSource, Unlocker
from hitl_tui.file_watch import Touches, file_stamp
from hitl_tui.model import Refused, Thread

T = TypeVar("T")
# Deleted threads are found by counting rows, which is slow on a large file. So it waits for a
# look that finds nothing new, but not for ever.
COUNT_SECONDS, LATEST_COUNT_SECONDS = 0.5, 5.0
TABLES = ("checkpoints", "writes")
TAIL = 256
Row = tuple[int, str, str]


class SqliteSource(RowSource):
    def __init__(self, path: Path, unlock: Unlocker) -> None:
        super().__init__(str(path), unlock)
        self.path = path
        self._position: Position | None = None
        self._touches = Touches(path)
        self._stamp: tuple[int, int, int] | None = None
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
        self._stamp, self._owes_count = file_stamp(str(self.path)), True
        self._position = await self._query(Position)

    async def changes(self, known: Mapping[str, Thread], surely: bool) -> set[str] | None:
        if not (self._touches.is_worth_a_look() or self._owes_count or surely):
            return set()
        position = self._position
        if position is None:
            self._owes_count = False
            return None if await self._query(lambda rows: True, patience=0.5) else set(known)
        now, then = self._touches.stamp[0], self._stamp
        if now and not (then and now[0] == then[0]):  # Another file has taken its name.
            return None
        self._owes_count |= self._touches.is_busy

        def look(rows: sqlite.SqliteRows) -> tuple[Position, set[str], bool] | None:
            moved = copy.copy(position)  # `look` may be called twice, so it works on a copy.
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


class Position:
    """The last rows of each table, as they were at the previous look.

    SQLite gives a new row the highest rowid plus one, which reuses those of deleted rows. So one
    high-water mark would miss rows; but as long as any row of the tail is still in its place,
    every new row comes after it.
    """

    def __init__(self, rows: SqliteRows) -> None:
        self._schema = rows.all("PRAGMA schema_version")
        self._tails = {table: _tail(rows, table) for table in TABLES}
        self._expected: int | None = None

    def advance(self, rows: SqliteRows) -> set[str] | None:
        """The threads that were written since; None if everything must be read again."""
        if rows.all("PRAGMA schema_version") != self._schema:  # VACUUM has renumbered the rows.
            return None
        changed: set[str] = set()
        tails, grown = {}, 0
        for table, tail in self._tails.items():
            is_whole_table = len(tail) < TAIL
            sql = f"SELECT rowid, thread_id, checkpoint_id FROM {table} WHERE rowid >= ? ORDER BY 1"
            now = rows.all(sql, 0 if is_whole_table else tail[0][0])
            if not is_whole_table and set(tail).isdisjoint(now):
                return None
            changed |= {row[1] for row in set(tail).symmetric_difference(now)}
            tails[table] = now[-TAIL:] if len(now) >= TAIL else _tail(rows, table)
            if table == "checkpoints":
                grown = len(now) - len(tail)
        self._tails = tails
        if self._expected is not None:
            self._expected += grown
        return changed

    def adds_up(self, rows: SqliteRows) -> bool:
        """Whether the rows seen so far explain the table's size. If not, some were deleted."""
        expected = self._expected
        self._expected = rows.all("SELECT count(*) FROM checkpoints")[0][0]
        return bool(expected == self._expected)


def _tail(rows: SqliteRows, table: str) -> list[Row]:
    sql = f"SELECT rowid, thread_id, checkpoint_id FROM {table} ORDER BY rowid DESC LIMIT {TAIL}"
    return rows.all(sql)[::-1]
