"""The journal in a schema of its own, in the application's PostgreSQL database."""

import asyncio
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import psycopg
from psycopg import errors

from hitl_tui.backends.postgres.client import Client, Connection, retried
from hitl_tui.backends.postgres.lease import LOCKS, WRITING, Leases, holders
from hitl_tui.backends.postgres.schemas import DEFAULT, Location, create, locate, quoted
from hitl_tui.journal.sql_store import SqlStore, Statement

POLL_SECONDS = 0.5
# A writer must see what was committed while it queued, whatever the role's default level is.
_BEGIN = "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL synchronous_commit = on"


class PostgresStore(SqlStore):
    """Sync connections, used from a thread: an async one needs a special loop on Windows."""

    errors = (psycopg.Error,)
    listed = "SELECT json_array_elements_text(CAST(? AS json))"

    def __init__(self, url: str, name: str) -> None:
        super().__init__()
        self._database, self.name = name, f"{DEFAULT} in {name}"
        self._client, self._leases = Client(url), Leases(url)
        self._location: Location | None = None  # It is kept once it can no longer change.
        self._asked_at = 0.0

    @contextmanager
    def _transaction(self, writes: bool) -> Iterator[tuple[Connection, Location]]:
        """A transaction whose search path leads to the journal, if there is one."""
        # It is found anew after an error, as the database may have been restored or replaced.
        location, self._location = self._location, None
        with self._client.transaction(_BEGIN + _search_path(location)) as db:
            if writes:
                db.execute(f"SELECT pg_advisory_xact_lock({LOCKS}, {WRITING})".encode())
            location = location or self._locate(db, writes)
            yield db, location
        if location.is_ready and location.has_checkpoints:
            self._location = location

    def _locate(self, db: Connection, writes: bool) -> Location:
        location = locate(db)
        self.name = f"{location.schema} in {self._database}"
        if writes and not location.is_ready:
            create(db, location)
            location = location._replace(found_in=location.schema, only_ours="")
        if location.found_in:
            sql = f"SELECT version FROM {quoted(location.found_in, 'format')}"
            self.check_format(db.execute((sql + _search_path(location)).encode()).fetchall()[0][0])
        return location

    async def _read(self, sql: str, parameters: Sequence[Any]) -> list[Any]:
        def read() -> list[Any]:
            try:
                with self._transaction(writes=False) as (db, location):
                    if not location.found_in:
                        return []
                    return _run(db, sql, parameters, _hiding_others(location))
            except errors.InsufficientPrivilege:  # Such a role can browse, but not decide.
                return []

        return await asyncio.to_thread(retried, read)

    async def _commit(self, writes: list[Sequence[Statement]]) -> list[list[Any]]:
        def commit() -> list[list[Any]]:
            with self._transaction(writes=True) as (db, _):
                results = [[_run(db, *statement) for statement in write] for write in writes]
            return [rows[0] for rows in results]

        return await asyncio.to_thread(commit)

    async def _lease(self) -> str:
        return await asyncio.to_thread(self._leases.own)

    async def _end_lease(self) -> None:
        await asyncio.to_thread(self._leases.end)

    async def is_alive(self, lease: str) -> bool:
        return lease in self._leases.held or bool(await self.read(f"SELECT 1 {holders(lease)}"))

    def may_have_changed(self) -> bool:
        is_time = time.monotonic() - self._asked_at > POLL_SECONDS
        self._asked_at = time.monotonic() if is_time else self._asked_at
        return is_time

    async def close(self, has_claims: bool) -> None:
        async with self._lock, self._lease_lock:
            self._client.close()
            await asyncio.to_thread(self._leases.close)


def _search_path(location: Location | None) -> str:
    if not (location and location.found_in):
        return ""
    return f"; SET LOCAL search_path = {quoted(location.found_in)}"


def _hiding_others(location: Location) -> str:
    """The start of a query in which `entries` stands for this application's entries alone."""
    view = f"WITH entries AS NOT MATERIALIZED (SELECT * FROM entries e WHERE {location.only_ours}) "
    return view if location.only_ours else ""


def _run(db: Connection, sql: str, parameters: Sequence[Any], start: str = "") -> list[Any]:
    query = start.replace("%", "%%") + sql.replace("?", "%s")
    cursor = db.execute(query.encode(), parameters)
    return cursor.fetchall() if cursor.description else []
