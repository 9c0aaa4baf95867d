"""A rule that covers all of one request, for the operator to confirm or widen."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from hitl_tui.model import Pause, Refused, State
from hitl_tui.model.text import to_json

AMOUNT = re.compile(r"amount|total|price|cost|quantity", re.IGNORECASE)
RESERVED = ("in", "true", "false", "null")


def draft_when(pause: Pause, state: State | None = None) -> str:
    """Only an amount may differ, by being smaller. A pause with no question needs its `state`."""
    terms = [f"graph == {to_json(pause.graph)}", f"node == {to_json(pause.node)}"]
    terms.append(f"kind == {to_json(pause.kind)}")
    if pause.form.calls:
        terms += _call_terms(pause)
    elif pause.stored.interrupt_id:
        terms += _terms("value", pause.value)
    if pause.is_about_state:
        terms += _state_terms(pause, state)
    return "\n&& ".join(terms)


def _call_terms(pause: Pause) -> Iterator[str]:
    calls, value = pause.form.calls, pause.value
    # A rule is asked about each call in turn, and must match them all.
    each = [" && ".join([f"tool == {to_json(c.name)}", *_terms("args", c.args)]) for c in calls]
    yield each[0] if len(each) == 1 else "(" + "\n  || ".join(f"({c})" for c in each) + ")"
    described = [call for call in calls if call.description]
    for call in described:
        path = *call.place, "description"
        yield f"{_field('value', path)} == {to_json(_at(value, path))}"
    if described and (place := described[0].place):  # One more call could have another description.
        yield f"size({_field('value', place[:-1])}) == {len(calls)}"
    if isinstance(value, dict):
        yield from _field_terms("value", pause.form.other_fields(value))
        yield f"size(value) == {len(value)}"


def _state_terms(pause: Pause, state: State | None) -> Iterator[str]:
    if state is None or state.missing:
        raise Refused("No rule can cover this pause, because not all of its state can be read.")
    if any(task.key in state.inputs for task in pause.stored.tasks):
        why = "its node has an input of its own, as from a Send, and rules see only the state"
        raise Refused(f"No rule can cover this pause: {why}.")
    return _terms("state", state.values)


def _terms(name: str, value: Any) -> Iterator[str]:
    if isinstance(value, dict) and value:
        yield from _field_terms(name, value)
        yield f"size({name}) == {len(value)}"  # A request with one more field must not match.
    else:
        yield f"{name} == {to_json(value)}"


def _field_terms(name: str, fields: dict[str, Any]) -> Iterator[str]:
    for key, item in fields.items():
        field = _field(name, [key])
        if AMOUNT.search(key) and type(item) in (int, float) and item >= 0:
            yield f"{field} >= 0 && {field} <= {item}"
        else:
            yield from _terms(field, item)


def _field(name: str, path: Sequence[str | int]) -> str:
    for step in path:
        is_word = isinstance(step, str) and re.fullmatch(r"[a-z_]\w+", step, re.ASCII)
        name += f".{step}" if is_word and step not in RESERVED else f"[{to_json(step)}]"
    return name


def _at(value: Any, path: Sequence[str | int]) -> Any:
    for step in path:
        value = value[step]
    return value
