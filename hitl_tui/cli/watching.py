"""`hitl-tui watch`."""

import asyncio
from datetime import UTC, datetime

import click

from hitl_tui.cli import output
from hitl_tui.conventions import summary
from hitl_tui.desk.autopilot import Autopilot
from hitl_tui.desk.bulk import Order, send_all
from hitl_tui.desk.desk import Desk
from hitl_tui.desk.inbox import POLL_SECONDS, Inbox
from hitl_tui.desk.notify import People, masked_summary
from hitl_tui.model import Judgement, Pause, Refused, Result
from hitl_tui.render.request import judgement_note
from hitl_tui.render.results import result_line
from hitl_tui.text import brief, one_line, visible


def _say(text: str, err: bool = False) -> None:
    click.echo(f"{output.local_time(datetime.now(UTC))}  {visible(text)}", err=err)


async def _open(desk: Desk) -> tuple[Inbox, Autopilot]:
    await desk.source.check()
    await desk.judge.check()
    inbox = Inbox(desk)
    await asyncio.gather(desk.graphs.load(), inbox.poll())
    await inbox.poll()  # now that the graphs are known
    if inbox.problem:
        raise Refused(inbox.problem)
    return inbox, Autopilot(desk, inbox)


async def watch(desk: Desk, once: bool) -> int:
    if desk.settings.read_only:
        raise Refused("watch decides, and writes the journal. With --read-only, use --dry-run.")
    people = People(desk, lambda text: _say(text, err=True))
    if not (desk.settings.notify.urls or desk.judge.has_policy):
        raise Refused(
            f"There is nothing to do: {desk.settings.file} has no rules, handlers or [notify]."
        )
    inbox, autopilot = await _open(desk)
    status, said, sending = 0, set[str](), set[asyncio.Future[None]]()

    def report(order: Order, result: Result) -> None:
        nonlocal status
        autopilot.report(order, result)
        status = 1 if output.status_of(result) == 1 else status
        what = f"{order.decision.verb} {order.pause.id} by {one_line(order.by or '')}"
        ended = f"{result_line(result).plain}  {one_line(result.detail)}"
        _say(f"{what}: {masked_summary(order.pause)}  {ended}".rstrip())

    def for_people() -> list[Pause]:
        pauses = [item.pause for item in inbox.items if not item.pause.archived]
        if inbox.is_classified and not desk.judge.has_policy:
            return pauses
        return [pause for pause in pauses if pause.judgement and not pause.judgement.decision]

    try:
        while True:
            was_idle = not sending
            await inbox.poll(now=once)
            if orders := await autopilot.step():
                sending.add(asyncio.ensure_future(send_all(desk, orders, report)))
            problem = _problem(inbox, autopilot)
            if problem and problem not in said:  # an outage may give two errors by turns
                said.add(problem)
                _say(problem, err=True)
            elif said and not problem:
                said.clear()
                _say("Live again.", err=True)
            for pause in (p for p in autopilot.judged if p.judgement and p.judgement.why):
                note = one_line(judgement_note(pause.judgement))
                _say(f"{pause.id} {masked_summary(pause)}  {note}")
            is_stuck = inbox.problem or autopilot.problem
            if once and was_idle and not orders and (is_stuck or inbox.is_classified):
                await people.tell(for_people)
                return status or (2 if problem else 0)
            if not once:
                people.keep_telling(for_people)
            await asyncio.sleep(POLL_SECONDS)
            for task in [task for task in sending if task.done()]:
                task.result()
                sending.discard(task)
    finally:
        people.stop()
        for task in sending:
            task.cancel()


def _problem(inbox: Inbox, autopilot: Autopilot) -> str | None:
    if inbox.problem:
        return f"Not live: {inbox.problem}"
    if autopilot.problem:
        return f"Rules have stopped: {autopilot.problem}"
    return autopilot.desk.graphs.problem if autopilot.desk.judge.has_policy else None


def _verdict(judgement: Judgement | None) -> str:
    return judgement.decision.verb if judgement and judgement.decision else "ask"


async def dry_run(desk: Desk, as_json: bool) -> None:
    inbox, autopilot = await _open(desk)
    await autopilot.step(keep=False)
    if autopilot.problem:
        raise Refused(autopilot.problem)
    pauses = [item.pause for item in inbox.items if not item.pause.archived]
    past = await desk.judge.replay()
    if as_json:
        now = [
            output.pause_json(p)
            | {"would": _verdict(p.judgement), "note": judgement_note(p.judgement)}
            for p in pauses
        ]
        then = [
            output.entry_json(e) | {"would": _verdict(j), "note": judgement_note(j)}
            for e, j in past
        ]
        return output.print_json({"now": now, "past": then})
    click.echo("What the rules would do now. Nothing is sent.\n")
    output.print_table(
        ("ID", "WOULD", "REQUEST", "WHY"),
        (
            (p.id, _verdict(p.judgement), one_line(summary(p), 39), judgement_note(p.judgement))
            for p in pauses
        ),
    )
    differ = sum(_verdict(j) not in ("ask", e.decision) for e, j in past)
    click.echo(f"\nOf {len(past):,} decisions by people, the rules differ on {differ:,} (≠).\n")
    return output.print_table(
        ("TIME", "BY", "DECIDED", "WOULD", "REQUEST", "WHY"),
        (
            (
                output.local_time(e.at),
                e.by,
                e.decision,
                _verdict(j) + " ≠" * (_verdict(j) not in ("ask", e.decision)),
                brief(e.shown, 39) if e.shown is not None else e.node or "",
                judgement_note(j),
            )
            for e, j in past
        ),
    )
