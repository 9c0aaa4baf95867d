"""What each editor starts from, and the resume value for an answer that is given in parts."""

from contextlib import suppress
from typing import Any

from hitl_tui.checkpoints.names import TRIGGERS
from hitl_tui.conventions import json_schema
from hitl_tui.desk.reading import Reading
from hitl_tui.model import Call, CallDecision, Decision, Pause, Refused, Verb
from hitl_tui.model.drafts import ANY_VALUE, TEXT, Draft
from hitl_tui.model.text import to_json
from hitl_tui.runners.protocol import GraphInfo

LARGEST_FIELD = 50_000


def of_answer(desk: Reading, pause: Pause, verb: Verb) -> Draft:
    planner = desk.planner(pause)
    if verb == "reject":
        with suppress(Refused):
            action = planner.plan(Decision(verb="reject", message="{message}")).action
            if action.kind == "resume":
                return Draft.of(action.value)
        return Draft.of(ANY_VALUE)
    with suppress(Refused):  # A configured "yes" shows the shape that the graph expects.
        if pause.form.is_plain:
            return Draft.of(planner.plan(Decision(verb="approve")).action.value)
    return Draft.of(planner.convention.draft())


async def of_state(
    desk: Reading, thread_id: str, checkpoint: str | None, graph: str | None
) -> Draft:
    thread = await desk.graphs.load_and_classify(await desk.thread(thread_id), graph)
    info = desk.graphs.infos.get(thread.graph or "") or GraphInfo()
    # A field with a reducer would be added to itself, so it is there only if the operator adds it.
    values = (await desk.state(thread, checkpoint)).values
    small = {name: value for name, value in values.items() if len(to_json(value)) < LARGEST_FIELD}
    start = {name: value for name, value in small.items() if name not in info.reducers}
    return Draft.of(start, fields=list(info.channels), reducers=info.reducers)


async def of_update(desk: Reading, pause: Pause) -> Draft:
    info = desk.planner(pause).info
    values = (await desk.state(pause.thread_id, pause.stored.head)).values
    fields = sorted(name for name in info.channels if not name.startswith(TRIGGERS))
    return Draft.of({name: ANY_VALUE for name in fields if values.get(name) is None}, fields=fields)


async def of_input(desk: Reading, graph: str) -> Draft:
    schema = await desk.ask(graph, lambda runner, name: runner.input_schema(name))
    desk.graphs.require_named(graph)
    fields = list(json_schema.properties(schema, schema))
    chat = {"messages": [{"role": "user", "content": TEXT}]}
    start = chat if "messages" in fields else json_schema.draft(schema, schema)
    return Draft.of(start, fields=fields)


def value_for(desk: Reading, pause: Pause, given: str | list[CallDecision] | dict[str, Any]) -> Any:
    convention = desk.planner(pause).convention
    if isinstance(given, str):
        return convention.from_text(given)
    if isinstance(given, list):
        return convention.from_calls(given)
    return convention.from_fields(given)


def check_arguments(desk: Reading, call: Call, args: Any) -> None:
    if problem := json_schema.problem(call.args_schema or json_schema.OBJECT, args):
        raise Refused(problem)
