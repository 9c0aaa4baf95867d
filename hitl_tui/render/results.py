"""How a decision ended, and journal entries."""

from collections.abc import Iterator

from rich.text import Text

from hitl_tui.model import Code, Entry, Result
from hitl_tui.model.text import local_time, one_line
from hitl_tui.render.hints import with_hint
from hitl_tui.render.lines import Line, facts, heading, indented, node_names, say
from hitl_tui.render.values import code, outline

SIGNS = {
    "finished": ("✓", "green"),
    "paused": ("✓", "green"),
    "stopped": ("■", "blue"),
    "running": ("◌", "cyan"),
    "failed": ("✗", "red"),
}
WORDS = {
    "changed": "changed: the request is not what was shown",
    "stale": "stale, not sent",
    "refused": "not sent",
    "collided": "collided with the application",
}


def outcome_text(outcome: str | None, words: str | None = None) -> Text:
    sign, style = SIGNS.get(outcome or "", ("!", "yellow"))
    return Text(f"{sign} {words or outcome}", style)


def result_line(result: Result) -> Text:
    pause = result.pauses[0] if result.pauses and result.outcome == "paused" else None
    if pause and pause.kind == "failed":  # Another node of the thread had failed earlier.
        error = one_line(f"{pause.stored.where}: {pause.error}", 60)
        failure = outcome_text("failed", f"failed earlier at {error}")
        text = Text.assemble(outcome_text("paused"), "  ", failure)
    elif pause:
        words = "asks" if pause.kind == "question" else "paused"
        text = Text.assemble(outcome_text("paused", words), f": {one_line(pause.summary, 60)}")
    else:
        text = Text.assemble(outcome_text(result.outcome, WORDS.get(result.outcome)))
    ran = node_names(result.ran if len(result.ran) < 12 else ["…", *result.ran[-10:]], " → ")
    return text.append(f"  ran {ran}" if ran else "", "dim")


def result_lines(result: Result, hints: dict[Code, str]) -> Iterator[Line]:
    yield Line(result_line(result))
    if result.traceback:
        yield from indented(code(result.traceback, "pytb"))
    elif result.detail:
        yield from indented(say(with_hint(result.detail, result.code, hints)))


def entry_lines(entry: Entry) -> Iterator[Line]:
    yield Line(outcome_text(entry.outcome))
    if entry.detail:
        yield from say(entry.detail)
    named = {"decision": entry.decision, "by": entry.by, "at": local_time(entry.at, True)}
    about = {"thread": entry.thread_id, "node": entry.node, "message": entry.message}
    yield from facts({**named, **about, "ran": ", ".join(entry.ran)})
    if entry.sealed:
        yield from heading("The rest is encrypted, and needs its graph's serializer.", "yellow")
        return
    action = entry.action
    if entry.shown is not None:
        yield from heading("Shown")
        yield from outline(entry.shown)
    yield from heading("Sent")
    yield from outline(action.value) if action.kind == "resume" else say(f"no value: {action.kind}")
    if action.update:
        yield from heading("State edit")
        yield from outline(action.update)
