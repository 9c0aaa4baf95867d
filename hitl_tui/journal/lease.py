"""A sign of life that ends with the last process that holds it, however that process ends.

It is a read lock on an empty SQLite file: several processes can share it, it works on every
system, and across containers, where process ids mean nothing.
"""

import sqlite3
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
    try:
        with closing(_connect(path, timeout=0)) as db:
            db.execute("PRAGMA journal_mode = OFF")
            db.execute("BEGIN EXCLUSIVE")
    except sqlite3.OperationalError:
        return path.exists()
    return False
