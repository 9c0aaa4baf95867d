"""Gives an edited value its types back.

The operator edits JSON, in which a Decimal or a date is a text, and a model is an object. Whatever
they left alone must reach the graph as the very object that it stored.
"""

import dataclasses
import json
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from langgraph.channels import LastValue
from pydantic import BaseModel

from hitl_tui.model import Refused
from hitl_tui.model.diff import changes
from hitl_tui.runners.python.declared import as_declared, fits_other, key_type, member_type, misfit
from hitl_tui.runners.python.values import JSON_TYPES, SEQUENCES, as_plain

Members = dict[Any, Any]


def with_types(edited: Any, stored: Any, path: str = "", declared: Any = Any) -> Any:
    """`stored` with the operator's changes. A Decimal that was changed is a Decimal too.

    Where nothing is stored to go by, a value takes the type that is `declared` for its place.
    """
    if not changes(as_plain(stored), edited):
        return stored
    if fits_other(edited, type(stored), declared):
        return as_declared(edited, declared, path)
    if isinstance(edited, dict) and (members := _members(stored)) is not None:
        owner = declared if isinstance(stored, Mapping) else type(stored)
        return _rebuilt(stored, members, _merged(edited, stored, members, path, owner), path)
    if isinstance(edited, list) and type(stored) in SEQUENCES:
        return type(stored)(_items(edited, list(stored), path, declared))
    if stored is None:
        return as_declared(edited, declared, path)
    if edited is None or type(stored) in JSON_TYPES:
        return edited
    value = as_declared(edited, type(stored), path)
    if not (isinstance(stored, datetime) and stored.tzinfo):
        return value
    if value.tzinfo is None:
        raise misfit(path, "this time needs its offset, such as +01:00")
    # The text of a time has only its offset, and not the name of its zone.
    return value.astimezone(stored.tzinfo) if isinstance(stored.tzinfo, ZoneInfo) else value


def _members(value: Any) -> Members | None:
    if isinstance(value, Mapping | BaseModel):
        return dict(value)
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return value._asdict() if hasattr(value, "_asdict") else None


def _merged(edited: Members, stored: Any, members: Members, path: str, owner: Any) -> Members:
    # A key that is no text, such as 7, was shown as one.
    is_mapping = isinstance(stored, Mapping)
    keys = dict(zip(as_plain(stored) if is_mapping else members, members, strict=True))
    removed = [members[key] for name, key in keys.items() if name not in edited]
    merged = {}
    for name, item in edited.items():
        place, declared = f"{path}.{name}", member_type(owner, name)
        if name in keys:
            merged[keys[name]] = with_types(item, members[keys[name]], place, declared)
        else:  # The entry is new, or its key was renamed.
            same = [each for each in removed if not changes(as_plain(each), item)]
            key = as_declared(name, key_type(owner), place)
            merged[key] = _modelled_on(same or removed, item, place, declared)
    return merged


def _rebuilt(stored: Any, members: Members, merged: Members, path: str) -> Any:
    if isinstance(stored, Mapping):
        return merged
    kind = type(stored).__name__
    for name in members.keys() - merged.keys():
        raise misfit(f"{path}.{name}", f"it cannot be removed from a {kind}")
    # A model's computed fields are shown too, and follow from the others.
    for name in merged.keys() - members.keys() - as_plain(stored).keys():
        raise misfit(f"{path}.{name}", f"a {kind} has no such field")
    changed = {name: merged[name] for name, item in members.items() if merged[name] is not item}
    if isinstance(stored, BaseModel):
        return stored.model_copy(update=changed)
    if hasattr(stored, "_replace"):
        return stored._replace(**changed)
    return dataclasses.replace(stored, **changed)


