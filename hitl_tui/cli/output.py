"""What commands print: JSON documents, tables and lines."""

import os
import shutil
import sys
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any, TypeVar

import click

from hitl_tui.model import Checkpoint, Entry, Event, Pause, Result, State, Thread
from hitl_tui.model.text import one_line, to_json, visible

if TYPE_CHECKING:
    from hitl_tui.render.lines import Line

T = TypeVar("T")
STATUSES = {"failed": 1, "cancelled": 1, "unconfirmed": 1, "refused": 2}


def status_of(result: Result) -> int:
    return 0 if result.ok else STATUSES.get(result.outcome, 3)


def print_json(document: Any) -> None:
    # Indenting takes Python's slow encoder, which only a person reading it needs.
    click.echo(to_json(document, indent=2 if sys.stdout.isatty() else None).encode())


def print_lines(lines: "Iterable[Line]", err: bool = False) -> None:
    from rich.console import Console
    from rich.text import Text

    from hitl_tui.render.lines import wrap

    console = Console(stderr=err, soft_wrap=True)
    width = console.width if console.is_terminal else 1 << 20
    for line in lines:
        if console.is_terminal:
            console.print(Text("\n").join(wrap(line, width, console)))
        else:
            click.echo(line.gutter.plain + line.lead.plain + line.body.plain, err=err)


def print_table(header: str, items: Iterable[T], row: Callable[[T], Sequence[str]]) -> None:
    """Rich's own table takes seconds over thousands of rows."""
    from rich.cells import cell_len, set_cell_size

    table = [header.split(), *([*map(one_line, row(item))] for item in items)]
    widths = [min(max(map(cell_len, column)), 40) for column in zip(*table, strict=True)]
    screen = shutil.get_terminal_size().columns if sys.stdout.isatty() else 0
    lines = []
    for *cells, last in table:
        padded = (c + " " * (w - cell_len(c)) + "  " for c, w in zip(cells, widths, strict=False))
        room = max(screen - cell_len(start := "".join(padded)), 30)
        is_cut = screen and cell_len(last) > room
        lines.append(start + (set_cell_size(last, room - 1) + "…" if is_cut else last))
    lines[0] = lines[0] if os.environ.get("NO_COLOR") else click.style(lines[0], bold=True)
    click.echo("\n".join(lines))


def _fields(source: object, names: str) -> dict[str, Any]:
    found = ((name, getattr(source, name)) for name in names.split())
    return {name: v.isoformat() if isinstance(v, datetime) else v for name, v in found}


def pause_json(pause: Pause) -> dict[str, Any]:
    own = _fields(pause, "id thread_id graph kind node next value decisions paused_at error")
    return own | _fields(pause.stored, "checkpoint_id problem") | {"path": pause.stored.where}


def state_json(state: State) -> dict[str, Any]:
    return state.values | {key: f"<not shown. {why}>" for key, why in state.missing.items()}


def thread_json(thread: Thread) -> dict[str, Any]:
    named = {"thread_id": thread.id, "pauses": len(thread.pauses), "checkpoint_id": thread.head}
    return named | _fields(thread, "graph status step updated_at")


def checkpoint_json(checkpoint: Checkpoint) -> dict[str, Any]:
    return _fields(checkpoint, " ".join(name for name in vars(checkpoint) if name != "summary"))


def result_json(result: Result) -> dict[str, Any]:
    fields = _fields(result, "thread_id outcome ran detail traceback")
    return fields | {"pauses": [pause_json(pause) for pause in result.pauses]}


def entry_json(entry: Entry) -> dict[str, Any]:
    fields = _fields(entry, "pause_id thread_id checkpoint_id graph node kind decision message")
    fields |= _fields(entry, "shown by outcome detail ran at") | {"encrypted": bool(entry.sealed)}
    action = entry.action
    return fields | {"action": action.kind, "sent": action.value, "update": action.update}


def echo_event(event: Event) -> None:
    if event.kind in ("printed", "remark"):
        click.echo(visible(event.text), nl=event.kind == "remark", err=True)
