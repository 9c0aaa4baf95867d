"""`hitl-tui show`."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import click
from rich.text import Text

from hitl_tui.cli import output
from hitl_tui.cli.common import desk_command, json_option
from hitl_tui.interface import Desk
from hitl_tui.model import Decision, Plan, Refused
from hitl_tui.model.diff import ABSENT, Change
from hitl_tui.model.text import age, one_line
from hitl_tui.render.lines import BLANK, Line, facts, heading, say
from hitl_tui.render.request import request
from hitl_tui.render.values import outline, state_lines

MOST_LINES = 2000


def _cut(lines: Iterator[Line]) -> Iterator[Line]:
    yield from islice(lines, MOST_LINES)
    if next(lines, None):
        yield from say(f"… cut after {MOST_LINES:,} lines. --json has all of it.", "bold yellow")


def _change_json(change: Change) -> dict[str, Any]:
    sides = {"was": change.old, "now": change.new}
    return {"field": change.field} | {k: v for k, v in sides.items() if v is not ABSENT}


def _plan_json(plan: Plan | str) -> dict[str, Any]:
    if isinstance(plan, str):
        return {"refused": plan}
    found = {"action": plan.action.kind, "does": plan.words or "sends the value"}
    value = {"value": plan.action.value} if plan.action.kind == "resume" else {}
    return found | value | {"warning": plan.warning, "needs_force": bool(plan.risk)}


@desk_command("show")
@click.argument("id")
@json_option
async def show(desk: Desk, id: str, as_json: bool) -> None:
    """One pause: payload, next nodes, state, and what each decision sends."""
    pause = await desk.find(id, judged=True)
    stored, [state] = pause.stored, await desk.states([pause])
    found, traceback = await desk.payload_change(pause), await desk.traceback(pause)
    changed = found.changes if found else []
    inputs = [state.inputs[task.key] for task in stored.all_tasks if task.key in state.inputs]
    plans: dict[str, Plan | str] = {}
    for verb in (verb for verb in pause.decisions if verb != "answer"):
        try:
            plans[verb] = await desk.explain(pause, Decision(verb=verb, message="{message}"))
        except Refused as error:
            plans[verb] = str(error)
    if as_json:
        more = {
            "state": output.state_json(state),
            "inputs": inputs,
            "response_schema": stored.response_schema,
            "metadata": stored.metadata,
            "sends": {verb: _plan_json(plan) for verb, plan in plans.items()},
            "changed": [_change_json(change) for change in changed],
            "traceback": traceback,
        }
        output.print_json(output.pause_json(pause) | more)
        return

    def lines() -> Iterator[Line]:
        named = {
            "id": pause.id,
            "kind": f"{pause.kind}, {age(pause.paused_at)} ago",
            "thread": pause.thread_id,
            "graph": pause.graph or "not known",
            "node": stored.where,
            "next": ", ".join(pause.next) or "nothing",
        }
        yield from facts(named)
        yield BLANK
        yield from _cut(request(pause, changed, traceback))
        yield from heading("Decisions")
        for verb, plan in plans.items():
            says = plan if isinstance(plan, str) else plan.says
            force = " (needs --force)" if isinstance(plan, Plan) and plan.risk else ""
            yield Line(Text(one_line(says, len(says)) + force), Text(f"  {verb:9}", "cyan"))
        if "answer" in pause.decisions:
            example = desk.draft(pause, "answer").line
            yield Line(Text(example), Text("  answer   ", "cyan"))
        for title, value in (*(("Input", v) for v in inputs), ("Metadata", stored.metadata)):
            if value:
                yield from heading(title)
                yield from _cut(outline(value))
        yield from _cut(state_lines(state))

    output.print_lines(lines())
