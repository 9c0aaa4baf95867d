"""Reads a SQLite file that others may be writing, even where we may write nothing."""

import os
import sqlite3
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import TypeVar

from hitl_tui.file_watch import stamp
from hitl_tui.model import Refused

T = TypeVar("T")
_NO_LOCKS = "vfs=win32-none" if os.name == "nt" else "vfs=unix-none"


def read_only(path: Path, work: Callable[[sqlite3.Connection], T], patience: float) -> T:
    """Run `work` on one view of the file. If the file is written meanwhile, it may be run again."""

    def read(mode: str, first: str = "") -> T:
        with closing(sqlite3.connect(f"{path.as_uri()}?{mode}", uri=True, timeout=patience)) as db:
            db.execute(first)
            db.execute("BEGIN")
            return work(db)

    before = stamp(path)
    unlocked: tuple[str, ...] = ()
    if not any(before[1:]):
        # Nobody is writing. Even mode=ro would create side files, owned by the wrong user.
        unlocked = ("immutable=1",)
    elif before[1] and not (Path(f"{path}-shm").exists() or os.access(path.parent, os.W_OK)):
        # A write-ahead log was left without its index, and we cannot make that file. In
        # exclusive mode, SQLite builds the index in memory.
        unlocked = f"mode=ro&{_NO_LOCKS}", "PRAGMA locking_mode = EXCLUSIVE"
    if unlocked:
        try:
            result = read(*unlocked)
            if stamp(path) == before:
                return result
        except (sqlite3.DatabaseError, Refused):
            if stamp(path) == before:
                raise
    return read("mode=ro")
