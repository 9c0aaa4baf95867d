"""The commands that run a graph."""

import sys
import uuid
from typing import Any

import click

from hitl_tui.cli.common import F, desk_command, read_json, read_update
from hitl_tui.cli.sending import Reporter, send_decision
from hitl_tui.interface import Desk
from hitl_tui.model import Decision, Refused
from hitl_tui.model.text import visible

SOURCES = "a literal, @file, or - for standard input"
ids_argument = click.argument("ids", metavar="ID... | --all [FILTER]", nargs=-1)
all_option = click.option("--all", "every", is_flag=True, help="Every pause that matches FILTER.")
value_option = click.option("--value", metavar="JSON", help=f"The resume value: {SOURCES}.")
update_option = click.option("--update", metavar="JSON", help="State fields to write first.")
as_option = click.option("--as", "graph", metavar="GRAPH", help="The graph, where several fit.")
remember_option = click.option(
    "--remember", is_flag=True, help="Keep --value or --ignore for this node, in hitl.toml."
)
ignore_option = click.option(
    "--ignore", multiple=True, metavar="FIELD", help="A payload field that may differ on resume."
)
events_option = click.option(
    "--events", "output", flag_value="events", help="Print the run as AG-UI events, one to a line."
)
json_option = click.option("--json", "output", flag_value="json", help="Print one JSON document.")
force_option = click.option(
    "--force", is_flag=True, help="Accept the risk that the refusal named. One pause at a time."
)


def deciding_options(command: F) -> F:
    return ignore_option(force_option(as_option(json_option(events_option(command)))))


def _given(value: str | None) -> dict[str, Any]:
    return {} if value is None else {"value": read_json(value, "--value")}


@desk_command("run")
@click.argument("name", metavar="GRAPH")
@click.option("--input", "value", metavar="JSON", required=True, help=f"The input: {SOURCES}.")
@click.option("--thread", metavar="ID", help="The thread to run on [a new one].")
@json_option
@events_option
async def run(desk: Desk, name: str, value: str, thread: str | None, output: str | None) -> int:
    """Start a run of a configured graph. Creates the database if need be."""

    given, thread = read_json(value, "--input"), thread or str(uuid.uuid4())
    reporter = Reporter(desk, output, thread)
    return await reporter.report(
        await desk.start(name, given, thread, reporter.listener, reporter.detail)
    )


@desk_command("approve")
@ids_argument
@all_option
@value_option
@remember_option
@update_option
@deciding_options
async def approve(
    desk: Desk,
    ids: tuple[str, ...],
    every: bool,
    value: str | None,
    update: str | None,
    output: str | None,
    **options: Any,
) -> int:
    """Say yes to questions, or continue at breakpoints.

    Where a graph's "yes" is not known, nothing is sent: approve prints what the node was told
    before and its code, and you give the value with --value.
    """

    decision = Decision(verb="approve", update=read_update(update), **_given(value), **options)
    return await send_decision(desk, ids, every, decision, output)


@desk_command("reject")
@ids_argument
@all_option
@click.option(
    "-m", "--message", default="", help="Why. For the journal, and a graph that takes it."
)
@click.option("--stop", is_flag=True, help='End the thread, even if the graph has a "no".')
@value_option
@remember_option
@deciding_options
async def reject(
    desk: Desk,
    ids: tuple[str, ...],
    every: bool,
    value: str | None,
    output: str | None,
    **options: Any,
) -> int:
    """Say no. Where a graph's "no" is not known, this stops the thread.

    To take the graph's own rejection branch instead, give its "no" with --value, in which
    {message} stands for the message. `show` tells what each decision would do.
    """

    decision = Decision(verb="reject", **_given(value), **options)
    return await send_decision(desk, ids, every, decision, output)


@desk_command("answer")
@click.argument("id")
@click.argument("value", metavar="JSON", required=False)
@click.option("--text", help="Plain text, in place of JSON. To a tool call, a reply.")
@remember_option
@deciding_options
async def answer(
    desk: Desk, id: str, value: str | None, text: str | None, output: str | None, **options: Any
) -> int:
    """Answer a question with any value: a literal, @file, or - for standard input."""

    if value is not None and text is None:
        try:
            given = read_json(value, "The answer")
        except Refused as error:
            raise Refused(
                f"{error}{' For plain text, use --text.' * value[:1].isalpha()}"
            ) from None
    elif text is not None and value is None:
        given = desk.value_for(await desk.find(id), text)
    else:
        raise Refused("Give the answer either as JSON or with --text.")
    return await send_decision(
        desk, [id], False, Decision(verb="answer", value=given, **options), output
    )


answer.context_settings["ignore_unknown_options"] = True  # so that -5 is a number


@desk_command("retry")
@click.argument("id")
@click.option("--ask-again", is_flag=True, help="Go back to the question, to answer it anew.")
@update_option
@deciding_options
async def retry(desk: Desk, id: str, update: str | None, output: str | None, **options: Any) -> int:
    """Run a failed node again, or repeat an unconfirmed decision."""

    decision = Decision(verb="retry", update=read_update(update), **options)
    return await send_decision(desk, [id], False, decision, output)


@desk_command("fork")
@click.argument("thread")
@click.argument("checkpoint")
@update_option
@as_option
@click.option("-y", "--yes", is_flag=True, help="Do not ask first.")
@json_option
@events_option
async def fork(
    desk: Desk,
    thread: str,
    checkpoint: str,
    update: str | None,
    graph: str | None,
    yes: bool,
    output: str | None,
) -> int:
    """Run a thread again from an earlier checkpoint. Its questions are asked anew."""

    proposal = await desk.propose_fork(
        await desk.thread(thread), checkpoint, read_update(update), graph
    )
    click.echo(visible(proposal.warning), err=True)
    if not yes and sys.stdin.isatty() and not click.confirm("Fork?", err=True):
        raise Refused("Nothing was run.")
    reporter = Reporter(desk, output, thread)
    return await reporter.report(
        await desk.commit(proposal, listener=reporter.listener, detail=reporter.detail)
    )


@desk_command("archive")
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
@click.option("--restore", is_flag=True, help="Bring them back. `list is:archived` shows them.")
async def archive(desk: Desk, ids: tuple[str, ...], restore: bool) -> None:
    """Hide abandoned pauses from the inbox. Their threads are not touched."""
    await desk.archive([await desk.find(id) for id in ids], not restore)
    click.echo(f"{'Restored' if restore else 'Archived'} {', '.join(ids)}.")
