"""Gives an edited value its types back.

The operator edits JSON, in which a Decimal or a date is a text, and a model is an object. Whatever
they left alone must reach the graph as the very object that it stored.
"""

import base64
import dataclasses
from collections import deque
from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import BaseModel, TypeAdapter

from hitl_tui.diff import changes
from hitl_tui.model import Refused
from hitl_tui.runner.child.values import as_plain
from hitl_tui.text import brief

JSON_TYPES = (str, int, float, bool, type(None), list, dict)
SEQUENCES = (list, tuple, set, frozenset, deque)


def with_types(edited: Any, stored: Any, path: str = "") -> Any:
    """`stored` with the operator's changes. A Decimal that was changed is a Decimal too."""
    shown = as_plain(stored)
    if not changes(shown, edited):
        return stored
    if isinstance(edited, dict) and (members := _members(stored)) is not None:
        # A key that is no text, such as 7, was shown as one.
        keys = dict(zip(shown, members, strict=True)) if isinstance(stored, Mapping) else {}
        merged = {}
        for name, item in edited.items():
            key = keys.get(name, name)
            is_new = key not in members
            merged[key] = item if is_new else with_types(item, members[key], f"{path}.{name}")
        return _rebuilt(stored, members, merged, path)
    if isinstance(edited, list) and type(stored) in SEQUENCES:
        return type(stored)(_items(edited, list(stored), path))
    if edited is None or type(stored) in JSON_TYPES:
        return edited
    return _converted(edited, type(stored), path)


def _members(value: Any) -> dict[Any, Any] | None:
    if isinstance(value, Mapping | BaseModel):
        return dict(value)
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return value._asdict() if hasattr(value, "_asdict") else None


def _rebuilt(stored: Any, members: dict[Any, Any], merged: dict[Any, Any], path: str) -> Any:
    if isinstance(stored, Mapping):
        return merged
    kind = type(stored).__name__
    for name in members.keys() - merged.keys():
        raise _misfit(f"{path}.{name}", f"it cannot be removed from a {kind}")
    # A model's computed fields are shown too, and follow from the others.
    for name in merged.keys() - members.keys() - as_plain(stored).keys():
        raise _misfit(f"{path}.{name}", f"a {kind} has no such field")
    changed = {name: merged[name] for name, item in members.items() if merged[name] is not item}
    if isinstance(stored, BaseModel):
        return stored.model_copy(update=changed)
    if hasattr(stored, "_replace"):
        return stored._replace(**changed)
    return dataclasses.replace(stored, **changed)


def _items(edited: list[Any], stored: list[Any], path: str) -> Iterator[Any]:
    """Items may have been added, removed or moved, so each is paired with the one most like it."""
    unused = dict(enumerate(map(as_plain, stored)))
    pairs: dict[int, int] = {}
    for index, item in enumerate(edited):
        same = next((n for n, shown in unused.items() if not changes(shown, item)), None)
        if same is not None:
            pairs[index] = same
            del unused[same]
    for index, item in enumerate(edited):
        if index not in pairs and unused:
            pairs[index] = min(unused, key=lambda n: len(changes(unused[n], item)))
            del unused[pairs[index]]
        yield with_types(item, stored[pairs[index]], f"{path}.{index}") if index in pairs else item


def _converted(edited: Any, kind: type, path: str) -> Any:
    try:
        if kind is bytes:
            return base64.b64decode(edited, validate=True)
        return TypeAdapter(kind).validate_python(edited)
    except Exception:  # the value does not fit, or pydantic does not know the type
        raise _misfit(path, f"{brief(edited, 60)} cannot be made a {kind.__name__}") from None


def _misfit(path: str, why: str) -> Refused:
    return Refused(f"The edit does not fit: {path.lstrip('.') or 'the value'}: {why}.")


def answer_with_types(answer: Any, payload: Any) -> Any:
    """An answer that repeats the payload's `args` or `value`, edited or not, with their types."""
    if isinstance(answer, list):
        return [answer_with_types(item, payload) for item in answer]
    if not isinstance(answer, dict):
        return answer
    result = {}
    for key, item in answer.items():
        # Agent Inbox wraps a call's arguments in one more `args`, beside the action's name.
        is_wrapper = isinstance(item, dict) and item.keys() == {"action", "args"}
        found = [*_named(key, payload)] if key in ("args", "value") and not is_wrapper else []
        if found:
            nearest = min(found, key=lambda stored: len(changes(as_plain(stored), item)))
            result[key] = with_types(item, nearest, key)
        else:
            result[key] = answer_with_types(item, payload)
    return result


def _named(key: str, value: Any) -> Iterator[Any]:
    """The outermost members of this name."""
    members = _members(value)
    if members and key in members:
        yield members[key]
    else:
        for item in members.values() if members else value if isinstance(value, list) else ():
            yield from _named(key, item)
