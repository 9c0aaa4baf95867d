"""Checkpoint ids that sort correctly, however our clock differs from the application's.

An id begins with a time, and a thread goes on from its checkpoint with the greatest id. Ours must
sort after those that the application has written, and before those that it will write. So they
follow the thread's last id as closely as they can, and trail our clock by up to a day.
"""

import secrets
import threading
import time
from contextlib import suppress
from uuid import UUID

from hitl_tui.checkpoints.snapshot import ticks_of

TICKS_BEFORE_1970 = 0x01B21DD213814000  # A tick is 100 nanoseconds, counted from 1582.
# Bounded, because some applications prune old checkpoints by the time in their ids.
MOST_TICKS_BEHIND = 24 * 3600 * 10**7


class CheckpointIds:
    def __init__(self) -> None:
        self._last = 0
        self._lock = threading.Lock()

    def follow(self, checkpoint_id: str | None) -> None:
        """Makes every later id sort after this one."""
        with self._lock, suppress(ValueError):
            self._last = max(self._last, ticks_of(checkpoint_id or ""))

    def next(self) -> str:
        now = time.time_ns() // 100 + TICKS_BEFORE_1970
        with self._lock:
            ticks = self._last = max(self._last + 1, now - MOST_TICKS_BEHIND)
        # The layout of a version 6 UUID: time, version, more time, variant, random bits.
        high = ticks >> 12 << 16 | 0x6000 | ticks & 0xFFF
        return str(UUID(int=high << 64 | 1 << 63 | secrets.randbits(62)))
