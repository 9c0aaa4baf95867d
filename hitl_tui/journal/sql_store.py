"""Where a journal is kept: its tables, and writes that are on disk when they return."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import Any

from hitl_tui.batcher import Batcher
from hitl_tui.model import Refused

FORMAT = 1
TABLES = """
CREATE TABLE IF NOT EXISTS entries (
    id {serial} PRIMARY KEY,
    thread_id TEXT NOT NULL,
    pause_id TEXT,
    mark TEXT NOT NULL,   -- the pause's fingerprint
    entry TEXT NOT NULL,  -- JSON, written before the graph sees the decision
    outcome TEXT,         -- NULL until it is settled
    result TEXT           -- JSON
);
CREATE INDEX IF NOT EXISTS entries_by_thread ON entries (thread_id, mark, outcome);
CREATE TABLE IF NOT EXISTS claims (
    thread_id TEXT PRIMARY KEY,
    lease TEXT,           -- NULL once released
    who TEXT,
    turn BIGINT NOT NULL  -- rises with every change, so that readers find what is new
);
CREATE INDEX IF NOT EXISTS claims_by_turn ON claims (turn);
CREATE INDEX IF NOT EXISTS claims_held ON claims (lease) WHERE lease IS NOT NULL;
CREATE TABLE IF NOT EXISTS notes (
    thread_id TEXT NOT NULL,
    mark TEXT NOT NULL,
    name TEXT NOT NULL,
    value TEXT NOT NULL,  -- JSON
    PRIMARY KEY (thread_id, mark, name)
);
"""
Statement = tuple[str, Sequence[Any]]


class SqlStore:
    """A subclass has the connection, and the leases: signs of life that end with their holders."""

    name: str
    errors: tuple[type[Exception], ...]
    listed: str  # SQL that selects the texts of a JSON array, which is given as a parameter.

    def __init__(self) -> None:
        self._lock, self._lease_lock = asyncio.Lock(), asyncio.Lock()
        self._write = Batcher(self._write_all)
        self._ask_lease = Batcher(self._lease_for_all)

    async def _read(self, sql: str, parameters: Sequence[Any]) -> list[Any]:
        """Gives no rows if there is no journal yet."""
        raise NotImplementedError

    async def _commit(self, writes: list[Sequence[Statement]]) -> list[list[Any]]:
        """One transaction, while no other writes. For each write, its first statement's rows."""
        raise NotImplementedError

    async def _lease(self) -> str:
        raise NotImplementedError

    async def _end_lease(self) -> None:
        """A lease that costs nothing to keep may last until `close`."""

    async def is_alive(self, lease: str) -> bool:
        raise NotImplementedError

    async def close(self, has_claims: bool) -> None:
        raise NotImplementedError

    def may_have_changed(self) -> bool:
        """Whether it is time to look for what others have written, and for leases that ended."""
        raise NotImplementedError

    def check_format(self, found: int) -> None:
        if found > FORMAT:
            raise Refused(f"The journal {self.name} has format {found}. Upgrade hitl-tui for it.")

    @asynccontextmanager
    async def _using(self, lock: asyncio.Lock, verb: str) -> AsyncIterator[None]:
        try:
            async with lock:
                yield
        except self.errors as error:
            cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
            raise Refused(f"Cannot {verb} the journal {self.name}: {cause}.") from None

    async def lease(self) -> str:
        """Our own lease. A runner takes a share in it, so that our claims last while it works."""
        return await self._ask_lease(None)

    async def _lease_for_all(self, askers: list[None]) -> list[str]:
        async with self._using(self._lease_lock, "write"):
            return [await self._lease()] * len(askers)

    async def end_lease(self) -> None:
        """It is called when none of our claims needs the lease any more."""
        async with self._lease_lock:
            await self._end_lease()

    async def read(self, sql: str, *parameters: Any) -> list[Any]:
        async with self._using(self._lock, "read"):
            return await self._read(sql, parameters)

    async def write(self, *statements: Statement) -> list[Any]:
        """Gives the first one's rows. Writes that wait together share one commit to the disk."""
        return await self._write(statements)

    async def _write_all(self, writes: list[Sequence[Statement]]) -> list[list[Any]]:
        async with self._using(self._lock, "write"):
            return await self._commit(writes)
