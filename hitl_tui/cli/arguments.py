"""Care for the whole command line: no option is silently dropped, and no password is shown."""

import copy
import json
import os
import sys
from contextlib import suppress
from typing import Any

import click

from hitl_tui.model.redact import without_password

Given = tuple[click.Option, Any]
HIDDEN = "HITL_TUI_ARGUMENTS"


def private_arguments() -> list[str]:
    """Every user of a machine can read a process's arguments, so start again if one is secret."""
    if HIDDEN in os.environ:
        return list(json.loads(os.environ.pop(HIDDEN)))
    arguments = sys.argv[1:]
    if os.name == "posix" and any(without_password(each) != each for each in arguments):
        environment = os.environ | {HIDDEN: json.dumps(arguments)}
        with suppress(OSError):  # The arguments may be too long for one variable.
            os.execve(sys.executable, [sys.executable, "-P", "-m", "hitl_tui"], environment)
    return arguments


class CheckedGroup(click.Group):
    """Click keeps the last value of a repeated option, and quotes stray words in its errors."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if not ctx.resilient_parsing:  # Click sets this while a shell completes a word.
            self._refuse_repeats(ctx, args)
        return super().parse_args(ctx, args)

    def _refuse_repeats(self, ctx: click.Context, args: list[str]) -> None:
        given, rest = _options_given(self, args)
        if command := self.get_command(ctx, rest[0]) if rest else None:
            given += _options_given(command, rest[1:])[0]
        for name in dict.fromkeys(option.name for option, _ in given):
            same = [(option, value) for option, value in given if option.name == name]
            if len({value for _, value in same}) > 1:
                flags = sorted({option.opts[-1] for option, _ in same})
                if len(flags) > 1:
                    ctx.fail(f"Give {' or '.join(flags)}, not both.")
                ctx.fail(f"{flags[0]} is given more than once, with different values. Give one.")

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except click.UsageError as error:
            raise click.UsageError(without_password(error.format_message()), error.ctx) from None


def _options_given(command: click.Command, args: list[str]) -> tuple[list[Given], list[str]]:
    """Every value of the options that take only one, and the words that are not options."""
    options = [copy.copy(each) for each in command.params if isinstance(each, click.Option)]
    single = [option for option in options if not option.multiple]
    for option in single:
        option.multiple = True
    # Click's own parser reads them, and leaves any other mistake for the real parse to report.
    lenient = click.Context(command, resilient_parsing=True, **command.context_settings)
    parser = click.Command(None, params=[*options]).make_parser(lenient)
    values, rest, order = parser.parse_args(list(args))
    return [(o, values[o.name].pop(0)) for o in order if o in single and o.name], rest
