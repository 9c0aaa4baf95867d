"""What can be refused before a run. LangGraph stores a bad edit, and the thread is then stuck."""

import copy
import json
from typing import Any

from langgraph.channels import LastValue
from pydantic import BaseModel, TypeAdapter, ValidationError

from hitl_tui.model import Pause, Refused
from hitl_tui.runner.child.declared import as_declared
from hitl_tui.runner.child.describe import input_keys, node_at
from hitl_tui.runner.child.needs import can_relay_answer
from hitl_tui.runner.child.typed import with_types
from hitl_tui.sources.rows import NO_TASK
from hitl_tui.sources.snapshot import TRIGGERS


def _check_keys(given: dict[str, Any], known: list[str], what: str) -> None:
    for key in given.keys() - known:
        raise Refused(f"{what} has no field {json.dumps(key)}. It has {', '.join(known)}.")


def _first_problem(error: ValidationError, *start: str) -> str:
    first = error.errors()[0]
    return f"{'.'.join(map(str, (*start, *first['loc'])))}: {first['msg']}"


def check_input(graph: Any, value: Any) -> None:
    if value is None:
        raise Refused("The input cannot be null.")
    keys = input_keys(graph)
    if keys is None:
        return
    if not isinstance(value, dict):
        raise Refused(f"The input must be a JSON object. Its fields are {', '.join(keys)}.")
    _check_keys(value, keys, "The graph's input")
    schema = graph.builder.input_schema
    if isinstance(schema, type) and issubclass(schema, BaseModel):
        try:
            schema.model_validate(value)
        except ValidationError as error:
            raise Refused(f"The input does not fit: {_first_problem(error)}.") from None


def check_relay(graph: Any, pause: Pause) -> None:
    if not can_relay_answer(node_at(graph, pause.where)):
        raise Refused(
            f"This question comes from a graph that {pause.where} calls elsewhere, such as a"
            " RemoteGraph. An answer given here would not reach it, and the call would be made"
            " again. Answer it where that graph runs (see --server), or reject with --stop."
        )


def checked_update(graph: Any, saver: Any, config: Any, update: dict[str, Any]) -> dict[str, Any]:
    """The edit as it is to be written, after a trial of it."""
    _check_keys(
        update, [key for key in graph.channels if not key.startswith(TRIGGERS)], "The state"
    )
    for key, value in update.items():
        _check_type(key, graph.channels[key], value)
    load = saver.get_tuple
    stored = load(config).checkpoint["channel_values"]
    update = {
        key: _typed(key, value, graph.channels[key], stored.get(key))
        for key, value in update.items()
    }

    def with_edit(config: Any) -> Any:
        saved = load(config)
        edit = [(NO_TASK, key, copy.deepcopy(value)) for key, value in update.items()]
        return saved._replace(pending_writes=[*saved.pending_writes, *edit])

    saver.get_tuple = with_edit
    trial = copy.copy(graph)
    trial.checkpointer = saver
    try:
        state = trial.get_state(config)
        for node in (trial.nodes[name] for name in state.next):
            if node.mapper:
                node.mapper({k: v for k, v in state.values.items() if k in node.channels})
    except ValidationError as error:
        raise Refused(f"The edit does not fit: {_first_problem(error)}.") from None
    except Exception as error:
        raise Refused(f"The edit does not fit: {type(error).__name__}: {error}") from None
    return update


def _typed(key: str, value: Any, channel: Any, stored: Any) -> Any:
    if type(channel) is LastValue:
        return with_types(value, stored, key, channel.UpdateType)
    # What goes through a reducer is an addition to the field, and not an edited copy of it.
    try:
        return as_declared(value, channel.UpdateType, key)
    except Refused:  # a reducer may take other forms than its field has, and the trial will tell
        return value


def _check_type(key: str, channel: Any, value: Any) -> None:
    """Nothing enforces a TypedDict, and "10" in place of 10 would fail inside the next node."""
    if isinstance(channel, LastValue) and value is not None:
        try:
            adapter: TypeAdapter[Any] = TypeAdapter(channel.UpdateType)
        except Exception:  # a type that pydantic does not know
            return
        try:
            adapter.validate_json(json.dumps(value), strict=True)
        except ValidationError as error:
            raise Refused(f"The edit does not fit: {_first_problem(error, key)}.") from None
