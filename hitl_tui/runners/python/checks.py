"""What can be refused before a run. LangGraph stores a bad edit, and the thread is then stuck."""

import copy
import json
from typing import Any

from langgraph.channels import LastValue
from pydantic import BaseModel, TypeAdapter, ValidationError

from hitl_tui.checkpoints.names import NO_TASK, START, TRIGGERS
from hitl_tui.model import Refused, StoredPause
from hitl_tui.runners.protocol import Job
from hitl_tui.runners.python.declared import BY_NAME
from hitl_tui.runners.python.describe import input_keys, node_at
from hitl_tui.runners.python.needs import can_relay_answer
from hitl_tui.runners.python.typed import typed_for_channel


def _check_keys(given: dict[str, Any], known: list[str], what: str) -> None:
    for key in given.keys() - known:
        raise Refused(f"{what} has no field {json.dumps(key)}. It has {', '.join(known)}.")


def _fields_of(graph: Any) -> list[str]:
    return [key for key in graph.channels if not key.startswith(TRIGGERS)]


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


def check_relay(graph: Any, pause: StoredPause) -> None:
    if not can_relay_answer(node_at(graph, pause.where)):
        raise Refused(
            f"This question comes from a graph that {pause.where} calls elsewhere, such as a"
            " RemoteGraph. An answer given here would not reach it, and the call would be made"
            " again. Answer it where that graph runs (see --server).",
            "cannot_resume",
        )


def replaced_fields(graph: Any, job: Job) -> set[str]:
    """The fields whose earlier edits, which are stored with the checkpoint, must not apply."""
    if job.action.kind == "fork" and job.action.checkpoint_id != job.head:
        # A past step is shown as it was before it was edited.
        return set(_fields_of(graph))
    return {key for key in job.action.update or () if type(graph.channels.get(key)) is LastValue}


def checked_update(graph: Any, saver: Any, config: Any, job: Job) -> dict[str, Any]:
    """The edit as it is to be written, after a trial of it."""
    update, replaced = job.action.update or {}, replaced_fields(graph, job)
    _check_keys(update, _fields_of(graph), "The state")
    for key, value in update.items():
        _check_type(key, graph.channels[key], value)
    load = saver.get_tuple
    saved = load(config)
    stored = dict(saved.checkpoint["channel_values"])
    if isinstance(stored.get(START), dict) and (lost := stored[START].keys() & update.keys()):
        why = f"The run's input comes after this step, and would undo the edit of {min(lost)}."
        raise Refused(f"{why} Edit the next step.")
    if config["configurable"]["checkpoint_id"] == job.head:
        earlier = (write[1:] for write in saved.pending_writes if write[0] == NO_TASK)
        stored |= {key: value for key, value in earlier if key in replaced}
    channels = graph.channels
    update = {k: typed_for_channel(k, v, channels[k], stored.get(k)) for k, v in update.items()}

    def with_edit(config: Any) -> Any:
        saved = load(config)
        edit = [(NO_TASK, key, copy.deepcopy(value)) for key, value in update.items()]
        kept = [w for w in saved.pending_writes if not (w[0] == NO_TASK and w[1] in replaced)]
        return saved._replace(pending_writes=[*kept, *edit])

    saver.get_tuple = with_edit
    trial = copy.copy(graph)
    trial.checkpointer = saver
    try:
        saver.serde.dumps_typed(update)
        state = trial.get_state(config)
        for node in (trial.nodes[name] for name in state.next):
            if node.mapper:
                node.mapper({k: v for k, v in state.values.items() if k in node.channels})
    except ValidationError as error:
        raise Refused(f"The edit does not fit: {_first_problem(error)}.") from None
    except Exception as error:
        raise Refused(f"The edit does not fit: {type(error).__name__}: {error}") from None
    return update


def _check_type(key: str, channel: Any, value: Any) -> None:
    """Nothing enforces a TypedDict, and "10" in place of 10 would fail inside the next node."""
    if isinstance(channel, LastValue) and value is not None:
        try:
            adapter: TypeAdapter[Any] = TypeAdapter(channel.UpdateType)
        except Exception:  # Pydantic does not know this type.
            return
        try:
            adapter.validate_json(json.dumps(value), strict=True, **BY_NAME)
        except ValidationError as error:
            raise Refused(f"The edit does not fit: {_first_problem(error, key)}.") from None
