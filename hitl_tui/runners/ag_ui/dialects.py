"""The three ways in which an AG-UI run says that it has paused, and how each is resumed."""

import json
import uuid
from typing import Any, Literal, TypedDict

from ag_ui.core import ResumeEntry, RunAgentInput, RunFinishedInterruptOutcome

from hitl_tui.conventions.ag_ui_call import TYPE

Dialect = Literal["1.0", "1.0 over LangGraph", "legacy", "DataRobot"]


class Question(TypedDict):
    id: str
    dialect: Dialect
    value: Any
    schema: Any
    expires_at: str | None


def _question(
    id: Any, dialect: Dialect, value: Any, schema: Any = None, expires_at: str | None = None
) -> Question:
    return {
        "id": str(id or ""),
        "dialect": dialect,
        "value": value,
        "schema": schema,
        "expires_at": expires_at,
    }


def questions_of(
    finished: dict[str, Any], customs: list[dict[str, Any]], calls: dict[str, dict[str, str]]
) -> list[Question]:
    """From a RUN_FINISHED event, the run's `on_interrupt` events and its tool calls."""
    raw = [event.get("rawEvent") or {} for event in customs]
    outcome = finished.get("outcome") or {}
    if isinstance(outcome, dict) and outcome.get("type") == "interrupt":
        schemas = {each.get("id"): each.get("response_schema") for each in raw}
        found = []
        for each in RunFinishedInterruptOutcome.model_validate(outcome).interrupts:
            graph, call = (
                (each.metadata or {}).get("langgraph") or {},
                calls.get(each.tool_call_id or ""),
            )
            value: Any = {
                "message": each.message,
                "reason": each.reason,
                "expires_at": each.expires_at,
            }
            value = {key: item for key, item in value.items() if item}
            if call:
                value |= {"type": TYPE, "name": call["name"], "args": _parsed(call["args"])}
            dialect: Dialect = "1.0 over LangGraph" if "raw" in graph else "1.0"
            schema = each.response_schema or schemas.get(each.id)
            found.append(
                _question(each.id, dialect, graph.get("raw", value), schema, each.expires_at)
            )
        return found
    if customs:
        return [
            _question(
                each.get("id"),
                "legacy",
                each.get("value", _parsed(event.get("value"))),
                each.get("response_schema"),
            )
            for event, each in zip(customs, raw, strict=True)
        ]
    result = finished.get("result")
    graph = result.get("langgraph") or {} if isinstance(result, dict) else {}
    asked = graph.get("interrupts") or () if graph.get("interrupted") else ()
    return [_question(each.get("id"), "DataRobot", each.get("value")) for each in asked]


def _parsed(text: Any) -> Any:
    try:
        return json.loads(text)
    except (TypeError, ValueError):
        return text


def request(
    thread_id: str, state: dict[str, Any], messages: list[Any], **more: Any
) -> dict[str, Any]:
    fields = {
        "state": state,
        "messages": messages,
        "tools": [],
        "context": [],
        "forwarded_props": {},
    }
    given = RunAgentInput(thread_id=thread_id, run_id=str(uuid.uuid4()), **fields | more)
    # Without the unset fields, but with the nulls inside the user's values.
    return given.model_dump(mode="json", by_alias=True, exclude_unset=True)


def user_message(given: Any) -> dict[str, Any]:
    message = {"content": given} if isinstance(given, str) else given
    return {"id": str(uuid.uuid4()), "role": "user", **message}


def resuming(
    questions: list[Question], answers: dict[str, Any], by_message: bool
) -> dict[str, Any]:
    """The fields of the request that carry the answers. Each is tied to its id where possible."""
    dialect = questions[0]["dialect"]
    by_id = {question["id"]: answers[question["id"]] for question in questions}
    has_ids = all(len(id) == 32 for id in by_id)
    value = by_id if has_ids else by_id[questions[0]["id"]]
    if dialect == "DataRobot":
        if by_message:
            return {"messages": [user_message(json.dumps(by_id[questions[0]["id"]]))]}
        return {
            "state": {"langgraph_resume": value},
            "forwarded_props": {"langgraph_resume": value},
        }
    # ag-ui-langgraph fails on several entries, and takes null or {} for no answer at all.
    needs_map = len(by_id) > 1 or next(iter(by_id.values())) in (None, {})
    # It has the state already, and would echo ours even if it had lost the thread.
    fields: dict[str, Any] = {} if dialect == "1.0" else {"state": {}}
    if dialect == "legacy" or (dialect == "1.0 over LangGraph" and needs_map):
        command = {"resume": value if has_ids else json.dumps(value)}
        return fields | {"forwarded_props": {"command": command}}
    entries = [
        ResumeEntry(interrupt_id=id, status="resolved", payload=v) for id, v in by_id.items()
    ]
    return fields | {"resume": entries}
