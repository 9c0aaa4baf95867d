"""Sending decisions from the command line, and reporting how they went."""

import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress

import click
from rich.text import Text

from hitl_tui.cli import output
from hitl_tui.cli.common import options_as_typed
from hitl_tui.cli.output import echo_event
from hitl_tui.interface import Desk
from hitl_tui.model import Decision, Listener, Pause, Refused, Result
from hitl_tui.model.errors import NOT_KNOWN
from hitl_tui.model.text import count, one_line
from hitl_tui.render.hints import FOR_COMMANDS, with_hint
from hitl_tui.render.lines import BLANK, Line, heading, indented, say
from hitl_tui.render.request import candidate_lines, evidence, judgement_note
from hitl_tui.render.results import result_line, result_lines
from hitl_tui.render.values import change_lines


def _lines(result: Result) -> Iterator[Line]:
    yield from result_lines(result, FOR_COMMANDS)
    yield from say(f"  thread {one_line(result.thread_id)}", "dim")
    for pause in result.pauses:
        yield Line(Text(pause.summary), Text(f"  {pause.id}  {pause.kind}  ", "cyan"))
        if note := judgement_note(pause.judgement):
            yield from indented(say(note, "dim"), "    ")


class Reporter:
    """Prints one run: for a person, as "json", or as "events"."""

    def __init__(self, desk: Desk, form: str | None, thread_id: str) -> None:
        self.desk, self.form = desk, form
        self.events = None
        if form == "events":
            from hitl_tui.cli.events import Events  # AG-UI's types are slow to import.

            self.events = Events(thread_id)
        self.listener = Listener(self.events or echo_event, "tokens" if self.events else "steps")

    async def report(self, result: Result, in_list: bool = False) -> int:
        if self.events:
            state = {}
            with suppress(Refused):  # The run has happened, so this must not end as a refusal.
                state = (await self.desk.state(result.thread_id)).values if result.ok else {}
            self.events.finish(result, state)
        elif self.form:
            document = output.result_json(result)
            output.print_json([document] if in_list else document)
        if not (self.form and result.ok):
            output.print_lines(_lines(result), err=not result.ok)
        return output.status_of(result)


async def send_decision(
    desk: Desk, words: Sequence[str], every: bool, decision: Decision, form: str | None
) -> int:
    if not (every or words):
        raise Refused("Give the id of a pause, or --all. `hitl-tui list` shows the ids.")
    if not all(word.strip() for word in words):  # An unset shell variable gives an empty word.
        raise Refused("An id or a filter is empty.")
    desk.warm_up()
    if not every and len(words) == 1:
        return await _send_one(desk, words[0], decision, form)
    if decision.force or decision.remember or form == "events":
        raise Refused("--force, --remember and --events are for one pause at a time.")
    if every:
        pauses = await desk.pauses(query=" ".join(words))
    else:
        pauses = [await desk.find(id) for id in dict.fromkeys(words)]
    if decision.has_value and every and len({(p.graph, p.stored.where) for p in pauses}) > 1:
        raise Refused("One --value cannot suit different nodes. Add graph: and node: terms.")
    return await _send_many(desk, pauses, decision, bool(form), every)


async def _send_one(desk: Desk, id: str, decision: Decision, form: str | None) -> int:
    reporter = Reporter(desk, form, await desk.thread_id_of(id))
    try:
        result = await desk.decide(id, decision, reporter.listener)
    except Refused as error:
        if error.code not in NOT_KNOWN:
            raise
        await _ask(desk, await desk.find(id), decision, error)
        return 2
    status = await reporter.report(result, in_list=decision.verb in ("approve", "reject"))
    with suppress(Refused):  # The run has happened, so this must not end as a refusal.
        await _explain_change(desk, result)
    return status


