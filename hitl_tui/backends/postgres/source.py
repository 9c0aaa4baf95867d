"""A PostgreSQL database as a source: its connection, and which threads have changed."""

import asyncio
import threading
import time
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import psycopg

from hitl_tui.backends.postgres.client import Client, first_line, retried
from hitl_tui.backends.postgres.rows import PostgresRows
from hitl_tui.checkpoints.source import RowSource, Unlocker
from hitl_tui.model import Refused, Thread

T = TypeVar("T")
POLL_SECONDS = 0.25
REST = 2  # After searching the tables, we wait this many times as long as the search took.
_BEGIN = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL jit = off"
_WRITTEN = """SELECT thread_id, xmin::text FROM {}
    WHERE age(xmin) BETWEEN 0 AND age(%s::text::xid8::xid)"""
_NOW = """SELECT pg_current_snapshot()::text, pg_snapshot_xmin(pg_current_snapshot())::text,
    pg_relation_filenode('checkpoints'), pg_stat_get_tuples_deleted('checkpoints'::regclass)"""


class PostgresSource(RowSource):
    """It needs no index and no trigger. While no transaction writes, a look reads no table."""

    def __init__(self, url: str, name: str, unlock: Unlocker) -> None:
        super().__init__(name, unlock)
        self._client = Client(url)
        self._lock = threading.Lock()
        self._has_task_path: bool | None = None  # It is None while there are no tables.
        self._now: Any = None
        self._seen: set[Any] = set()
        self._not_before = 0.0

    async def _query(self, work: Callable[[Any], T]) -> T | None:
        return await asyncio.to_thread(self._in_one_view, work)

    def _in_one_view(self, work: Callable[[Any], T]) -> T | None:
        with self._lock:
            try:
                return retried(lambda: self._attempt(work))
            except psycopg.Error as error:
                self._has_task_path = None
                raise Refused(f"Cannot read {self._name}: {first_line(error)}") from None

    def _attempt(self, work: Callable[[Any], T]) -> T | None:
        with self._client.transaction(_BEGIN) as db:
            if self._has_task_path is None:
                sql = """SELECT attname FROM pg_attribute
                    WHERE attrelid = to_regclass('checkpoint_writes')"""
                columns = {row[0] for row in db.execute(sql)}
                if not columns:
                    return None
                self._has_task_path = "task_path" in columns
            return work(PostgresRows(db, self._has_task_path))

    async def close(self, has_written: bool) -> None:
        def close() -> None:
            with self._lock:
                self._client.close()

        await asyncio.to_thread(close)

    async def _note_position(self) -> None:
        self._now, self._seen = await self._query(lambda rows: rows.all(_NOW)[0]), set()

    async def changes(self, known: Mapping[str, Thread], surely: bool) -> set[str] | None:
        began = time.monotonic()
        if began < self._not_before and not surely:
            return set()

        def look(rows: PostgresRows) -> tuple[set[str] | None, Any, set[Any]]:
            now, before = rows.all(_NOW)[0], self._now
            if before is None or now[2] != before[2]:  # The table is new, or was truncated.
                return None, before, self._seen
            changed: set[str] = set()
            if now[0] != before[0]:
                # From the oldest transaction that was still open at the last look.
                tables = ("checkpoints", "checkpoint_writes")
                written = {row for t in tables for row in rows.all(_WRITTEN.format(t), before[1])}
                changed = {row[0] for row in written - self._seen}
            else:
                written = self._seen
            if now[3] != before[3]:
                heads = rows.head_ids()
                changed |= {id for id, thread in known.items() if heads.get(id) != thread.head}
            return changed, now, written

        found = await self._query(look)
        self._not_before = time.monotonic() + max(POLL_SECONDS, REST * (time.monotonic() - began))
        if found is None:
            return set(known)
        changed, self._now, self._seen = found  # These change only if the look succeeded.
        return changed
