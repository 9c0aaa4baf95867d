"""A pause, as the person who must decide it wants to read it."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain

from rich.text import Text

from hitl_tui.model import DOUBTS, UNCONFIRMED, Call, Evidence, Judgement, Pause, headline
from hitl_tui.model.diff import Change
from hitl_tui.model.text import local_time, one_line
from hitl_tui.render.lines import BLANK, Line, heading, indented, say
from hitl_tui.render.values import BAR, change_lines, code, outline

UNFINISHED = "It has next nodes and no question: it is running elsewhere, has crashed, or stopped"
UNFINISHED += " at a breakpoint that no loaded graph declares."
EXPLANATIONS = {"breakpoint": "The graph declares a breakpoint here.", "unfinished": UNFINISHED}


def judgement_note(judgement: Judgement | None) -> str:
    if judgement is None:
        return ""
    if judgement.decision:
        return f"{judgement.decision.verb} by {judgement.by}"
    notes = [f"Left to a person by {judgement.why}"] * bool(judgement.why)
    notes += [f"Call {i + 1}: {r.action} by {r.by}" for i, r in judgement.filled.items()]
    if judgement.due:
        notes.append(f"Deadline: {judgement.due_verb} at {local_time(judgement.due)}")
    return "\n".join(notes)


def in_brief(pause: Pause, remark: str, style: str) -> Iterator[Line]:
    yield Line(Text.assemble(pause.summary, (f"  {one_line(pause.thread_id)}", "dim")))
    yield from indented(say(remark, style))


def request(pause: Pause, changed: Sequence[Change] = (), traceback: str = "") -> Iterator[Line]:
    yield from notes(pause, changed, traceback)
    for _, lines in payload_parts(pause):
        yield from lines()


def notes(pause: Pause, changed: Sequence[Change], traceback: str) -> Iterator[Line]:
    """What stands above the payload: why the pause waits, and what went before."""
    if pause.stored.problem:
        yield from say(pause.stored.problem, "bold red")
        return
    if note := judgement_note(pause.judgement):
        yield from say(note, "cyan")
        yield BLANK
    if changed:
        warning = "This is not what was answered before. That answer was not used."
        yield from say(warning, "bold yellow")
        yield from change_lines(changed)
        yield BLANK
    if pause.doubt:
        yield from say(DOUBTS[pause.doubt], "yellow")
        yield BLANK
    if pause.kind == "unconfirmed":
        yield from say(UNCONFIRMED, "magenta")
        yield BLANK
    elif pause.kind == "breakpoint" and pause.stored.interrupt_id:
        yield from say("The node stopped itself, and may again until the state is edited.", "dim")
    elif pause.kind in EXPLANATIONS:
        yield from say(pause.summary, "bold")
        yield from say(EXPLANATIONS[pause.kind], "dim")
    if pause.error:
        title = "The last attempt failed" if pause.kind == "question" else "Failed"
        yield from say(f"{title} in {one_line(pause.stored.where or 'the step')}", "bold red")
        yield from say(pause.error, "red", BAR)
        if traceback:
            yield from code(traceback, "pytb")
        elif pause.kind == "failed":
            yield from say("A checkpoint keeps no traceback. A retry from here shows one.", "dim")
        yield BLANK
    if pause.stored.interrupt_id and pause.kind == "failed":
        yield from say("It had asked, and been answered:", "dim")


def payload_parts(pause: Pause) -> Iterator[tuple[str, Callable[[], Iterator[Line]]]]:
    """The name and the lines of each part of the payload. Its calls come first, in order."""
    if pause.stored.problem or not pause.stored.interrupt_id:
        return
    form = pause.form
    for number, call in enumerate(form.calls, 1):
        yield f"call {number} ({call.name})", partial(_numbered_call, call, number, len(form.calls))
    lists_questions = bool(form.fields and form.own_keys)
    if not form.calls:
        yield "the request", partial(_questions if lists_questions else _payload, pause)
    if (form.calls or lists_questions) and (others := form.other_fields(pause.value)):
        yield "the other fields", lambda: chain([BLANK], outline(others))


def _numbered_call(call: Call, number: int, total: int) -> Iterator[Line]:
    yield from call_lines(call, f"{number}/{total} " if total > 1 else "")
    if number < total:
        yield BLANK


def _questions(pause: Pause) -> Iterator[Line]:
    for field in pause.form.fields:
        yield from say(field.label, "bold")
        for choice in field.choices:
            yield Line(Text(one_line(choice, len(choice))), Text("  ☐ " if field.many else "  ○ "))


def _payload(pause: Pause) -> Iterator[Line]:
    value = pause.value
    if isinstance(value, str):
        yield from say(value, "bold" if len(value) < 300 else "")
    else:
        key, text = headline(value)
        if key:
            yield from say(text, "bold" if len(text) < 300 else "")
            value = {k: v for k, v in pause.form.other_fields(value).items() if k != key}
        if key and value:
            yield BLANK
        if value or not key:
            yield from outline(value)


def call_lines(call: Call, number: str = "") -> Iterator[Line]:
    allowed = Text("  " + " · ".join(call.allowed), "not bold dim default")
    yield Line(Text(one_line(call.name), "bold blue").append(allowed), Text(number, "dim"))
    description = call.description.strip()
    # A long one would push what is being approved off a small screen.
    is_long = "\n" in description or len(description) > 200
    if description and not is_long:
        yield from indented(say(description, "italic"))
    yield from indented(outline(call.args))
    if is_long:
        yield BLANK
        yield from indented(say(description, "italic", BAR))


def evidence(found: Evidence) -> Iterator[Line]:
    if found.answers is not None:
        yield from heading("Answers that this node took before")
        for answer, times in found.answers:
            yield Line(Text(one_line(answer), "green"), Text(f"{times:>4}× ", "dim"))
        yield from () if found.answers else say("  none", "dim")
    if found.code:
        yield from heading("Its code")
        yield from code(found.code, "python")


def candidate_lines(found: Evidence) -> Iterator[Line]:
    yield from heading("Values to pick from") if found.candidates else ()
    for text, origin in found.candidates.items():
        yield Line(Text.assemble((one_line(text), "green"), (f"  {origin}", "dim")), Text("  "))
