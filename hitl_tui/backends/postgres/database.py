"""The Python child's connection to a PostgreSQL database."""

import asyncio
import random
import sys
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, closing, contextmanager
from typing import Any

from hitl_tui.batcher import Batcher
from hitl_tui.model import Refused
from hitl_tui.runners.python.database import SECONDS_BEFORE, Database
from hitl_tui.runners.python.requirements import install_command

try:
    import psycopg
    from langgraph.checkpoint.postgres import PostgresSaver

    from hitl_tui.backends.postgres.client import Client, begin, connect, first_line
    from hitl_tui.backends.postgres.lease import Leases
except ImportError:
    _command = install_command("langgraph-checkpoint-postgres 'psycopg[binary]'")
    raise Refused(f"{sys.executable} has no PostgreSQL saver. Run: {_command}") from None

LEASE_ENDED = "The connection that held the claim on this thread was lost. Nothing was sent."


class PostgresDatabase(Database):
    """It shares the desk's lease only while it is in use, since a lease takes up a connection.

    Calls do not share a transaction, since a row's transaction tells us when it was written.
    """

    writes_table, placeholder, row_version = "checkpoint_writes", "%s", "w.xmin::text"

    def __init__(self, address: str) -> None:
        super().__init__(address)
        self._leases = Leases(address)
        self._desk_lease: str | None = None
        self._share: Batcher[None, None] = Batcher(self._share_for_all)

    def share_lease(self, lease: str) -> None:
        self._desk_lease = lease

    @asynccontextmanager
    async def connected(self) -> AsyncIterator[None]:
        async with super().connected():
            await self._share(None)
            yield

    async def _share_for_all(self, users: list[None]) -> list[None]:
        if self._desk_lease:
            with self._explained():
                sharing = self._thread.submit(self._leases.share, self._desk_lease)
                if not await asyncio.wrap_future(sharing):
                    raise Refused(LEASE_ENDED)
        return users

    def _close_if_unused(self) -> None:
        if not self._users:
            self._leases.end()
        super()._close_if_unused()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except psycopg.Error as error:
            raise Refused(f"Cannot use the database: {first_line(error)}") from None

    def _connect(self) -> Any:
        with self._explained():
            db = connect(self.address)
            # Two operators' leases may fill a small pool, and stall the application too. One of
            # them must give up soon, and before the other.
            begin(db, "BEGIN; ROLLBACK", random.uniform(1.5, 3))
            return db

    def check_writable(self, is_start: bool) -> None:
        """Only a new run makes the tables. Those of an application are never migrated."""
        with self._explained():
            if is_start and not self._rows("SELECT to_regclass('checkpoints')")[0][0]:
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

    @contextmanager
    def one_commit(self) -> Iterator[None]:
        with self._lock, self._db.transaction():
            yield

    def read(self, serde: Any, work: Callable[[Any], Any]) -> Any:
        client = Client(self.address)
        with self._explained(), closing(client), client.transaction("BEGIN READ ONLY") as db:
            return work(PostgresSaver(db, serde=serde))
