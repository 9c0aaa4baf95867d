"""The queries for a SQLite checkpoint file."""

import json
import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, TypeVar

from hitl_tui.backends.sqlite.read_only import read_only
from hitl_tui.checkpoints.decode import MAX_BYTES
from hitl_tui.checkpoints.history import Successor, contested
from hitl_tui.checkpoints.names import CONTROL, ENTRY, PULL, REJECTED, RESUME
from hitl_tui.checkpoints.rows import CheckpointRow, HeadKey, WriteRow
from hitl_tui.model import Refused

T = TypeVar("T")

_SMALL_BYTES = 4096
_CHECKPOINT = f"""
    SELECT CAST(c.thread_id AS TEXT), c.checkpoint_ns, c.checkpoint_id, c.parent_checkpoint_id,
        c.type, CASE WHEN length(c.checkpoint) <= ? THEN CAST(c.checkpoint AS BLOB) END,
        CASE WHEN length(c.metadata) <= {MAX_BYTES} THEN CAST(c.metadata AS BLOB) END,
        EXISTS (SELECT 1 FROM writes w WHERE w.thread_id = c.thread_id
            AND w.checkpoint_ns = c.checkpoint_ns AND w.checkpoint_id = c.checkpoint_id),
        EXISTS (SELECT 1 FROM checkpoints s WHERE s.thread_id = c.thread_id
            AND s.checkpoint_ns > ''), NULL
"""
_WRITES = f"""SELECT task_id, {{}}, channel, type, CASE WHEN channel IN {tuple(CONTROL)}
        AND length(value) <= {MAX_BYTES} THEN CAST(value AS BLOB) END FROM writes
    WHERE thread_id = ? AND checkpoint_ns = ? AND checkpoint_id = ? ORDER BY +rowid"""
# With max(), SQLite takes the other columns from the row that has the maximum.
_LATEST = "SELECT rowid AS r, thread_id, max(checkpoint_id) AS latest FROM checkpoints"
_BY_ROWID = "CROSS JOIN checkpoints c ON c.rowid = r"
_LISTED = "json_each(?) CROSS JOIN checkpoints c ON c.rowid = value"
# `writes` has no index on its channel, so the search for old answers is bounded.
_RECENT_WRITES = 200_000
_POINT_AT = "Point --db at the file that the application's SqliteSaver writes"


class SqliteRows:
    def __init__(self, db: sqlite3.Connection) -> None:
        self.db = db
        columns = [row[1] for row in db.execute("PRAGMA table_info(writes)")]
        self.has_task_path = "task_path" in columns
        self._path = "task_path" if self.has_task_path else "''"

    def all(self, sql: str, *parameters: Any) -> list[Any]:
        return self.db.execute(sql, parameters).fetchall()

    def _checkpoints(self, sql: str, *given: Any, most: int = MAX_BYTES) -> Iterator[CheckpointRow]:
        rows = self.db.execute(f"{_CHECKPOINT} FROM {sql}", (most, *given))
        return map(CheckpointRow._make, rows)

    def heads(self, thread_ids: Iterable[str]) -> Iterator[CheckpointRow]:
        for thread_id in thread_ids:
            where = "thread_id = ? AND checkpoint_ns = '' ORDER BY checkpoint_id DESC LIMIT 1"
            yield from self._checkpoints(f"checkpoints c WHERE {where}", thread_id)

    def head_keys(self, after: str | None, limit: int) -> list[HeadKey]:
        beyond = ">=" if after is None else ">"
        sql = f"""SELECT CAST(thread_id AS TEXT), latest, r, EXISTS (SELECT 1 FROM writes w
                WHERE (w.thread_id, checkpoint_ns, checkpoint_id) = (h.thread_id, '', latest))
            FROM ({_LATEST} WHERE checkpoint_ns = '' AND thread_id {beyond} ?
                GROUP BY thread_id ORDER BY thread_id LIMIT ?) h"""
        return self.all(sql, after or "", limit)

    def heads_at(self, keys: list[HeadKey]) -> Iterator[CheckpointRow]:
        rowids = json.dumps([key[2] for key in keys])
        return self._checkpoints(_LISTED, rowids)

    def subgraph_heads(self, head: CheckpointRow) -> Iterator[CheckpointRow]:
        latest = "WHERE thread_id = ? AND checkpoint_ns > '' GROUP BY checkpoint_ns"
        latest += " HAVING latest > ?"
        return self._checkpoints(f"({_LATEST} {latest}) {_BY_ROWID}", head.thread_id, head.id)

    def checkpoint(self, thread_id: str, ns: str | None, id: str) -> CheckpointRow | None:
        where = "checkpoints c WHERE thread_id = ? AND checkpoint_id = ?"
        if ns is None:
            return next(self._checkpoints(where, thread_id, id), None)
        return next(self._checkpoints(f"{where} AND checkpoint_ns = ?", thread_id, id, ns), None)

    def checkpoints(self, thread_id: str, subgraphs: bool, last: int) -> Iterator[CheckpointRow]:
        # Sorted on the index alone, so that no state passes through SQLite's sorter.
        only_root = "" if subgraphs else "AND checkpoint_ns = ''"
        where = f"thread_id = ? {only_root} ORDER BY checkpoint_id DESC LIMIT ?"
        found = self.all(f"SELECT rowid FROM checkpoints WHERE {where}", thread_id, last)
        rowids = json.dumps([rowid for (rowid,) in reversed(found)])
        return self._checkpoints(_LISTED, rowids, most=_SMALL_BYTES)

    def blobs(self, checkpoint: CheckpointRow) -> list[WriteRow]:
        return []

    def writes(self, checkpoint: CheckpointRow) -> list[WriteRow]:
        rows = self.db.execute(_WRITES.format(self._path), checkpoint[:3])
        return list(map(WriteRow._make, rows))

    def answered(self, node: str, limit: int) -> Iterator[CheckpointRow]:
        sql = f"""SELECT thread_id, checkpoint_ns, checkpoint_id FROM writes
            WHERE rowid > (SELECT max(rowid) FROM writes) - ? AND channel = ?
            AND ({self._path} NOT LIKE '~__pregel_pull%' OR {self._path} = ?)
            ORDER BY rowid DESC LIMIT ?"""
        found = self.all(sql, _RECENT_WRITES, RESUME, f"~{PULL}, {node}", limit)
        return filter(None, (self.checkpoint(*key) for key in dict.fromkeys(found)))

    def head_ids(self) -> dict[str, str]:
        return {r[1]: r[2] for r in self.all(f"{_LATEST} WHERE checkpoint_ns = '' GROUP BY 2")}

    def thread_ids(self) -> list[str]:
        return [row[0] for row in self.db.execute("SELECT DISTINCT thread_id FROM checkpoints")]

    def run_twice(self, steps: Iterable[tuple[str, str]]) -> set[tuple[str, str]]:
        sql = f"""SELECT thread_id, parent_checkpoint_id, json_extract(text, '$.source'),
                json_type(text, '$.{REJECTED}') IS NOT NULL, json_extract(text, '$.{ENTRY}')
            FROM (SELECT *, CAST(metadata AS TEXT) AS text FROM checkpoints)
            WHERE checkpoint_ns = '' AND json_valid(text) AND thread_id IN (
                SELECT thread_id FROM checkpoints
                WHERE thread_id IN (SELECT value FROM json_each(?)) AND checkpoint_ns = ''
                GROUP BY thread_id, parent_checkpoint_id HAVING count(*) > 1)
            ORDER BY checkpoint_id"""
        rows = self.all(sql, json.dumps(list({thread for thread, _ in steps})))
        return contested(map(Successor._make, rows))


