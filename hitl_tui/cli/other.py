"""The app, the demo, and help with setting up."""

import sys
from collections.abc import Callable
from tempfile import TemporaryDirectory
from typing import Any

import click
from click.shell_completion import get_completion_class
from rich.text import Text

from hitl_tui.cli import demo as examples
from hitl_tui.cli.common import common_options, desk_command, fail, given_options, run_with_desk
from hitl_tui.cli.output import print_lines
from hitl_tui.interface import Desk
from hitl_tui.model.text import one_line, visible
from hitl_tui.render.lines import Line, indented, say


def open_app(opener: Callable[[], Desk], beside: Callable[[Desk], Any] | None = None) -> None:
    async def work(desk: Desk) -> int | None:
        await desk.check()
        if not (sys.stdin.isatty() and sys.stdout.isatty()):
            fail("The app needs a terminal. For scripts there are commands: see --help.")
        from hitl_tui.ui.app import run_app

        return await run_app(desk, beside)

    run_with_desk(opener, work)


@click.command()
@common_options
def demo() -> None:
    """The app on the example graphs, with runs arriving live. Needs no key and no network."""
    with TemporaryDirectory(prefix="hitl-demo-", ignore_cleanup_errors=True) as folder:
        open_app(lambda: examples.set_up(folder, given_options().get("db")), examples.keep_arriving)


@desk_command("doctor")
async def doctor(desk: Desk) -> int:
    """Check the settings, the graphs and the database, and say how to fix what is wrong."""
    signs = {"ok": ("✓", "green"), "note": ("·", "yellow"), "problem": ("✗", "red")}
    status = 0
    async for level, subject, text in desk.examine():
        sign, style = signs[level]
        first, _, rest = text.partition("\n")
        lead = Text(f"{sign} {one_line(subject):10} ", style)
        more = indented(say(rest), " " * 13) if rest else ()
        print_lines([Line(Text(visible(first)), lead), *more])
        status = 2 if level == "problem" else status
    return status


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(shell: str) -> None:
    """Print a shell's completion script. In ~/.bashrc: eval "$(hitl-tui completion bash)"."""
    kind, root = get_completion_class(shell), click.get_current_context().find_root().command
    assert kind
    click.echo(kind(root, {}, "hitl-tui", "_HITL_TUI_COMPLETE").source())
