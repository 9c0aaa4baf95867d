"""The runner's connection to the checkpoint file."""

import asyncio
import json
import sqlite3
import threading
import time
from collections.abc import AsyncIterator, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, cast

from langgraph.checkpoint.sqlite import SqliteSaver

from hitl_tui.journal.folder import SideFolder
from hitl_tui.journal.lease import Lease
from hitl_tui.model import Refused
from hitl_tui.sources import sqlite
from hitl_tui.sources.rows import NO_TASK, RESUME
from hitl_tui.together import Together

# Before a run, a lock only delays the operator. After its effect, giving up would lose the result.
SECONDS_BEFORE, SECONDS_DURING = 20, 600
SHARED_SECONDS = 0.02  # a shared transaction keeps the application from writing
_OUTPUT = """thread_id = :thread_id AND checkpoint_ns = :checkpoint_ns
    AND checkpoint_id = :checkpoint_id AND task_id = :task_id AND idx >= 0"""
Call = Callable[[], Any]


class Head(NamedTuple):
    id: str | None = None
    metadata: dict[str, Any] = {}
    bare_answer: Any = None  # changes when the application resumes without naming an interrupt


class _Connection(sqlite3.Connection):
    is_shared = False

    def commit(self) -> None:
        if not self.is_shared:
            super().commit()


