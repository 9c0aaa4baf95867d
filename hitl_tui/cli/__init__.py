"""The command line: thin commands over the desk. Rich and Textual are imported only when needed."""

import gc
import io
import sys

import click

from hitl_tui.cli import browse, decide, other, watching
from hitl_tui.cli.arguments import CheckedGroup, private_arguments
from hitl_tui.cli.common import common_options, given_desk


@click.group(
    cls=CheckedGroup,
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"]},
)
@common_options
@click.version_option(package_name="hitl-tui", message="%(package)s %(version)s")
@click.pass_context
def cli(context: click.Context) -> None:
    """The review desk for paused LangGraph runs. With no command, opens the app.

    \b
    Exit status:
      0  done: the run finished, stopped or paused again
      1  the graph failed
      2  bad usage or input; nothing was sent
      3  the pause is no longer what was shown; the decision was not delivered
    """
    if context.invoked_subcommand is None:
        other.open_app(given_desk)


for module in (browse, decide, other, watching):
    for command in vars(module).values():
        if isinstance(command, click.Command):
            cli.add_command(command)


def main() -> None:
    # A large inbox is millions of lasting objects, which the default would search over and over.
    gc.set_threshold(50_000)
    if isinstance(sys.stdout, io.TextIOWrapper):  # A pipe on Windows cannot encode ✓.
        sys.stdout.reconfigure(errors="backslashreplace")
    cli(private_arguments(), prog_name="hitl-tui")
