"""Which heads are known to have finished, so that the next look for pauses need not decode them.

It holds only hashes of (row, thread, checkpoint id). A checkpoint never changes under its id, so
nothing that happens to the database can make an entry wrong: it can only fail to match.
"""

import os
from array import array
from contextlib import suppress

from platformdirs import user_cache_path
from xxhash import xxh3_64_intdigest

from hitl_tui.checkpoints.rows import HeadKey

RULE = 1  # Raise this if `waiting.py` is changed to find pauses in threads that had none.
WORTH_KEEPING = 1000  # Fewer threads than this are quick to decode anyway.


def _hash(value: object) -> int:
    return xxh3_64_intdigest(ascii(value).encode())


class Finished:
    def __init__(self, database: str) -> None:
        name = f"{_hash(database):016x}"
        self._path = user_cache_path("hitl-tui") / f"finished-{RULE}-{name}"
        self._before: set[int] = set()
        self._now: set[int] = set()
        with suppress(OSError, ValueError):
            self._before = set(array("Q", self._path.read_bytes()))

    def has(self, key: HeadKey) -> bool:
        digest = _hash(key)
        if digest in self._before:
            self._now.add(digest)
        return digest in self._before

    def add(self, keys: list[HeadKey]) -> None:
        self._now.update(map(_hash, keys))

    def save(self) -> None:
        """Call this after a whole scan, since it forgets the heads that the scan did not meet."""
        if len(self._now) >= WORTH_KEEPING and self._now != self._before:
            temporary = self._path.with_suffix(f".{os.getpid()}")
            with suppress(OSError):  # The cache is only for speed, so a failure does no harm.
                temporary.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                temporary.write_bytes(array("Q", self._now).tobytes())
                temporary.replace(self._path)
