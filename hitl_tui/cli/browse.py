"""The commands that only look."""

from collections.abc import Sequence

import click

from hitl_tui.cli import output
from hitl_tui.cli.common import desk_command, json_option
from hitl_tui.interface import Desk
from hitl_tui.model import IN_MEMORY, Checkpoint, Entry, Pause, Refused, Thread
from hitl_tui.model.text import age, brief, local_time, visible


@desk_command("list")
@click.argument("filter", nargs=-1)
@click.option("--sort", type=click.Choice(["age", "graph"]), default="age", help="[age]")
@json_option
async def list_pauses(desk: Desk, filter: tuple[str, ...], sort: str, as_json: bool) -> None:
    """The inbox, oldest first.

    \b
    FILTER is words to find, and terms that must all hold:
      graph:refund  node:review  kind:failed  tool:write_*  thread:order-7
      age:>4h  age:<15m  meta.user:ada  is:archived  !kind:unfinished
    """
    pauses = await desk.pauses(query=" ".join(filter))
    if sort == "graph":
        pauses.sort(key=lambda pause: pause.graph or "")
    if as_json:
        output.print_json([output.pause_json(pause) for pause in pauses])
    elif pauses:
        output.print_table("ID AGE GRAPH THREAD KIND REQUEST", pauses, _pause_row)
    elif filter:
        click.echo(visible(f"Nothing in {desk.info.database} matches."))
    else:
        click.echo(visible(f"Nothing is waiting in {desk.info.database}.\n{IN_MEMORY}"))


@desk_command("threads")
@json_option
async def threads(desk: Desk, as_json: bool) -> None:
    """Every thread with its status, the latest last."""
    found = sorted(await desk.threads(), key=lambda thread: thread.updated_at)
    if as_json:
        output.print_json([*map(output.thread_json, found)])
    else:
        output.print_table("AGE GRAPH STATUS STEP THREAD", found, _thread_row)


@desk_command("history")
@click.argument("thread")
@click.option("--subgraphs", is_flag=True, help="Include the checkpoints inside subgraphs.")
@json_option
async def history(desk: Desk, thread: str, subgraphs: bool, as_json: bool) -> None:
    """A thread's checkpoints, oldest first. Nothing is executed."""
    checkpoints = await desk.history(thread, subgraphs)
    if as_json:
        output.print_json([*map(output.checkpoint_json, checkpoints)])
    else:
        output.print_table("CHECKPOINT STEP TIME RAN NEXT NOTE", checkpoints, _checkpoint_row)


@desk_command("state")
@click.argument("thread")
@click.option("--at", metavar="CHECKPOINT", help="An earlier checkpoint, from `history`.")
@click.option("--json", is_flag=True, expose_value=False, hidden=True)
async def state(desk: Desk, thread: str, at: str | None) -> None:
    """The values of a thread's state, as JSON."""
    from hitl_tui.render.values import missing_lines

    found = await desk.state(thread, at)
    if "*" in found.missing:
        raise Refused(found.missing["*"])
    output.print_json(output.state_json(found))
    if found.missing:
        output.print_lines(missing_lines(found), err=True)


@desk_command("log")
@click.argument("filter", nargs=-1)
@click.option("--thread", help="Only this thread.")
@json_option
async def log(desk: Desk, filter: tuple[str, ...], thread: str | None, as_json: bool) -> None:
    """The journal of decisions, oldest first.

    \b
    FILTER is words to find, and terms that must all hold:
      by:ada  decision:reject  outcome:failed  graph:refund  node:review
      thread:order-7  age:<1d
    """
    await desk.check(handlers=False)
    entries = await desk.log(thread, " ".join(filter))
    if as_json:
        output.print_json([output.entry_json(entry) for entry in entries])
    else:
        output.print_table("TIME BY DECISION THREAD OUTCOME SENT", entries, _entry_row)


def _pause_row(p: Pause) -> Sequence[str]:
    return p.id, age(p.paused_at), p.graph or "-", p.thread_id, p.kind, p.summary


def _thread_row(t: Thread) -> Sequence[str]:
    return age(t.updated_at), t.graph or "-", t.status, str(t.step), t.id


def _checkpoint_row(c: Checkpoint) -> Sequence[str]:
    step, ran = f"  {c.step}" if c.ns else str(c.step), ", ".join(c.ran) or f"({c.source})"
    note = c.problem or "; ".join([*(f"asked {brief(v, 80)}" for v in c.asked), *c.errors])
    return c.checkpoint_id, step, local_time(c.created_at), ran, ", ".join(c.next) or "-", note


def _entry_row(e: Entry) -> Sequence[str]:
    sent = f"{e.sent}  {e.message}".rstrip()
    return local_time(e.at), e.by, e.decision, e.thread_id, e.outcome or "", sent
