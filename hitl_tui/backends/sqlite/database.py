"""The Python child's connection to the checkpoint file."""

import asyncio
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from langgraph.checkpoint.sqlite import SqliteSaver

from hitl_tui.backends.sqlite import rows as sqlite
from hitl_tui.backends.sqlite.folder import SideFolder
from hitl_tui.backends.sqlite.lease import Lease
from hitl_tui.model import Refused
from hitl_tui.runners.python import private
from hitl_tui.runners.python.database import SECONDS_BEFORE, Call, Database, result_or_error

SECONDS_DURING = 600  # Once a node has had its effect, giving up on a lock would lose its result.
SHARED_SECONDS = 0.02  # A shared transaction is kept short, as it locks the application out.


class _Connection(sqlite3.Connection):
    is_shared = False

    def commit(self) -> None:
        if not self.is_shared:
            super().commit()


class SqliteDatabase(Database):
    writes_table, placeholder, row_version = "writes", "?", "rowid"
    _lease: Lease | None = None
    _gave_up_at = 0.0

    def _call_some(self, calls: list[Call]) -> list[Any]:
        """The first few calls share one transaction."""
        results: list[Any] = []
        db, lost, until = self._db, None, time.monotonic() + SHARED_SECONDS
        db.is_shared = True
        for call in calls:
            has_written = db.in_transaction
            results.append(result_or_error(call))
            if has_written and not db.in_transaction:  # SQLite rolled back, as on a full disk.
                lost = results[-1]
            if isinstance(results[-1], Exception) or time.monotonic() > until:
                break
        db.is_shared = False
        if error := lost or result_or_error(db.commit):
            db.rollback()
            return [error] * len(results)
        return results

    def _connect(self) -> Any:
        is_file = self.address != ":memory:"
        uri = f"{Path(self.address).as_uri()}?mode=rw" if is_file else self.address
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
            raise Refused(sqlite.explain(Path(self.address), error)) from None

    def share_lease(self, lease: str) -> None:
        if not (self._lease and self._lease.path.name == lease):
            self._lease = Lease(SideFolder(Path(self.address)).path / lease)

    def end_lease(self) -> None:
        if self._lease:
            self._lease.end()

    def check_writable(self, is_start: bool) -> None:
        if self._db.in_transaction:  # An open transaction has already written.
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

    @contextmanager
    def one_commit(self) -> Iterator[None]:
        with self._lock:
            db, was_shared = self._db, self._db.is_shared
            db.is_shared = True
            if not db.in_transaction:
                db.execute("BEGIN IMMEDIATE")
            db.execute("SAVEPOINT whole")
            try:
                yield
            except BaseException:
                if db.in_transaction:  # On a full disk, SQLite has rolled back by itself.
                    db.execute("ROLLBACK TO whole")
                raise
            finally:
                db.is_shared = was_shared
                db.commit()

    def read(self, serde: Any, work: Callable[[Any], Any]) -> Any:

        def with_saver(rows: sqlite.SqliteRows) -> Any:
            saver = SqliteSaver(rows.db, serde=serde)
            saver.is_setup = True
            setattr(saver, private.HAS_TASK_PATH, rows.has_task_path)
            return work(saver)

        return sqlite.read(Path(self.address), with_saver)

    def default_store(self, index: Any, ttl: Any) -> Any:
        from langgraph.store.sqlite import SqliteStore

        class Store(SqliteStore):
            async def abatch(self, ops: Any) -> Any:
                return await asyncio.to_thread(self.batch, ops)

        if index and not hasattr(sqlite3.Connection, "enable_load_extension"):
            advice = "Name one with --python, or name the graph's store in hitl.toml."
            raise Refused(f"store.index needs a Python whose sqlite3 can load extensions. {advice}")
        path = SideFolder(Path(self.address)).file("store.db")
        connection = sqlite3.connect(path, check_same_thread=False, isolation_level=None)
        store = Store(connection, index=index, ttl=ttl)
        store.setup()
        return store
