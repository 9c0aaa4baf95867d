"""A sign of life that ends with the last process that holds it, however that process ends.

It is a read lock on an empty SQLite file: several processes can share it, it works on every
system, and across containers, where process ids mean nothing.
"""

import os
import sqlite3
import struct
import sys
from contextlib import closing
from pathlib import Path


def _connect(path: Path, timeout: float) -> sqlite3.Connection:
    uri = f"{path.as_uri()}?mode=rw"
    return sqlite3.connect(uri, uri=True, timeout=timeout, check_same_thread=False)


class Lease:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._db = _connect(path, timeout=10)
        self._db.execute("BEGIN")
        self._db.execute("SELECT * FROM sqlite_master").fetchall()

    def end(self) -> None:
        self._db.close()


def is_held(path: Path) -> bool:
    if sys.platform != "win32" and not os.access(path, os.W_OK):
        return _is_locked(path)
    try:
        with closing(_connect(path, timeout=0)) as db:
            db.execute("PRAGMA journal_mode = OFF")
            db.execute("BEGIN EXCLUSIVE")
    except sqlite3.OperationalError:
        return path.exists()
    return False


def _is_locked(path: Path) -> bool:
    """Whoever may not write a file cannot try for its write lock, and asks the system instead."""
    import fcntl

    layout, type_at = ("hhqqi", 0) if sys.platform == "linux" else ("qqihh", 3)  # struct flock
    whole_file = [fcntl.F_WRLCK if field == type_at else 0 for field in range(5)]
    try:
        with path.open("rb") as file:
            found = fcntl.fcntl(file, fcntl.F_GETLK, struct.pack(f"{layout}0q", *whole_file))
    except OSError:
        return path.exists()
    return bool(struct.unpack_from(layout, found)[type_at] != fcntl.F_UNLCK)