async def _explain_change(desk: Desk, result: Result) -> None:
    for pause in result.pauses if result.outcome == "changed" else ():
        if found := await desk.payload_change(pause):
            fields = " ".join(f"--ignore {shlex.quote(c.field)}" for c in found.changes)
            advice = f"Decide the new request, {pause.id}. If the change is harmless, add --force"
            advice += f" to send anyway, or {fields} --remember to ignore it from now on."
            changed = indented(change_lines(found.changes))
            output.print_lines([BLANK, *changed, *heading(advice, "")], err=True)


async def _ask(desk: Desk, pause: Pause, decision: Decision, refusal: Refused) -> None:
    """Shows what there is to go by, and the commands that would say yes or no."""
    verb, again = decision.verb, options_as_typed()
    word, command = "yes" if verb == "approve" else "no", f"  hitl-tui {verb} {pause.id}"
    command += f" -m {shlex.quote(decision.message)}" if decision.message else ""
    remember = "with --remember, it is used from now on:"
    lines = [*say(f"hitl-tui: {refusal} Nothing was sent.")]
    if refusal.code == "needs_update":
        draft = await desk.update_draft(pause)
        lines += evidence(await desk.evidence(pause))
        lines += heading(f"Write the edit that means {word}; {remember}")
        lines += say(f"{command} --update {shlex.quote(draft.line)} --remember{again}")
        lines += say("These are the unset fields. Leave out any that you do not need.", "dim")
    elif pause.form.is_plain or verb == "reject":
        found = await desk.evidence(pause)
        lines += [*evidence(found), *candidate_lines(found)]
        lines += heading(f"Send the value that means {word}; {remember}")
        lines += say(f"{command} --value JSON --remember{again}")
        truth = "true" if verb == "approve" else "false"
        lines += say(f"JSON is {truth} only if the node tests `if answer:`.", "dim")
    elif pause.form.takes_reply:
        lines += say(f"Reply to it:\n  hitl-tui answer {pause.id} --text TEXT{again}")
    else:
        text = shlex.quote(desk.draft(pause, "answer").line)
        lines += say(
            f"Fill in the answer, and send it:\n  hitl-tui answer {pause.id} {text}{again}"
        )
    if verb == "reject":
        lines += heading("Or end the thread, which skips the graph's own rejection branch:")
        lines += say(f"{command} --stop --remember{again}")
    output.print_lines(lines, err=True)


async def _send_many(
    desk: Desk, pauses: list[Pause], decision: Decision, as_json: bool, skips_are_fine: bool
) -> int:
    proposals, skipped = await desk.propose_all(pauses, decision)
    for warning in dict.fromkeys(each.warning for each in proposals if each.warning):
        click.echo(warning, err=True)
    results: list[tuple[Pause, Result]] = []

    def show(pause: Pause, result: Result) -> None:
        if not as_json:  # Otherwise each of 500 parallel questions would keep the other 499.
            result = result.but(pauses=result.pauses[:1])
        results.append((pause, result))
        progress = f"[{len(results):>{len(str(len(pauses)))}}/{len(pauses)}]"
        line = one_line(f"{progress} {pause.id}  {pause.thread_id}  ")
        detail = with_hint(result.detail, result.code, FOR_COMMANDS)
        line += f"{result_line(result).plain}  {one_line(detail, 1000)}"
        click.echo(line.rstrip(), err=as_json or not result.ok)

    for pause, refusal in skipped:
        show(pause, refusal)
    listener = Listener(echo_event, "remarks")
    await desk.commit_all(proposals, lambda each, result: show(each.pause, result), listener)

    done = sum(result.ok for _, result in results)
    click.echo(f"{done:,} of {count(len(pauses), 'pause')} done.", err=as_json)
    if as_json:
        output.print_json([{"pause_id": p.id} | output.result_json(r) for p, r in results])
    counted = results[len(skipped) :] if skips_are_fine and proposals else results
    statuses = {output.status_of(result) for _, result in counted}
    return 1 if 1 in statuses else max(statuses, default=0)
