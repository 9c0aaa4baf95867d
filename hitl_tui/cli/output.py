"""What commands print: JSON documents, tables and lines."""

import os
import shutil
import sys
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any

import click

from hitl_tui.model import Checkpoint, Entry, Pause, Result, State, Thread
from hitl_tui.model.text import one_line, to_json

if TYPE_CHECKING:
    from hitl_tui.render.lines import Line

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


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Rich's own table takes seconds over thousands of rows."""
    from rich.cells import cell_len, set_cell_size

    table = [header, *([one_line(cell) for cell in row] for row in rows)]
    widths = [min(max(cell_len(row[i]) for row in table), 40) for i in range(len(header) - 1)]
    screen = shutil.get_terminal_size().columns if sys.stdout.isatty() else 0
    lines = []
    for *cells, last in table:
        start = "".join(
            c + " " * max(w - cell_len(c), 0) + "  " for c, w in zip(cells, widths, strict=True)
        )
        room = max(screen - cell_len(start), 30)
        lines.append(
            start
            + (set_cell_size(last, room - 1) + "…" if screen and cell_len(last) > room else last)
        )
    lines[0] = lines[0] if os.environ.get("NO_COLOR") else click.style(lines[0], bold=True)
    click.echo("\n".join(lines))


def local_time(moment: datetime) -> str:
    return f"{moment.astimezone():%Y-%m-%d %H:%M:%S}"


def pause_json(pause: Pause) -> dict[str, Any]:
    return {
        "id": pause.id,
        "thread_id": pause.thread_id,
        "graph": pause.graph,
        "kind": pause.kind,
        "node": pause.node,
        "path": pause.stored.where,
        "next": pause.next,
        "value": pause.value,
        "decisions": pause.decisions,
        "paused_at": pause.paused_at.isoformat(),
        "checkpoint_id": pause.stored.checkpoint_id,
        "error": pause.error,
        "problem": pause.stored.problem,
    }


def state_json(state: State) -> dict[str, Any]:
    return state.values | {key: f"<not shown. {why}>" for key, why in state.missing.items()}


def thread_json(thread: Thread) -> dict[str, Any]:
    return {
        "thread_id": thread.id,
        "graph": thread.graph,
        "status": thread.status,
        "pauses": len(thread.pauses),
        "step": thread.step,
        "checkpoint_id": thread.head,
        "updated_at": thread.updated_at.isoformat(),
    }


def checkpoint_json(checkpoint: Checkpoint) -> dict[str, Any]:
    fields = vars(checkpoint) | {"created_at": checkpoint.created_at.isoformat()}
    return {name: value for name, value in fields.items() if name != "summary"}


def result_json(result: Result) -> dict[str, Any]:
    fields = result.model_dump(include={"thread_id", "outcome", "ran", "detail", "traceback"})
    return fields | {"pauses": [pause_json(pause) for pause in result.pauses]}


def entry_json(entry: Entry) -> dict[str, Any]:
    same = "pause_id thread_id checkpoint_id graph node kind decision message shown by outcome"
    return {key: getattr(entry, key) for key in (*same.split(), "detail", "ran")} | {
        "action": entry.action.kind,
        "sent": entry.action.value,
        "update": entry.action.update,
        "at": entry.at.isoformat(),
        "encrypted": entry.sealed is not None,
    }
