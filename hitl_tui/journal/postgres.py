"""The journal in a schema of its own, in the application's PostgreSQL database."""

import asyncio
import secrets
import time
from collections.abc import Sequence
from typing import Any

import psycopg
from psycopg import errors

from hitl_tui.journal.store import FORMAT, TABLES, Statement, Store

SCHEMA = "hitl_tui"
LOCKS = 0x6869746C  # the first half of all our advisory locks: "hitl"
WRITING = 0  # the second half of the one that writers queue for; leases are random
POLL_SECONDS = 0.5
OPTIONS: dict[str, Any] = {
    "connect_timeout": 10,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "keepalives_count": 3,
}


def hold_lease(url: str, lease: str) -> Any:
    """A runner's share in its desk's lease, for as long as the connection lives."""
    connection = psycopg.connect(url, autocommit=True, **OPTIONS)
    connection.execute("SELECT pg_advisory_lock_shared(%s::int, %s::int)", (LOCKS, int(lease)))
    return connection


class PostgresStore(Store):
    """A sync connection, used from a thread: the async one needs a special loop on Windows."""

    errors = (psycopg.Error,)
    listed = "SELECT json_array_elements_text(CAST(? AS json))"

    def __init__(self, url: str, name: str) -> None:
        super().__init__()
        self._url, self.name = url, f"{SCHEMA} in {name}"
        self._db: psycopg.Connection[Any] | None = None
        self._own = ""
        self._has_tables = False
        self._asked_at = 0.0

    def _connection(self) -> psycopg.Connection[Any]:
        if self._db is None or self._db.closed:
            # A new lease, so that the claims which were cut off with the old one end.
            self._own, self._has_tables = str(secrets.randbelow(2**31 - 1) + 1), False
            self._db = hold_lease(self._url, self._own)
            self._db.execute(f"SET search_path = {SCHEMA}; SET synchronous_commit = on")
        return self._db

    def _run(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        assert self._db
        cursor = self._db.execute(sql.replace("?", "%s").encode(), parameters)
        return cursor.fetchall() if cursor.description else []

    def _ask(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        """What is safe to repeat is repeated once, as after a restart of the server."""
        try:
            self._connection()
            return self._run(sql, parameters)
        except psycopg.OperationalError:
            self._connection()
            return self._run(sql, parameters)

    def _find_tables(self) -> bool:
        if not self._has_tables and self._ask("SELECT to_regclass('format')")[0][0]:
            self.check_format(self._ask("SELECT version FROM format")[0][0])
            self._has_tables = True
        return self._has_tables

    async def _read(self, sql: str, parameters: Sequence[Any]) -> list[Any]:
        def read() -> list[Any]:
            try:
                return self._ask(sql, parameters) if self._find_tables() else []
            except errors.InsufficientPrivilege:  # such a role can browse, and never decide
                return []

        return await asyncio.to_thread(read)

    async def _commit(self, writes: list[Sequence[Statement]]) -> list[list[Any]]:
        def commit() -> list[list[Any]]:
            self._ask("SELECT 1")
            with self._connection().transaction():
                self._run("SELECT pg_advisory_xact_lock(?::int, ?::int)", (LOCKS, WRITING))
                if not self._find_tables():
                    self._create()
                results = [[self._run(*statement) for statement in write] for write in writes]
            return [rows[0] for rows in results]

        return await asyncio.to_thread(commit)

    def _create(self) -> None:
        if not self._run("SELECT to_regnamespace(?)", (SCHEMA,))[0][0]:  # else it needs no right to
            self._run(f"CREATE SCHEMA {SCHEMA}")
        self._run(
            f"{TABLES.format(serial='BIGSERIAL')} CREATE TABLE format AS SELECT {FORMAT} AS version"
        )

    async def _lease(self) -> str:
        await asyncio.to_thread(self._ask, "SELECT 1")
        return self._own

    async def is_alive(self, lease: str) -> bool:
        sql = """SELECT 1 FROM pg_locks WHERE locktype = 'advisory' AND objsubid = 2
            AND classid::bigint = ? AND objid::bigint = ?"""
        return bool(await self.read(sql, LOCKS, int(lease)))

    def may_have_changed(self) -> bool:
        is_time = time.monotonic() - self._asked_at > POLL_SECONDS
        self._asked_at = time.monotonic() if is_time else self._asked_at
        return is_time

    async def close(self, has_claims: bool) -> None:
        async with self._lock:
            if self._db:
                self._db.close()
