"""The command line: thin commands over the desk."""

import gc
import io
import sys
from importlib import import_module

import click

from hitl_tui.cli.arguments import CheckedGroup, private_arguments
from hitl_tui.cli.common import common_options, given_options
from hitl_tui.interface import open_desk


class Commands(CheckedGroup):
    """A command's module is imported only when it is needed, so `list --json` never loads Rich."""

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        for module in ("browse", "show", "decide", "watching", "other"):
            if name not in self.commands:
                members = vars(import_module(f"hitl_tui.cli.{module}")).values()
                found = (each for each in members if isinstance(each, click.Command))
                self.commands.update((str(each.name), each) for each in found)
        return self.commands.get(name)

    def list_commands(self, ctx: click.Context) -> list[str]:
        self.get_command(ctx, "")  # No command has this name, so every module is imported.
        return sorted(self.commands)


@click.group(
    cls=Commands,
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
        from hitl_tui.cli.other import open_app

        open_app(lambda: open_desk(**given_options()))


def main() -> None:
    # A large inbox is millions of lasting objects, which the default would search over and over.
    gc.set_threshold(50_000)
    if isinstance(sys.stdout, io.TextIOWrapper):  # A pipe on Windows cannot encode ✓.
        sys.stdout.reconfigure(errors="backslashreplace")
    cli(private_arguments(), prog_name="hitl-tui")
