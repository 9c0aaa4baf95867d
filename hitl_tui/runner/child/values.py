"""Live objects as the plain data that the desk would read from their rows."""

from typing import Any

import ormsgpack
from langgraph.checkpoint.serde.jsonplus import _msgpack_default, _option

from hitl_tui.sources.decode import plain, unpack


def _default(value: Any) -> Any:
    try:
        return _msgpack_default(value)
    except TypeError:  # only a pickling or custom serializer stores this
        return repr(value)


def pack(value: Any) -> bytes:
    return ormsgpack.packb(value, default=_default, option=_option)


def as_plain(value: Any) -> Any:
    return plain(unpack("msgpack", pack(value)))
