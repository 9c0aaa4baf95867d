"""The commands that only look."""

from typing import TYPE_CHECKING

import click

from hitl_tui.cli.common import desk_command, json_option

if TYPE_CHECKING:
    from hitl_tui.desk.desk import Desk


@desk_command("list")
@click.argument("filter", nargs=-1)
@click.option("--sort", type=click.Choice(["age", "graph"]), default="age", help="[age]")
@json_option
async def list_pauses(desk: "Desk", filter: tuple[str, ...], sort: str, as_json: bool) -> None:
    """The inbox, oldest first.

    \b
    FILTER is words to find, and terms that must all hold:
      graph:refund  node:review  kind:failed  tool:write_*  thread:order-7
      age:>4h  age:<15m  meta.user:ada  is:archived  !kind:unfinished
    """
    from hitl_tui.cli import output
    from hitl_tui.conventions import summary
    from hitl_tui.desk.doctor import IN_MEMORY
    from hitl_tui.desk.filters import matching
    from hitl_tui.text import age, visible

    pauses, _ = await matching(desk, " ".join(filter))
    if sort == "graph":
        pauses.sort(key=lambda pause: pause.graph or "")
    if as_json:
        output.print_json([output.pause_json(pause) for pause in pauses])
    elif pauses:
        output.print_table(
            ("ID", "AGE", "GRAPH", "THREAD", "KIND", "REQUEST"),
            (
                (p.id, age(p.paused_at), p.graph or "-", p.thread_id, p.kind, summary(p))
                for p in pauses
            ),
        )
    elif filter:
        click.echo(visible(f"Nothing in {desk.settings.db} matches."))
    else:
        click.echo(visible(f"Nothing is waiting in {desk.settings.db}.\n{IN_MEMORY}"))


@desk_command("show")
@click.argument("id")
@json_option
async def show(desk: "Desk", id: str, as_json: bool) -> None:
    """One pause: payload, next nodes, state, and what each decision sends."""
    from hitl_tui.cli.show import show_pause

    await show_pause(desk, id, as_json)


@desk_command("threads")
@json_option
async def threads(desk: "Desk", as_json: bool) -> None:
    """Every thread with its status, the latest last."""
    from hitl_tui.cli import output
    from hitl_tui.desk.standing import status_of
    from hitl_tui.text import age

    found = sorted(await desk.threads(), key=lambda thread: thread.updated_at)
    graph_of = desk.graphs.graph_of
    if as_json:
        output.print_json(
            [
                {
                    "thread_id": thread.id,
                    "graph": graph_of(thread),
                    "status": status_of(thread),
                    "pauses": len(thread.pauses),
                    "step": thread.step,
                    "checkpoint_id": thread.head,
                    "updated_at": thread.updated_at.isoformat(),
                }
                for thread in found
            ]
        )
    else:
        output.print_table(
            ("AGE", "GRAPH", "STATUS", "STEP", "THREAD"),
            (
                (age(t.updated_at), graph_of(t) or "-", status_of(t), str(t.step), t.id)
                for t in found
            ),
        )


@desk_command("history")
@click.argument("thread")
@click.option("--subgraphs", is_flag=True, help="Include the checkpoints inside subgraphs.")
@json_option
async def history(desk: "Desk", thread: str, subgraphs: bool, as_json: bool) -> None:
    """A thread's checkpoints, oldest first. Nothing is executed."""
    from hitl_tui.cli import output
    from hitl_tui.text import brief

    checkpoints = await desk.history(thread, subgraphs)
    if as_json:
        output.print_json([vars(c) | {"created_at": c.created_at.isoformat()} for c in checkpoints])
        return
    output.print_table(
        ("CHECKPOINT", "STEP", "TIME", "RAN", "NEXT", "NOTE"),
        (
            (
                c.checkpoint_id,
                "  " * bool(c.ns) + str(c.step),
                output.local_time(c.created_at),
                ", ".join(c.ran) or f"({c.source})",
                ", ".join(c.next) or "-",
                c.problem or "; ".join([*(f"asked {brief(v, 80)}" for v in c.asked), *c.errors]),
            )
            for c in checkpoints
        ),
    )


@desk_command("state")
@click.argument("thread")
@click.option("--at", metavar="CHECKPOINT", help="An earlier checkpoint, from `history`.")
@click.option("--json", is_flag=True, expose_value=False, hidden=True)
async def state(desk: "Desk", thread: str, at: str | None) -> None:
    """The values of a thread's state, as JSON."""
    from hitl_tui.cli import output
    from hitl_tui.cli.show import state_json
    from hitl_tui.model import Refused
    from hitl_tui.render.values import missing_lines

    found = await desk.state(await desk.thread(thread), at)
    if "*" in found.missing:
        raise Refused(found.missing["*"])
    output.print_json(state_json(found))
    if found.missing:
        output.print_lines(missing_lines(found), err=True)


@desk_command("log")
@click.argument("filter", nargs=-1)
@click.option("--thread", help="Only this thread.")
@json_option
async def log(desk: "Desk", filter: tuple[str, ...], thread: str | None, as_json: bool) -> None:
    """The journal of decisions, oldest first.

    \b
    FILTER is words to find, and terms that must all hold:
      by:ada  decision:reject  outcome:failed  graph:refund  node:review
      thread:order-7  age:<1d
    """
    from hitl_tui.cli import output
    from hitl_tui.desk.filters import select_entries
    from hitl_tui.render.results import sent_in_brief

    await desk.source.check()
    entries = select_entries(await desk.log(thread), " ".join(filter))
    if as_json:
        output.print_json([output.entry_json(entry) for entry in entries])
        return
    output.print_table(
        ("TIME", "BY", "DECISION", "THREAD", "OUTCOME", "SENT"),
        (
            (
                output.local_time(e.at),
                e.by,
                e.decision,
                e.thread_id,
                e.outcome or "",
                f"{sent_in_brief(e)}  {e.message}".rstrip(),
            )
            for e in entries
        ),
    )
