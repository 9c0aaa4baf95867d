"""`hitl-tui watch`."""

from collections.abc import Sequence
from datetime import UTC, datetime

import click

from hitl_tui.cli import output
from hitl_tui.cli.common import desk_command
from hitl_tui.interface import Desk
from hitl_tui.model import Entry, Judgement, News, Notice, Pause, Refused
from hitl_tui.model.text import brief, local_time, one_line, visible
from hitl_tui.render.request import judgement_note
from hitl_tui.render.results import result_line


def _say(text: str, err: bool = False) -> None:
    click.echo(f"{local_time(datetime.now(UTC))}  {visible(text)}", err=err)


@desk_command("watch")
@click.option("--once", is_flag=True, help="Do what is due now, and exit; for cron.")
@click.option("--dry-run", is_flag=True, help="Show what the rules would do, now and in the past.")
@click.option("--json", "as_json", is_flag=True, help="With --dry-run, print one JSON document.")
async def watch(desk: Desk, once: bool, dry_run: bool, as_json: bool) -> int | None:
    """Apply rules and handlers, and send notifications, without a screen."""
    if dry_run:
        await _dry_run(desk, as_json)
        return 0
    if as_json:
        raise Refused("--json goes with --dry-run. `hitl-tui log --json` has what was decided.")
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


def _opinion(judgement: Judgement | None) -> dict[str, str]:
    return {"would": _would(judgement), "note": judgement_note(judgement)}


def _differs(entry: Entry, judgement: Judgement) -> bool:
    return _would(judgement) not in ("ask", entry.decision)


def _row_now(p: Pause) -> Sequence[str]:
    return p.id, _would(p.judgement), one_line(p.summary, 39), judgement_note(p.judgement)


def _row_then(case: tuple[Entry, Judgement]) -> Sequence[str]:
    e, judgement = case
    would = _would(judgement) + (" ≠" if _differs(e, judgement) else "")
    request = brief(e.shown, 39) if e.shown is not None else e.node or ""
    return local_time(e.at), e.by, e.decision, would, request, judgement_note(judgement)


async def _dry_run(desk: Desk, as_json: bool) -> None:
    pauses, past = await desk.dry_run()
    if as_json:
        now = [output.pause_json(pause) | _opinion(pause.judgement) for pause in pauses]
        then = [output.entry_json(entry) | _opinion(judgement) for entry, judgement in past]
        return output.print_json({"now": now, "past": then})
    click.echo("What the rules would do now. Nothing is sent.\n")
    output.print_table("ID WOULD REQUEST WHY", pauses, _row_now)
    differ = sum(_differs(*case) for case in past)
    click.echo(f"\nOf {len(past):,} decisions by people, the rules differ on {differ:,} (≠).\n")
    output.print_table("TIME BY DECIDED WOULD REQUEST WHY", past, _row_then)
