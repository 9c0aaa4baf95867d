"""Stored values as plain data. No module that a row names is ever imported."""

import base64
import json
import math
from datetime import timedelta
from pathlib import PurePosixPath
from typing import Any, NamedTuple
from uuid import UUID

import ormsgpack

from hitl_tui.model.redact import MASK

MAX_BYTES = 256 * 1024 * 1024
MAX_DEPTH = 200
DAMAGE = ValueError, TypeError, LookupError, AttributeError, RecursionError  # From bad data.
PLAIN_TYPES = ("msgpack", "json", "jsonb", "null", "bytes", "bytearray")

# LangGraph's msgpack extension codes. Those below ARRAY hold (module, name, content, ...).
ARRAY, DELTA_SNAPSHOT, TRANSCRIPT = 6, 7, 8


# A stored object, such as a Decimal, is read as plain data that keeps its type's name for display.
class Record(dict[str, Any]):
    type_name: str


class Items(list[Any]):
    type_name: str


class Word(str):
    type_name: str


class Unreadable(Exception):
    """Its text follows a subject, as in "The checkpoint" and "is corrupt"."""


class Locked(Unreadable):
    pass


class Packed(NamedTuple):
    """An object that has not been unpacked yet. Finding pauses skips most of them."""

    code: int
    data: bytes


def unpack(type_: str | None, data: bytes | str | None) -> Any:
    """The outer layer of a stored value; `plain` finishes the parts that are wanted."""
    if type_ == "null":
        return None
    if data is None:
        raise Unreadable(f"is empty, or larger than the limit of {MAX_BYTES >> 20} MB")
    if type_ not in PLAIN_TYPES:
        raise Locked(f"is locked: it is stored as {type_}, which only its graph's serializer reads")
    try:
        if type_ in ("json", "jsonb"):
            return json.loads(data, object_hook=_revive if type_ == "json" else None)
        return _unpack(data) if type_ == "msgpack" else data
    except DAMAGE as error:
        raise _unreadable(error) from None


def _unpack(data: Any) -> Any:
    return ormsgpack.unpackb(data, ext_hook=Packed, option=ormsgpack.OPT_NON_STR_KEYS)


def _unreadable(error: Exception) -> Unreadable:
    if isinstance(error, RecursionError) or "Recursion limit" in str(error):
        return Unreadable(f"is nested deeper than the limit of {MAX_DEPTH} levels")
    return Unreadable(f"is corrupt ({error})")


def plain(value: Any) -> Any:
    """The value with every object inside it turned into JSON data."""
    try:
        return _plain(value, MAX_DEPTH)
    except (*DAMAGE, OverflowError, RuntimeError) as error:
        raise _unreadable(error) from None


_DONE = frozenset((str, int, bool, type(None), Word))


def _plain(value: Any, room: int) -> Any:
    kind = type(value)
    if kind in _DONE:
        return value
    if not room:
        raise RecursionError
    room -= 1
    if kind is dict or kind is Record:
        result: Any = {}
        for key, item in value.items():
            if type(key) is not str:
                key = _key(key, room, value, result)
            result[key] = item if type(item) in _DONE else _plain(item, room)
    elif kind is Packed:
        return _object(value, room)
    elif isinstance(value, list | tuple):
        result = [item if type(item) in _DONE else _plain(item, room) for item in value]
    elif kind is float:
        return value if math.isfinite(value) else _typed("float", str(value))
    elif isinstance(value, bytes):
        return _typed("bytes, base64", base64.b64encode(value).decode())
    else:
        return _typed(kind.__name__, str(value))
    return _typed(value.type_name, result) if kind is Record or kind is Items else result


def _key(key: Any, room: int, *others: dict[Any, Any]) -> str:
    key = _plain(key, room)
    text = str(key) if isinstance(key, str) else json.dumps(key)
    while any(text in other for other in others):  # The key 1 must not hide the key "1".
        text += "'"
    return text


def _object(packed: Packed, room: int) -> Any:
    content = _unpack(packed.data)
    if packed.code == DELTA_SNAPSHOT:
        return _plain(content, room)
    if packed.code == ARRAY:
        fields = {"dtype": content[0], "shape": content[1], "data": content[3]}
        return _typed("ndarray", _plain(fields, room))
    if not 0 <= packed.code < ARRAY:
        return _typed(f"extension {packed.code}", _plain(content, room))
    module, name, content = str(content[0]), str(content[1]), _plain(content[2], room)
    match module.partition(".")[0], name:
        case "builtins", "set" | "frozenset":
            # A set's order differs between processes, and must not count as a change.
            content = sorted(content, key=json.dumps)
        case "uuid", "UUID":
            content = str(UUID(content))
        case "datetime", "date":
            content = "{:04}-{:02}-{:02}".format(*content)
        case "datetime", "timedelta":
            content = str(timedelta(*content))
        case "pathlib", _:
            content = str(PurePosixPath(*content))
        case "pydantic", "SecretStr" | "SecretBytes" | "Secret":
            content = MASK
    return _typed(name, content)


def _typed(name: str, value: Any) -> Any:
    typed: Record | Items | Word
    if isinstance(value, dict):
        typed = Record(value)
    elif isinstance(value, list):
        typed = Items(value)
    elif isinstance(value, str):
        typed = Word(value)
    else:
        return value
    typed.type_name = name
    return typed


_ENVELOPE = {"lc", "type", "id", "method", "args", "kwargs"}


def _revive(value: dict[str, Any]) -> Any:
    """JSON rows wrap each object in an `lc` envelope."""
    if "lc" not in value or not value.keys() <= _ENVELOPE:
        return value
    if value.get("type") == "undefined":
        return None
    if value.get("type") != "constructor" or not isinstance(value.get("id"), list):
        return value
    args = value.get("args") or []
    content = value.get("kwargs") or (args[0] if len(args) == 1 else args)
    return _typed(str(value["id"][-1]), content)
