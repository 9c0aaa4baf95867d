"""Whether a file has been touched, told without opening it."""

import os
import time
from pathlib import Path

Stamp = tuple[tuple[int, int, int] | None, ...]
# A commit shows only after its file was touched, so looks go on for a while, then slow down.
BUSY_SECONDS, IDLE_SECONDS = 1.0, 2.0


def stamp(path: Path) -> Stamp:
    """Changes whenever the database is written, replaced or removed."""
    return file_stamp(str(path)), file_stamp(f"{path}-wal"), file_stamp(f"{path}-journal")


def file_stamp(name: str) -> tuple[int, int, int] | None:
    try:
        stat = os.stat(name)  # noqa: PTH116  (Path doubles the cost of an idle inbox)
    except OSError:
        return None
    return stat.st_ino, stat.st_size, stat.st_mtime_ns


class Touches:
    def __init__(self, path: Path) -> None:
        self._path = path
        self.stamp: Stamp = (None,)
        self._touched_at = self._looked_at = 0.0

    @property
    def is_busy(self) -> bool:
        return time.monotonic() - self._touched_at < BUSY_SECONDS

    def is_worth_a_look(self) -> bool:
        now, before, self.stamp = time.monotonic(), self.stamp, stamp(self._path)
        if self.stamp != before:
            self._touched_at = now
        if self.is_busy or now - self._looked_at > IDLE_SECONDS:
            self._looked_at = now
        return self._looked_at == now