def read(path: Path, work: Callable[[SqliteRows], T], patience: float = 10) -> T | None:
    """Run `work` on one view of the file, or return None if it has no tables yet.

    If the file is written meanwhile, `work` may be run again, so it must change nothing.

    No connection outlives the call. One that stayed open would keep the application from folding
    its write-ahead log into the file on exit, so that a copy of the file would lack the last runs.
    """
    if not os.path.isfile(path):  # noqa: PTH113  (Path raises if the folder may not be entered)
        raise Refused(_missing(path), "no_database")

    def with_rows(db: sqlite3.Connection) -> T | None:
        db.text_factory = lambda data: data.decode(errors="backslashreplace")
        tables = {row[0] for row in db.execute("SELECT name FROM sqlite_master WHERE type='table'")}
        if tables >= {"checkpoints", "writes"}:
            return work(SqliteRows(db))
        if tables - {"checkpoints"}:
            names = ", ".join(sorted(tables))
            raise Refused(f"{path} holds no LangGraph checkpoints, only {names}. {_POINT_AT}.")
        return None

    try:
        return read_only(path, with_rows, patience)
    except sqlite3.DatabaseError as error:
        raise Refused(explain(path, error)) from None


def fold_log(path: Path) -> None:
    """After our own runs: the last connection to close folds the log in, if it may write."""
    uri = f"{path.as_uri()}?mode=rw"
    with suppress(sqlite3.Error), closing(sqlite3.connect(uri, uri=True, timeout=0)) as db:
        db.execute("PRAGMA schema_version")


def _missing(path: Path) -> str:
    patterns = ("*.db", "*.sqlite", "*.sqlite3")
    nearby = sorted(file.name for pattern in patterns for file in path.parent.glob(pattern))
    hint = f" That folder has {', '.join(nearby[:5])}." if nearby else ""
    return f"There is no database file at {path}.{hint} {_POINT_AT}, or use --server."


def explain(path: Path, error: sqlite3.Error) -> str:
    if "not a database" in str(error):
        return f"{path} is not a SQLite database. Point --db at the checkpoint file."
    if "locked" in str(error):
        return f"{path} is locked by another process. Try again when it lets go."
    if "no such column" in str(error):
        return f"{path} has a checkpoints table, but not the one that LangGraph writes ({error})."
    return f"Cannot use {path}: {error}."
