"""The runner's connection to a PostgreSQL database."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, cast

import psycopg
from langgraph.checkpoint.postgres import PostgresSaver
from psycopg.rows import dict_row

from hitl_tui.journal.postgres import OPTIONS, hold_lease
from hitl_tui.model import Refused
from hitl_tui.runner.child.database import SECONDS_BEFORE, Call, Database, Head, outcome_of
from hitl_tui.sources.rows import NO_TASK, RESUME


class PostgresDatabase(Database):
    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except psycopg.Error as error:
            raise Refused(f"Cannot use the database: {str(error).partition(chr(10))[0]}") from None

    def _connect(self) -> Any:
        with self._explained():
            return psycopg.connect(self.path, autocommit=True, row_factory=dict_row, **OPTIONS)

    def _is_open(self) -> bool:
        return self._db is not None and not self._db.closed

    def _call_some(self, calls: list[Call]) -> list[Any]:
        """Each commits by itself, since a row's transaction tells when it was written."""
        return [*map(outcome_of, calls)]

    def hold_lease(self, lease: str) -> Any:
        with self._explained():
            return hold_lease(self.path, lease)

    def check_writable(self, is_start: bool) -> None:
        """Only a new run makes the tables. Those of an application are never migrated."""
        with self._explained():
            if (
                is_start
                and not self._db.execute("SELECT to_regclass('checkpoints') AS t").fetchone()["t"]
            ):
                self.saver(None).setup()
            with self._lock, self._db.transaction():
                self._db.execute(f"SET LOCAL lock_timeout = '{SECONDS_BEFORE}s'")
                for table in ("checkpoints", "checkpoint_blobs", "checkpoint_writes"):
                    self._db.execute(f"INSERT INTO {table} SELECT * FROM {table} WHERE false")
                self._db.execute("UPDATE checkpoint_writes SET task_path = '' WHERE false")

    def saver(self, serde: Any) -> Any:
        saver: Any = PostgresSaver(self._db, serde=serde)
        saver.lock = self._lock
        return saver

    def head(self, thread_id: str) -> Head:
        with self._lock:
            row = self._db.execute(
                """SELECT checkpoint_id, metadata, (SELECT w.xmin::text FROM checkpoint_writes w
                    WHERE (w.thread_id, w.checkpoint_ns, w.checkpoint_id, task_id, channel)
                    = (c.thread_id, '', c.checkpoint_id, %s, %s)) AS bare_answer
                FROM checkpoints c WHERE thread_id = %s AND checkpoint_ns = ''
                ORDER BY checkpoint_id DESC LIMIT 1""",
                (NO_TASK, RESUME, thread_id),
            ).fetchone()
        return Head(*row.values()) if row else Head()

    def latest_id(self, thread_id: str) -> str | None:
        with self._lock:
            sql = "SELECT max(checkpoint_id) AS id FROM checkpoints WHERE thread_id = %s"
            return cast(str | None, self._db.execute(sql, (thread_id,)).fetchone()["id"])

    @contextmanager
    def one_commit(self) -> Iterator[None]:
        with self._lock, self._db.transaction():
            yield

    def forget_output(self, where: dict[str, Any], task_id: str) -> None:
        with self._lock:
            self._db.execute(
                "DELETE FROM checkpoint_writes WHERE idx >= 0 AND"
                " (thread_id, checkpoint_ns, checkpoint_id, task_id) = (%s, %s, %s, %s)",
                (where["thread_id"], where["checkpoint_ns"], where["checkpoint_id"], task_id),
            )

    def read(self, serde: Any, work: Any) -> Any:
        with self._connect() as db:
            db.execute("SET default_transaction_read_only = on")
            return work(PostgresSaver(db, serde=serde))
