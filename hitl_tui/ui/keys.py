"""Help, the command palette and the keymap, all read from the widgets' own bindings."""

from collections.abc import Iterator, Mapping
from typing import Any

from rich.text import Text
from textual.app import App
from textual.binding import Binding

from hitl_tui.model import Refused
from hitl_tui.render.lines import KINDS, Line, heading, say
from hitl_tui.ui.editor import Editor
from hitl_tui.ui.history import HistoryScreen
from hitl_tui.ui.inbox_view import InboxView
from hitl_tui.ui.pickers import Calls
from hitl_tui.ui.rows import Rows
from hitl_tui.ui.runs_view import RunsView


def bindings_by_place(app: App[Any]) -> dict[str, list[Binding]]:
    places: dict[str, Any] = {"Inbox": InboxView, "Everywhere": type(app), "Lists": Rows}
    places |= {"Editor": Editor, "Calls, one by one": Calls, "History": HistoryScreen}
    places |= {"Runs": RunsView}
    return {name: list(widget.BINDINGS) for name, widget in places.items()}


def check_keymap(app: App[Any], keymap: Mapping[str, str]) -> None:
    ids = {each.id for place in bindings_by_place(app).values() for each in place if each.id}
    for name in keymap.keys() - ids:
        raise Refused(f"[keys] in hitl.toml has no {name}. It has {', '.join(sorted(ids))}.")


def help_lines(app: App[Any], keymap: Mapping[str, str]) -> Iterator[Line]:
    signs = [(f"{sign} {kind}  ", style) for kind, (sign, style) in KINDS.items()]
    yield Line(Text.assemble(*signs))
    for place, bindings in bindings_by_place(app).items():
        yield from heading(place)
        for binding in bindings:
            keys = keymap.get(binding.id or "", binding.key).split(",")
            shown = " ".join(app.get_key_display(Binding(key.strip(), "")) for key in keys)
            yield Line(Text(binding.tooltip or binding.description), Text(f"  {shown:12}", "blue"))
    yield from heading("Keys can be changed under [keys] in hitl.toml.", "dim")
    yield from say("Tab moves between panes, and ^p finds any command.", "dim")
