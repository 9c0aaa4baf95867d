"""`hitl-tui watch`."""

from datetime import UTC, datetime

import click

from hitl_tui.cli import output
from hitl_tui.interface import Desk
from hitl_tui.model import Judgement, News, Notice, Refused
from hitl_tui.model.text import brief, one_line, visible
from hitl_tui.render.request import judgement_note
from hitl_tui.render.results import result_line


def _say(text: str, err: bool = False) -> None:
    click.echo(f"{output.local_time(datetime.now(UTC))}  {visible(text)}", err=err)


async def watch(desk: Desk, once: bool) -> int:
    if desk.info.read_only:
        raise Refused("watch decides, and writes the journal. With --read-only, use --dry-run.")
    statuses = set()

    def tell(news: News) -> None:
        if not isinstance(news, Notice):
            return
        pause, result = news.pause, news.result
        if not (pause and pause.judgement):
            _say(news.text, err=True)
        elif result is None:
            _say(f"{pause.id} {news.text}  {one_line(judgement_note(pause.judgement))}")
        else:
            statuses.add(output.status_of(result))
            what = f"{_would(pause.judgement)} {pause.id} by {one_line(pause.judgement.by)}"
            ended = f"{result_line(result).plain}  {one_line(result.detail)}"
            _say(f"{what}: {news.text}  {ended}".rstrip())

    problem = await desk.automate(tell, once)
    return 1 if 1 in statuses else 2 if problem else 0


def _would(judgement: Judgement | None) -> str:
    return judgement.decision.verb if judgement and judgement.decision else "ask"


async def dry_run(desk: Desk, as_json: bool) -> None:
    pauses, past = await desk.dry_run()
    if as_json:
        now = [
            output.pause_json(p)
            | {"would": _would(p.judgement), "note": judgement_note(p.judgement)}
            for p in pauses
        ]
        then = [
            output.entry_json(e) | {"would": _would(j), "note": judgement_note(j)} for e, j in past
        ]
        return output.print_json({"now": now, "past": then})
    click.echo("What the rules would do now. Nothing is sent.\n")
    output.print_table(
        ("ID", "WOULD", "REQUEST", "WHY"),
        (
            (p.id, _would(p.judgement), one_line(p.summary, 39), judgement_note(p.judgement))
            for p in pauses
        ),
    )
    differ = sum(_would(j) not in ("ask", e.decision) for e, j in past)
    click.echo(f"\nOf {len(past):,} decisions by people, the rules differ on {differ:,} (≠).\n")
    return output.print_table(
        ("TIME", "BY", "DECIDED", "WOULD", "REQUEST", "WHY"),
        (
            (
                output.local_time(e.at),
                e.by,
                e.decision,
                _would(j) + " ≠" * (_would(j) not in ("ask", e.decision)),
                brief(e.shown, 39) if e.shown is not None else e.node or "",
                judgement_note(j),
            )
            for e, j in past
        ),
    )