def _items(edited: list[Any], stored: list[Any], path: str, declared: Any) -> Iterator[Any]:
    """Items may have been added, removed or moved, so position alone does not pair them."""
    kept = _unchanged(edited, stored, path)
    unused = sorted({*range(len(stored))} - {*kept.values()})
    is_in_place = len(edited) == len(stored) and all(new == old for new, old in kept.items())
    has_new_items = len(edited) - len(kept) > len(unused)
    models = stored if has_new_items else [stored[n] for n in unused]
    for index, item in enumerate(edited):
        place, item_type = f"{path}.{index}", member_type(declared, index)
        if index in kept:
            yield stored[kept[index]]
        elif is_in_place:
            yield with_types(item, stored[index], place, item_type)
        else:
            yield _modelled_on(models, item, place, item_type)


def _unchanged(edited: list[Any], stored: list[Any], path: str) -> dict[int, int]:
    """From the place of each unchanged item in `edited`, to its place in `stored`."""
    new = [json.dumps(item, sort_keys=True) for item in edited]
    old = [json.dumps(item, sort_keys=True) for item in as_plain(stored)]
    # After a removal, an equal item in the same place may well be the next one.
    pairs = enumerate(zip(new, old, strict=False)) if len(new) >= len(old) else ()
    kept = {index: index for index, (one, other) in pairs if one == other}
    places: defaultdict[str, deque[int]] = defaultdict(deque)
    for index, text in enumerate(old):
        if index not in kept:
            places[text].append(index)
    for index, text in enumerate(new):
        if index not in kept and places[text]:
            _require_one_type([stored[n] for n in places[text]], f"{path}.{index}")
            kept[index] = places[text].popleft()
    return kept


def _modelled_on(models: list[Any], item: Any, path: str, declared: Any) -> Any:
    """A value that has no certain original takes its types from the model that is most like it."""
    fitting: dict[type, Any] = {}
    for model in sorted(models, key=lambda model: len(changes(as_plain(model), item))):
        if type(model) not in fitting and model is not None and _look_alike(as_plain(model), item):
            with suppress(Refused):
                fitting[type(model)] = with_types(item, model, path, declared)
    _require_one_type([*fitting.values()], path)
    if fitting:
        return next(iter(fitting.values()))
    kinds = {type(model) for model in models} - {*JSON_TYPES}
    is_uniform = len(kinds) == 1 and all(type(model) in kinds for model in models)
    return as_declared(item, kinds.pop() if is_uniform and declared is Any else declared, path)


def _look_alike(shown: Any, item: Any) -> bool:
    if isinstance(shown, dict) and isinstance(item, dict):
        return not item.keys().isdisjoint(shown)
    return isinstance(shown, type(item))


def _require_one_type(values: list[Any], path: str) -> None:
    if len(names := sorted({type(value).__name__ for value in values})) > 1:
        how = "Change values in their places, without adding, removing or moving items"
        raise misfit(path, f"it could be a {' or a '.join(names)}, which look alike here. {how}")


def typed_for_channel(key: str, value: Any, channel: Any, stored: Any) -> Any:
    if type(channel) is LastValue:
        return with_types(value, stored, key, channel.UpdateType)
    # What goes through a reducer is an addition to the field. Only an entry that takes the place
    # of a stored one, by its key or its id, is an edited copy.
    if isinstance(value, dict) and isinstance(stored, Mapping):
        same_keys = {name: item for name, item in stored.items() if str(name) in value}
        return with_types(value, same_keys, key, channel.UpdateType)
    if isinstance(value, list) and isinstance(stored, list):
        by_id = {_id_of(item): item for item in stored if _id_of(item)}
        item_type = member_type(channel.UpdateType, 0)
        return [_added(key, item, by_id.get(_id_of(item)), item_type) for item in value]
    return _added(key, value, None, channel.UpdateType)


def _id_of(item: Any) -> str | None:
    found = item.get("id") if isinstance(item, dict) else getattr(item, "id", None)
    return None if found is None else str(found)


def _added(key: str, value: Any, original: Any, declared: Any) -> Any:
    """A reducer may take other forms than its field has, so only the trial can refuse a value."""
    for model in (original, None):
        with suppress(Refused):
            return with_types(value, model, key, declared)
    return value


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
