"""The commands that run a graph."""

import sys
import uuid
from collections.abc import Sequence
from typing import Any

import click

from hitl_tui.cli.common import F, desk_command, flag, read_json, read_update
from hitl_tui.cli.sending import Reporter, send_decision
from hitl_tui.interface import Desk
from hitl_tui.model import Decision, Refused, Verb
from hitl_tui.model.text import visible

SOURCES = "a literal, @file, or - for standard input"
ids_argument = click.argument("ids", metavar="ID... | --all [FILTER]", nargs=-1)
all_option = click.option("--all", "every", is_flag=True, help="Every pause that matches FILTER.")
value_option = click.option("--value", metavar="JSON", help=f"The resume value: {SOURCES}.")
update_option = click.option("--update", metavar="JSON", help="State fields to write first.")
as_option = click.option("--as", "graph", metavar="GRAPH", help="The graph, where several fit.")
remember_option = flag("--remember", help="Decide this node so from now on, through hitl.toml.")
ignore_option = click.option(
    "--ignore", multiple=True, metavar="FIELD", help="A payload field that may differ on resume."
)
events_option = flag("--events", "form", flag_value="events", help="Print a line per AG-UI event.")
json_option = flag("--json", "form", flag_value="json", help="Print one JSON document.")
force_option = flag("--force", help="Accept the risk that the refusal named. One pause at a time.")


def deciding_options(command: F) -> F:
    return ignore_option(force_option(as_option(json_option(events_option(command)))))


async def _decide(desk: Desk, verb: Verb, ids: Sequence[str], **given: Any) -> int:
    """Apart from --all and the form of the output, the options are the fields of the decision."""
    every, form = given.pop("every", False), given.pop("form")
    update = read_update(given.pop("update", None))
    if (value := given.pop("value", None)) is not None:
        given["value"] = read_json(value, "--value")
    return await send_decision(desk, ids, every, Decision(verb=verb, update=update, **given), form)


@desk_command("run")
@click.argument("name", metavar="GRAPH")
@click.option("--input", "value", metavar="JSON", required=True, help=f"The input: {SOURCES}.")
@click.option("--thread", metavar="ID", help="The thread to run on [a new one].")
@json_option
@events_option
async def run(desk: Desk, name: str, value: str, thread: str | None, form: str | None) -> int:
    """Start a run of a configured graph. Creates the database if need be."""
    given, thread = read_json(value, "--input"), thread or str(uuid.uuid4())
    reporter = Reporter(desk, form, thread)
    return await reporter.report(await desk.start(name, given, thread, reporter.listener))


@desk_command("approve")
@ids_argument
@all_option
@value_option
@remember_option
@update_option
@deciding_options
async def approve(desk: Desk, **options: Any) -> int:
    """Say yes to questions, or continue at breakpoints.

    Where a graph's "yes" is not known, nothing is sent: approve prints what the node was told
    before and its code, and you give the value with --value.
    """
    return await _decide(desk, "approve", **options)


@desk_command("reject")
@ids_argument
@all_option
@click.option("-m", "--message", default="", help="Why. It is logged, and the graph may get it.")
@click.option("--stop", is_flag=True, help='End the thread, even if the graph has a "no".')
@value_option
@update_option
@remember_option
@deciding_options
async def reject(desk: Desk, **options: Any) -> int:
    """Say no.

    Where a graph's "no" is not known, nothing is sent. Give it with --value, in which {message}
    stands for the message, or end the thread with --stop. `show` tells what each decision would do.
    """
    return await _decide(desk, "reject", **options)


@desk_command("answer")
@click.argument("id")
@click.argument("value", metavar="JSON", required=False)
@click.option("--text", help="Plain text, in place of JSON. To a tool call, a reply.")
@remember_option
@deciding_options
async def answer(desk: Desk, id: str, value: str | None, text: str | None, **options: Any) -> int:
    """Answer a question with any value: a literal, @file, or - for standard input."""
    if value is not None and text is None:
        try:
            given = read_json(value, "The answer")
        except Refused as error:
            hint = " For plain text, use --text." if value[:1].isalpha() else ""
            raise Refused(f"{error}{hint}") from None
    elif text is not None and value is None:
        given = desk.value_for(await desk.find(id), text)
    else:
        raise Refused("Give the answer either as JSON or with --text.")
    form, decision = options.pop("form"), Decision(verb="answer", value=given, **options)
    return await send_decision(desk, [id], False, decision, form)


answer.context_settings["ignore_unknown_options"] = True  # This lets -5 be an answer.


@desk_command("retry")
@click.argument("id")
@click.option("--ask-again", is_flag=True, help="Go back to the question, to answer it anew.")
@update_option
@deciding_options
async def retry(desk: Desk, id: str, **options: Any) -> int:
    """Run a failed node again, or repeat an unconfirmed decision."""
    return await _decide(desk, "retry", [id], **options)


@desk_command("fork")
@click.argument("thread")
@click.argument("checkpoint")
@update_option
@as_option
@click.option("-y", "--yes", is_flag=True, help="Do not ask first.")
@json_option
@events_option
async def fork(desk: Desk, thread: str, checkpoint: str, yes: bool, **options: Any) -> int:
    """Run a thread again from an earlier checkpoint. Its questions are asked anew."""
    found, update = await desk.thread(thread), read_update(options["update"])
    proposal = await desk.propose_fork(found, checkpoint, update, options["graph"])
    click.echo(visible(proposal.warning), err=True)
    if not yes and sys.stdin.isatty() and not click.confirm("Fork?", err=True):
        raise Refused("Nothing was run.")
    reporter = Reporter(desk, options["form"], thread)
    return await reporter.report(await desk.commit(proposal, listener=reporter.listener))


@desk_command("archive")
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
@click.option("--restore", is_flag=True, help="Bring them back. `list is:archived` shows them.")
async def archive(desk: Desk, ids: tuple[str, ...], restore: bool) -> None:
    """Hide abandoned pauses from the inbox. Their threads are not touched."""
    await desk.archive([await desk.find(id) for id in ids], not restore)
    click.echo(f"{'Restored' if restore else 'Archived'} {', '.join(ids)}.")
