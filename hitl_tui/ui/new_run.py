"""Starting a run."""

import uuid
from collections.abc import Iterable
from typing import Any

from rich.text import Text
from textual import work
from textual.binding import Binding
from textual.widget import Widget
from textual.widgets import Input

from hitl_tui.model import Refused
from hitl_tui.model.text import one_line
from hitl_tui.render.lines import say
from hitl_tui.ui.dialogs import Dialog
from hitl_tui.ui.editor import Editing, Editor
from hitl_tui.ui.page import Page
from hitl_tui.ui.rows import Rows
from hitl_tui.ui.session import session_of


class NewRun(Dialog[None]):
    BINDINGS = [Binding("enter", "choose", "Choose")]

    def __init__(self) -> None:
        super().__init__("New run")
        self.rows = Rows[str](str, lambda name, _: Text(f" {one_line(name)}"))
        self.thread = Input(placeholder="Thread id (leave empty for a new one)", compact=True)
        self.note = Page()

    def body(self) -> Iterable[Widget]:
        return self.rows, self.thread, self.note

    def on_mount(self) -> None:
        names = session_of(self).desk.info.graphs
        self.rows.styles.height = min(len(names), 6)
        self.rows.show(names)
        self.note.show(lambda: say("Choose a graph with Enter.", "dim"))
        if len(names) == 1:
            self.action_choose()

    def on_rows_opened(self) -> None:
        self.action_choose()

    async def on_rows_moved(self) -> None:
        await self.query(Editor).remove()
        self.note.display = True

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "choose" or self.rows.has_focus

    @work(exclusive=True)
    async def action_choose(self) -> None:
        desk, name = session_of(self).desk, str(self.rows.current)
        self.note.show(lambda: say("Loading the graph…", "dim"))
        try:
            draft = await desk.input_draft(name)
        except Refused as error:
            return self.note.show(lambda why=str(error): say(why, "red"))  # type: ignore[misc]
        fields = draft.fields

        def check(value: Any) -> str:
            if fields and isinstance(value, dict) and (unknown := value.keys() - set(fields)):
                raise Refused(f"The input has no field {min(unknown)}. It has {', '.join(fields)}.")
            others = [key for key in fields if isinstance(value, dict) and key not in value]
            return one_line(f"It also takes {', '.join(others)}.") if others else ""

        await self.on_rows_moved()
        self.note.display, self._graph = False, name  # The cursor may have moved meanwhile.
        editing = Editing(f"Input of {name}", (f"Run {name}", "input"), draft, check)
        await self.query_one(".dialog").mount(Editor(editing))

    def on_editor_sent(self, event: Editor.Sent) -> None:

        thread_id = self.thread.value.strip() or str(uuid.uuid4())
        if self.app.screen is self:
            session_of(self).outbox.start(self._graph, event.value, thread_id)
        self.finish(None)
