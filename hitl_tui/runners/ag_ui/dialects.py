"""The three ways in which an AG-UI run says that it has paused, and how each is resumed."""

import json
import uuid
from typing import Any, Literal, TypedDict

from ag_ui.core import ResumeEntry, RunAgentInput, RunFinishedInterruptOutcome

from hitl_tui.conventions.ag_ui_call import TYPE

Json = dict[str, Any]
Dialect = Literal["1.0", "1.0 over LangGraph", "legacy", "DataRobot"]


class Question(TypedDict):
    id: str
    dialect: Dialect
    value: Any
    schema: Any
    expires_at: str | None


def _question(id: Any, dialect: Dialect, value: Any, schema: Any, ends: Any = None) -> Question:
    return Question(id=str(id or ""), dialect=dialect, value=value, schema=schema, expires_at=ends)


def questions_of(finished: Json, customs: list[Json], calls: dict[str, Json]) -> list[Question]:
    """From a RUN_FINISHED event, the run's `on_interrupt` events and its tool calls."""
    raw = [event.get("rawEvent") or {} for event in customs]
    outcome = finished.get("outcome") or {}
    if isinstance(outcome, dict) and outcome.get("type") == "interrupt":
        schemas = {each.get("id"): each.get("response_schema") for each in raw}
        found = []
        for each in RunFinishedInterruptOutcome.model_validate(outcome).interrupts:
            graph = (each.metadata or {}).get("langgraph") or {}
            call = calls.get(each.tool_call_id or "")
            value: Any = {key: getattr(each, key) for key in ("message", "reason", "expires_at")}
            value = {key: item for key, item in value.items() if item}
            if call:
                value |= {"type": TYPE, "name": call["name"], "args": _parsed(call["args"])}
            dialect: Dialect = "1.0 over LangGraph" if "raw" in graph else "1.0"
            schema = each.response_schema or schemas.get(each.id)
            value = graph.get("raw", value)
            found.append(_question(each.id, dialect, value, schema, each.expires_at))
        return found
    if customs:
        asked = ({"value": _parsed(e.get("value"))} | r for e, r in zip(customs, raw, strict=True))
        return [
            _question(q.get("id"), "legacy", q["value"], q.get("response_schema")) for q in asked
        ]
    result = finished.get("result")
    graph = result.get("langgraph") or {} if isinstance(result, dict) else {}
    listed = graph.get("interrupts") or () if graph.get("interrupted") else ()
    return [_question(each.get("id"), "DataRobot", each.get("value"), None) for each in listed]


def _parsed(text: Any) -> Any:
    try:
        return json.loads(text)
    except (TypeError, ValueError):
        return text


def request(thread_id: str, state: Json, messages: list[Any], **more: Any) -> Json:
    fields: Json = {"tools": [], "context": [], "forwarded_props": {}}
    fields |= {"state": state, "messages": messages}
    given = RunAgentInput(thread_id=thread_id, run_id=str(uuid.uuid4()), **fields | more)
    # Without the unset fields, but with the nulls inside the user's values.
    return given.model_dump(mode="json", by_alias=True, exclude_unset=True)


def user_message(given: Any) -> Json:
    message = {"content": given} if isinstance(given, str) else given
    return {"id": str(uuid.uuid4()), "role": "user", **message}


def resuming(questions: list[Question], answers: Json, by_message: bool) -> Json:
    """The fields of the request that carry the answers. Each is tied to its id where possible."""
    dialect = questions[0]["dialect"]
    by_id = {question["id"]: answers[question["id"]] for question in questions}
    has_ids = all(len(id) == 32 for id in by_id)
    value = by_id if has_ids else by_id[questions[0]["id"]]
    if dialect == "DataRobot":
        if by_message:
            return {"messages": [user_message(json.dumps(by_id[questions[0]["id"]]))]}
        return {place: {"langgraph_resume": value} for place in ("state", "forwarded_props")}
    # ag-ui-langgraph fails on several entries, and takes null or {} for no answer at all.
    needs_map = len(by_id) > 1 or next(iter(by_id.values())) in (None, {})
    # It has the state already, and would echo ours even if it had lost the thread.
    fields: Json = {} if dialect == "1.0" else {"state": {}}
    if dialect == "legacy" or (dialect == "1.0 over LangGraph" and needs_map):
        command = {"resume": value if has_ids else json.dumps(value)}
        return fields | {"forwarded_props": {"command": command}}
    entries = [ResumeEntry(interrupt_id=k, status="resolved", payload=v) for k, v in by_id.items()]
    return fields | {"resume": entries}
