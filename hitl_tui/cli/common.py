"""What all commands share: the global options, a desk, and errors without tracebacks."""

import asyncio
import shlex
import signal
import sys
from collections.abc import Awaitable, Callable
from functools import partial, wraps
from typing import Any, NoReturn, TypeVar

import click

from hitl_tui.interface import Desk, open_desk
from hitl_tui.model import WAITING_FOR_RUNS, Refused, Stale
from hitl_tui.model.redact import without_password
from hitl_tui.model.text import MAX_TYPED_BYTES, check_value, parse_json, path_of, visible
from hitl_tui.render.hints import FOR_COMMANDS, with_hint

F = TypeVar("F", bound=Callable[..., Any])
Status = Awaitable[int | None]  # A command may return its exit status.
flag = partial(click.option, is_flag=True)
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")


def _keep(context: click.Context, option: click.Parameter, value: Any) -> None:
    kept = context.meta.setdefault("hitl", {"graphs": ()})
    if value == "":  # This is what a shell variable gives if it is not set.
        raise click.BadParameter("it is empty.")
    if value:
        kept[option.name] = kept["graphs"] + value if option.name == "graphs" else value


def common_options(command: F) -> F:
    """Adds the options that work both before and after a command's name."""
    option = partial(click.option, expose_value=False, callback=_keep)
    path = partial(option, type=click.Path())
    spec = "A graph, as file.py:attr or package.module:attr. Repeatable."
    for add in (
        option("--read-only", is_flag=True, help="Decide nothing, and run no graph code."),
        path("--python", help="The interpreter for graphs [.venv, else ours]."),
        path("--config", metavar="FILE", help="A hitl.toml or langgraph.json."),
        option("--graph", "graphs", multiple=True, metavar="[NAME=]SPEC", help=spec),
        option("--server", metavar="URL", help="A LangGraph Agent Server, in place of --db."),
        path("--db", metavar="PATH|URL", help="The checkpoints [checkpoints.db]."),
    ):
        command = add(command)
    return command


def given_options() -> dict[str, Any]:
    return dict(click.get_current_context().meta["hitl"])


def options_as_typed() -> str:
    """The global options, to end a suggested command so that it works when pasted."""
    given = given_options()
    pairs = [("graph", spec) for spec in given.pop("graphs")] + list(given.items())
    return "".join(f" --{k} {shlex.quote(without_password(v))}" for k, v in pairs if v is not True)


def fail(message: str, status: int = 2) -> NoReturn:
    click.echo(f"hitl-tui: {visible(message)}", err=True)
    sys.exit(status)


def run_with_desk(opener: Callable[[], Desk], work: Callable[[Desk], Status]) -> None:
    async def main() -> int | None:
        task, loop = asyncio.current_task(), asyncio.get_running_loop()
        assert task
        # As with Ctrl-C: begin nothing more, and let the runs in flight finish and settle.
        for name in {"SIGHUP", "SIGTERM"} & set(dir(signal)):
            signal.signal(getattr(signal, name), lambda *_: loop.call_soon_threadsafe(task.cancel))
        async with opener() as desk:
            try:
                return await work(desk)
            finally:
                if desk.info.is_running:
                    click.echo(WAITING_FOR_RUNS, err=True)

    try:
        sys.exit(asyncio.run(main()) or 0)
    except Refused as error:
        fail(with_hint(str(error), error.code, FOR_COMMANDS), 3 if isinstance(error, Stale) else 2)
    except (KeyboardInterrupt, asyncio.CancelledError):
        sys.exit(130)


def desk_command(name: str) -> Callable[[Callable[..., Status]], click.Command]:
    """Makes a command of `async def command(desk, ...)`, which may return an exit status."""

    def decorate(function: Callable[..., Status]) -> click.Command:
        @wraps(function)
        def command(**arguments: Any) -> None:
            try:
                check_value([*arguments.values(), *given_options().values()])
            except ValueError:
                fail("An argument is not valid UTF-8 text.")
            run_with_desk(partial(open_desk, **given_options()), partial(function, **arguments))

        return common_options(click.command(name)(command))

    return decorate


def read_json(argument: str, what: str) -> Any:
    """A literal, @file, or - for standard input."""
    if argument != "-" and not argument.startswith("@"):
        return parse_json(argument, what)
    name = "-" if argument == "-" else str(path_of(argument[1:]))
    what = "Standard input" if argument == "-" else name
    try:
        with click.open_file(name, encoding="utf-8-sig") as file:
            return parse_json(file.read(MAX_TYPED_BYTES + 1), what)
    except OSError as error:
        raise Refused(f"Cannot read {what}: {error.strerror}.") from None
    except UnicodeError:
        raise Refused(f"{what} is not UTF-8 text. Save it as UTF-8.") from None


def read_update(argument: str | None) -> dict[str, Any] | None:
    update = None if argument is None else read_json(argument, "--update")
    if argument is not None and not isinstance(update, dict):
        raise Refused("--update must be a JSON object, with the state's fields as its keys.")
    return update