class Database:
    """One connection for all runs, open only while there are any; see `sqlite.read` for why."""

    def __init__(self, path: str) -> None:
        self.path = path
        self._lock = threading.RLock()
        self._users = 0
        self._db: Any = None
        self._lease: Lease | None = None
        self._gave_up_at = 0.0
        self._thread = ThreadPoolExecutor(1, "saver")  # the connection serves one call at a time
        self._call: Together[Call, Any] = Together(self._in_thread)

    @asynccontextmanager
    async def connected(self) -> AsyncIterator[None]:
        self._users += 1
        try:
            await self._before_use()
            yield
        finally:
            self._users -= 1
            if not self._users:
                await asyncio.wrap_future(self._thread.submit(self._close_if_unused))

    async def _before_use(self) -> None:
        """A file's lease is held from `share_lease` on, so nothing is left to do here."""

    def _close_if_unused(self) -> None:
        if self._db and not self._users:
            self._db.close()
            self._db = None

    async def call(self, work: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        """Off the event loop. What it wrote is on disk when this returns."""
        return await self._call(partial(work, *args, **kwargs))

    async def _in_thread(self, calls: list[Call]) -> list[Any]:
        return await asyncio.wrap_future(self._thread.submit(self._call_all, calls))

    def _call_all(self, calls: list[Call]) -> list[Any]:
        results: list[Any] = []
        with self._lock:
            if not self._is_open():
                self._db = self._connect()
            while len(results) < len(calls):
                results += self._call_some(calls[len(results) :])
            self._close_if_unused()
        return results

    def _is_open(self) -> bool:
        return self._db is not None

    def _call_some(self, calls: list[Call]) -> list[Any]:
        """The first few, in one transaction."""
        results: list[Any] = []
        db, lost, until = self._db, None, time.monotonic() + SHARED_SECONDS
        db.is_shared = True
        for call in calls:
            has_written = db.in_transaction
            results.append(outcome_of(call))
            if has_written and not db.in_transaction:  # SQLite rolled back, as on a full disk
                lost = results[-1]
            if isinstance(results[-1], Exception) or time.monotonic() > until:
                break
        db.is_shared = False
        if error := lost or outcome_of(db.commit):
            db.rollback()
            return [error] * len(results)
        return results

    def _connect(self) -> Any:
        uri = self.path if self.path == ":memory:" else f"{Path(self.path).as_uri()}?mode=rw"
        with self._explained():
            db = sqlite3.connect(
                uri, SECONDS_BEFORE, uri=True, check_same_thread=False, factory=_Connection
            )
            SqliteSaver(db).setup()
            db.execute(f"PRAGMA busy_timeout = {SECONDS_DURING * 1000}")
        return db

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise Refused(sqlite.explain(Path(self.path), error)) from None

    def share_lease(self, lease: str) -> None:
        if not (self._lease and self._lease.path.name == lease):
            self._lease = Lease(SideFolder(Path(self.path)).path / lease)

    def end_lease(self) -> None:
        if self._lease:
            self._lease.end()

    def check_writable(self, is_start: bool) -> None:
        if self._db.in_transaction:  # which has written
            return
        with self._explained():
            # Those who queued behind a check that gave up have waited as long as it has.
            patience = SECONDS_BEFORE if time.monotonic() - self._gave_up_at > 1 else 0
            self._db.execute(f"PRAGMA busy_timeout = {patience * 1000}")
            try:
                self._db.execute("DELETE FROM writes WHERE 0")
            except sqlite3.Error:
                self._db.rollback()
                self._gave_up_at = time.monotonic() if patience else self._gave_up_at
                raise
            finally:
                self._db.execute(f"PRAGMA busy_timeout = {SECONDS_DURING * 1000}")

    def saver(self, serde: Any) -> Any:
        saver: Any = SqliteSaver(self._db, serde=serde)
        saver.lock, saver.is_setup = self._lock, True
        return saver

    def head(self, thread_id: str) -> Head:
        with self._lock, closing(self._db.cursor()) as cursor:
            row = cursor.execute(
                """SELECT checkpoint_id, metadata, (SELECT rowid FROM writes w WHERE task_id = ?
                    AND channel = ? AND w.thread_id = c.thread_id AND w.checkpoint_ns = ''
                    AND w.checkpoint_id = c.checkpoint_id)
                FROM checkpoints c WHERE thread_id = ? AND checkpoint_ns = ''
                ORDER BY checkpoint_id DESC LIMIT 1""",
                (NO_TASK, RESUME, thread_id),
            ).fetchone()
        return Head(row[0], json.loads(row[1] or "{}"), row[2]) if row else Head()

    def latest_id(self, thread_id: str) -> str | None:
        """The greatest checkpoint id of a thread, its subgraphs included."""
        with self._lock:
            sql = "SELECT max(checkpoint_id) FROM checkpoints WHERE thread_id = ?"
            return cast(str | None, self._db.execute(sql, (thread_id,)).fetchone()[0])

    @contextmanager
    def one_commit(self) -> Iterator[None]:
        """What is written inside is stored whole, or not at all."""
        with self._lock:
            db, was_shared = self._db, self._db.is_shared
            db.is_shared = True
            if not db.in_transaction:
                db.execute("BEGIN IMMEDIATE")
            db.execute("SAVEPOINT whole")
            try:
                yield
            except BaseException:
                if db.in_transaction:  # on a full disk, SQLite has rolled back by itself
                    db.execute("ROLLBACK TO whole")
                raise
            finally:
                db.is_shared = was_shared
                db.commit()

    def has_output(self, where: dict[str, Any], task_id: str) -> bool:
        with self._lock:
            return bool(
                self._db.execute(
                    f"SELECT 1 FROM writes WHERE {_OUTPUT}", {**where, "task_id": task_id}
                ).fetchall()
            )

    def forget_output(self, where: dict[str, Any], task_id: str) -> None:
        """A saver never replaces a task's output rows, so they are deleted first."""
        with self._lock:
            self._db.execute(f"DELETE FROM writes WHERE {_OUTPUT}", {**where, "task_id": task_id})

    def read(self, serde: Any, work: Any) -> Any:
        """Call `work` with a saver that cannot alter the file."""

        def with_saver(rows: sqlite.SqliteRows) -> Any:
            saver = SqliteSaver(rows.db, serde=serde)
            saver.is_setup, saver._has_task_path = True, rows.has_task_path
            return work(saver)

        return sqlite.read(Path(self.path), with_saver)


def outcome_of(call: Call) -> Any:
    """Its result, or its exception."""
    try:
        return call()
    except Exception as error:
        return error
