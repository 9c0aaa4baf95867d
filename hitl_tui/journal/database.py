"""The journal's SQLite file: its format, and writes that are on disk when they return."""

import asyncio
import sqlite3
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import aiosqlite

from hitl_tui.journal.folder import SideFolder
from hitl_tui.model import Refused

FORMAT = 1
PATIENCE = 20
SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS entries (
    id INTEGER PRIMARY KEY,
    thread_id TEXT NOT NULL,
    pause_id TEXT,
    mark TEXT NOT NULL,
    entry TEXT NOT NULL,  -- JSON, written before the graph sees the decision
    outcome TEXT,         -- NULL until it is settled
    result TEXT           -- JSON
);
CREATE INDEX IF NOT EXISTS entries_by_thread ON entries (thread_id, mark, outcome);
CREATE TABLE IF NOT EXISTS claims (
    thread_id TEXT PRIMARY KEY,
    lease TEXT,           -- NULL once released
    turn INTEGER NOT NULL -- rises with every change, so that readers find what is new
);
CREATE INDEX IF NOT EXISTS claims_by_turn ON claims (turn);
CREATE INDEX IF NOT EXISTS claims_held ON claims (lease) WHERE lease IS NOT NULL;
CREATE TABLE IF NOT EXISTS notes (
    thread_id TEXT NOT NULL,
    mark TEXT NOT NULL,
    name TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (thread_id, mark, name)
);
PRAGMA user_version = {FORMAT};
COMMIT;
"""
Statement = tuple[str, Sequence[Any]]


class Database:
    def __init__(self, db: Path) -> None:
        self.folder = SideFolder(db)
        self.path = self.folder.path / "journal.db"
        self._db: aiosqlite.Connection | None = None
        self._inode = 0
        self._lock = asyncio.Lock()
        self._queue: list[tuple[Sequence[Statement], asyncio.Future[Any]]] = []

    async def _connection(self, create: bool) -> aiosqlite.Connection | None:
        inode = self.path.stat().st_ino if self.path.exists() else 0
        if self._db and inode != self._inode:  # it was deleted or replaced under us
            await self._db.close()
            self._db = None
        if self._db or not (inode or create):
            return self._db
        self.folder.narrow(self.folder.file(self.path.name))
        db = await aiosqlite.connect(self.path, timeout=PATIENCE, isolation_level=None)
        try:
            version = next(iter(await db.execute_fetchall("PRAGMA user_version")))[0]
            if version > FORMAT:
                raise Refused(f"{self.path} has format {version}. Upgrade hitl-tui to read it.")
            await db.executescript("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;")
            if version < FORMAT:
                await db.executescript(SCHEMA)
                await _use_wal(db)
        except BaseException:
            await db.close()
            raise
        self._db, self._inode = db, self.path.stat().st_ino
        return db

    async def read(self, sql: str, *parameters: Any) -> list[Any]:
        try:
            async with self._lock:
                db = await self._connection(create=False)
                return list(await db.execute_fetchall(sql, parameters)) if db else []
        except (sqlite3.Error, OSError) as error:
            raise Refused(f"Cannot read the journal {self.path}: {error}.") from None

    async def write(self, *statements: Statement) -> list[Any]:
        """Run the statements as one, and return the rows of the first.

        Writes that wait at the same time share a commit, and so its wait for the disk.
        """
        done: asyncio.Future[list[Any]] = asyncio.get_running_loop().create_future()
        self._queue.append((statements, done))
        await asyncio.shield(self._flush())
        return await done

    async def _flush(self) -> None:
        async with self._lock:
            batch, self._queue = self._queue, []
            try:
                results = (
                    await self._commit([statements for statements, _ in batch]) if batch else []
                )
            except (sqlite3.Error, OSError, Refused) as error:
                for _, done in batch:
                    done.set_exception(Refused(f"Cannot write the journal {self.path}: {error}."))
            else:
                for (_, done), rows in zip(batch, results, strict=True):
                    done.set_result(rows)

    async def _commit(self, batch: list[Sequence[Statement]]) -> list[list[Any]]:
        db = await self._connection(create=True)
        assert db
        await db.execute_fetchall("BEGIN IMMEDIATE")
        try:
            results = [[await db.execute_fetchall(*each) for each in write] for write in batch]
            await db.commit()
        except BaseException:
            await db.rollback()
            raise
        return [list(rows[0]) for rows in results]

    async def close(self) -> None:
        async with self._lock:
            if self._db:
                await self._db.close()
                self._db = None


async def _use_wal(db: aiosqlite.Connection) -> None:
    """SQLite does not wait for a lock here. If it is busy, the other opener makes the switch."""
    try:
        await db.execute_fetchall("PRAGMA journal_mode = WAL")
    except sqlite3.OperationalError as error:
        if "locked" not in str(error):
            raise
