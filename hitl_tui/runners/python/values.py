"""Live objects as the plain data that the desk would read from their rows."""

import re
from collections import deque
from types import NoneType
from typing import Any

import ormsgpack
from langgraph.checkpoint.serde.jsonplus import EXT_CONSTRUCTOR_KW_ARGS

from hitl_tui.checkpoints.decode import plain, unpack
from hitl_tui.runners.python import private

MOST_MEMBERS = 10_000
JSON_TYPES = (str, int, float, bool, NoneType, list, dict)
SEQUENCES = (list, tuple, set, frozenset, deque)


def pack(value: Any) -> bytes:
    return ormsgpack.packb(value, default=_default, option=private.MSGPACK_OPTIONS)


_encode = private.encoder_with(pack)


def _default(value: Any) -> Any:
    try:
        return _encode(value)
    except TypeError:  # Only a pickling or custom serializer could store this.
        kind: Any = type(value)
    if kind.__repr__ is object.__repr__ and _is_shallow(members := getattr(value, "__dict__", {})):
        content = pack((kind.__module__, kind.__name__, members))
        return ormsgpack.Ext(EXT_CONSTRUCTOR_KW_ARGS, content)
    # An address differs each time that the object is loaded, and would count as a change.
    return re.sub(r" at 0x[0-9a-f]+", "", repr(value))


def _is_shallow(members: dict[str, Any]) -> bool:
    """Whether the members end somewhere, as those of an object that refers to itself do not."""
    queue: list[Any] = [members]
    for item in queue:
        if len(queue) > MOST_MEMBERS:
            return False
        inner = getattr(item, "__dict__", item)
        if isinstance(inner, dict | list | tuple | set):
            queue += inner.values() if isinstance(inner, dict) else inner
    return True


def as_plain(value: Any) -> Any:
    return plain(unpack("msgpack", pack(value)))
