"""Small widgets of a line or two."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from rich.console import Group
from rich.text import Text
from textual import events
from textual.binding import Binding
from textual.message import Message
from textual.widget import Widget
from textual.widgets import Input, Static

from hitl_tui.ui.drawn import Drawn


class Bar(Drawn):
    """Text on the left and on the right. Changing it never lays the screen out again."""

    DEFAULT_CSS = "Bar { height: 1; }"

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.left, self.right = Text(), Text()

    def show(self, left: Text | None = None, right: Text | None = None) -> None:
        left, right = self.left if left is None else left, self.right if right is None else right
        if (left, right, left.style) != (self.left, self.right, self.left.style):
            self.left, self.right = left, right
            self.refresh()

    def line(self, y: int, width: int) -> Text:
        left, right = self.left.copy(), self.right.copy()
        right.truncate(max(width - left.cell_len - 2, width // 2), overflow="ellipsis")
        left.truncate(max(width - right.cell_len - bool(right), 1), overflow="ellipsis")
        return Text.assemble(left, " " * (width - left.cell_len - right.cell_len), right)


class TabBar(Bar):
    @dataclass
    class Chosen(Message):
        index: int

    _ends: Sequence[int] = ()

    def show_tabs(self, labels: Sequence[str], active: int, before: Text | None = None) -> None:
        text = Text.assemble(before or "")
        self._ends = [text.cell_len]
        for index, label in enumerate(labels):
            text.append(label, "bold blue underline" if index == active else "dim").append("   ")
            self._ends.append(text.cell_len)
        text.rstrip()
        self.show(text)

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        for index, end in enumerate(self._ends[1:]):
            if offset and self._ends[index] <= offset.x < end:
                self.post_message(self.Chosen(index))


class Note(Static):
    def show(self, text: Text) -> None:
        self.update(Group(text))  # Without the Group, colours are read as CSS names.


class Search(Input):
    """Hidden until it is asked for. Enter keeps its text, and Esc drops it."""

    BINDINGS = [Binding("escape", "close", "Clear"), Binding("enter,down", "submit", "Keep")]

    def __init__(self, placeholder: str, target: Widget) -> None:
        super().__init__(placeholder=placeholder, compact=True, select_on_focus=False)
        self.target, self.display, self.cursor_blink = target, False, False

    def open(self) -> None:
        self.display = True
        self.screen.set_focus(self)

    def action_close(self) -> None:
        self.value, self.display = "", False
        self.screen.set_focus(self.target)

    def on_input_submitted(self) -> None:
        self.display = bool(self.value)
        self.screen.set_focus(self.target)
