"""The journal as a SQLite file, beside the checkpoint file."""

import asyncio
import secrets
import sqlite3
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import aiosqlite

from hitl_tui.backends.sqlite.folder import SideFolder
from hitl_tui.backends.sqlite.lease import Lease, is_held
from hitl_tui.backends.sqlite.read_only import read_only
from hitl_tui.file_watch import Touches
from hitl_tui.journal.sql_store import FORMAT, TABLES, SqlStore, Statement

PATIENCE = 20


class SqliteStore(SqlStore):
    errors = (sqlite3.Error, OSError)
    listed = "SELECT value FROM json_each(?)"

    def __init__(self, db: Path) -> None:
        super().__init__()
        self.folder = SideFolder(db)
        self.path = self.folder.path / "journal.db"
        self.name = str(self.path)
        self._db: aiosqlite.Connection | None = None
        self._own: Lease | None = None
        self._inode = 0
        self._touches = Touches(self.path)

    async def _drop_if_replaced(self) -> None:
        if self._db and self._inode != (self.path.stat().st_ino if self.path.exists() else 0):
            await self._db.close()
            self._db = None

    async def _connection(self) -> aiosqlite.Connection:
        """The connection for writing. It makes the file and its tables, if need be."""
        await self._drop_if_replaced()
        if self._db:
            return self._db
        self.folder.narrow(self.folder.file(self.path.name))
        db = await aiosqlite.connect(self.path, timeout=PATIENCE, isolation_level=None)
        try:
            [(found,)] = await db.execute_fetchall("PRAGMA user_version")
            self.check_format(found)
            await db.executescript("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;")
            if found < FORMAT:
                tables = TABLES.format(serial="INTEGER")
                version = f"PRAGMA user_version = {FORMAT}"
                await db.executescript(f"BEGIN IMMEDIATE; {tables} {version}; COMMIT")
                try:
                    await db.execute_fetchall("PRAGMA journal_mode = WAL")
                except sqlite3.OperationalError as error:
                    if "locked" not in str(error):  # If it is, the other opener makes the switch.
                        raise
        except BaseException:
            await db.close()
            raise
        self._db, self._inode = db, self.path.stat().st_ino
        return db

    async def _read(self, sql: str, parameters: Sequence[Any]) -> list[Any]:
        await self._drop_if_replaced()
        if self._db:
            return list(await self._db.execute_fetchall(sql, parameters))

        # Until the first write, nothing is made or altered, so the disk may be read-only.
        def read(db: sqlite3.Connection) -> list[Any]:
            [(found,)] = db.execute("PRAGMA user_version")
            self.check_format(found)
            return db.execute(sql, parameters).fetchall() if found else []

        if not self.path.exists():
            return []
        return await asyncio.to_thread(read_only, self.path, read, PATIENCE)

    async def _commit(self, writes: list[Sequence[Statement]]) -> list[list[Any]]:
        db = await self._connection()
        await db.execute_fetchall("BEGIN IMMEDIATE")
        try:
            results = [[await db.execute_fetchall(*each) for each in write] for write in writes]
            await db.commit()
        except BaseException:
            await db.rollback()
            raise
        return [list(rows[0]) for rows in results]

    async def _lease(self) -> str:
        self._own = self._own or Lease(self.folder.file(f"lease-{secrets.token_hex(8)}"))
        return self._own.path.name

    async def is_alive(self, lease: str) -> bool:
        return bool(self._own and lease == self._own.path.name) or is_held(self.folder.path / lease)

    def may_have_changed(self) -> bool:
        return self._touches.is_worth_a_look()

    async def close(self, has_claims: bool) -> None:
        async with self._lock, self._lease_lock:
            if self._db:
                await self._db.close()
            if self._own:
                self._own.end()
                if not has_claims:  # Otherwise a runner may still be working under our claims.
                    with suppress(OSError):  # Windows keeps a file that the runner has open.
                        self._own.path.unlink()
            self._db = self._own = None
