"""The differences between two plain values."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

ABSENT: Any = type("Absent", (), {})()
WHOLE = "*"


class Change(NamedTuple):
    path: tuple[str, ...]
    old: Any
    new: Any

    @property
    def field(self) -> str:
        return ".".join(self.path) or WHOLE


def changes(old: Any, new: Any, ignore: Sequence[str] = ()) -> list[Change]:
    """`ignore` holds dotted fields, in which `*` stands for any one key or index."""
    return [c for c in _walk(old, new, ()) if not any(_covers(field, c) for field in ignore)]


def _covers(field: str, change: Change) -> bool:
    parts, path = field.split("."), change.field.split(".")
    pairs = zip(parts, path, strict=False)
    return len(parts) <= len(path) and all(part in (WHOLE, step) for part, step in pairs)


def _walk(old: Any, new: Any, path: tuple[str, ...]) -> Iterator[Change]:
    if old == new and repr(old) == repr(new):  # To `==` alone, true is the same as 1.
        return
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            yield from _walk(old.get(key, ABSENT), new.get(key, ABSENT), (*path, key))
    elif isinstance(old, list) and isinstance(new, list):
        for i in range(max(len(old), len(new))):
            before = old[i] if i < len(old) else ABSENT
            yield from _walk(before, new[i] if i < len(new) else ABSENT, (*path, str(i)))
    elif old != new or isinstance(old, bool) != isinstance(new, bool):
        yield Change(path, old, new)
