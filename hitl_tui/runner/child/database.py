"""The runner's connection to the checkpoint file."""

import json
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from langgraph.checkpoint.sqlite import SqliteSaver

from hitl_tui.journal.folder import SideFolder
from hitl_tui.journal.lease import Lease
from hitl_tui.model import Refused
from hitl_tui.sources import sqlite
from hitl_tui.sources.rows import NO_TASK, RESUME

# Before a run, a lock only delays the operator. After its effect, giving up would lose the result.
SECONDS_BEFORE, SECONDS_DURING = 20, 600


class Head(NamedTuple):
    id: str | None = None
    metadata: dict[str, Any] = {}
    bare_answer: Any = None  # changes when the application resumes without naming an interrupt


class Database:
    """One connection for all runs, open only while there are any; see `sqlite.read` for why."""

    def __init__(self, path: str) -> None:
        self.path = path
        self._lock = threading.Lock()
        self._users = 0
        self._db: sqlite3.Connection

    def acquire(self) -> None:
        with self._lock:
            if not self._users:
                self._db = self._connect()
            self._users += 1

    def release(self) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._db.close()

    def _connect(self) -> sqlite3.Connection:
        uri = self.path if self.path == ":memory:" else f"{Path(self.path).as_uri()}?mode=rw"
        with self._explained():
            db = sqlite3.connect(uri, uri=True, check_same_thread=False, timeout=SECONDS_BEFORE)
            SqliteSaver(db).setup()
            db.execute(f"PRAGMA busy_timeout = {SECONDS_DURING * 1000}")
        return db

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise Refused(sqlite.explain(Path(self.path), error)) from None

    def hold_lease(self, lease: str) -> Any:
        return Lease(SideFolder(Path(self.path)).path / lease)

    def check_writable(self, is_start: bool) -> None:
        with self._lock, self._explained():
            self._db.execute(f"PRAGMA busy_timeout = {SECONDS_BEFORE * 1000}")
            try:
                self._db.execute("DELETE FROM writes WHERE 0")
            finally:
                self._db.rollback()
                self._db.execute(f"PRAGMA busy_timeout = {SECONDS_DURING * 1000}")

    def saver(self, serde: Any) -> Any:
        saver = SqliteSaver(self._db, serde=serde)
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

    def forget_output(self, where: dict[str, Any], task_id: str) -> None:
        """A saver never replaces output rows. The write that follows commits this."""
        with self._lock:
            self._db.execute(
                "DELETE FROM writes WHERE thread_id = :thread_id AND checkpoint_ns = :checkpoint_ns"
                " AND checkpoint_id = :checkpoint_id AND task_id = :task_id AND idx >= 0",
                {**where, "task_id": task_id},
            )

    def read(self, serde: Any, work: Any) -> Any:
        """Call `work` with a saver that cannot alter the file."""

        def with_saver(rows: sqlite.SqliteRows) -> Any:
            saver = SqliteSaver(rows.db, serde=serde)
            saver.is_setup, saver._has_task_path = True, rows.has_task_path
            return work(saver)

        return sqlite.read(Path(self.path), with_saver)
