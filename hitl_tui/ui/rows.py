"""The one list widget. It draws only what is on screen, so its length costs nothing."""

from collections.abc import Callable, Hashable, Sequence
from datetime import datetime
from operator import indexOf
from typing import Generic, TypeVar

from rich.cells import cell_len, set_cell_size
from rich.style import Style
from rich.text import Text
from textual import events
from textual.binding import Binding
from textual.geometry import Size
from textual.message import Message
from textual.scroll_view import ScrollView

from hitl_tui.model.text import age, one_line
from hitl_tui.ui.drawn import Drawn

T = TypeVar("T")
FAR = 1 << 30


def cell(text: str, width: int) -> str:
    """The text padded or cut to this width. A cut text ends in "…"."""
    text = one_line(text, 200)
    is_cut = cell_len(text) > width
    return set_cell_size(text, width - 1) + "…" if is_cut else set_cell_size(text, width)


def age_cell(since: datetime) -> tuple[str, str]:
    return f"{age(since):>4} ", "dim"


class Rows(ScrollView, Drawn, Generic[T], can_focus=True):
    COMPONENT_CLASSES = {"rows--cursor"}
    BINDINGS = [
        Binding("j,down", "move(1)", "Down", show=False, id="down"),
        Binding("k,up", "move(-1)", "Up", show=False, id="up"),
        Binding("pagedown,ctrl+f", "page(1)", "Page down", show=False, id="page_down"),
        Binding("pageup,ctrl+b", "page(-1)", "Page up", show=False, id="page_up"),
        Binding("g,home", f"move({-FAR})", "First", show=False, id="first"),
        Binding("G,end", f"move({FAR})", "Last", show=False, id="last"),
    ]

    class Moved(Message):
        """The cursor is on another item, or on none."""

    class Opened(Message):
        """An item was double-clicked."""

    def __init__(self, key: Callable[[T], Hashable], draw: Callable[[T, int], Text]) -> None:
        super().__init__()
        self.key, self.draw = key, draw
        self.items: Sequence[T] = ()
        self.cursor = 0
        self.was_moved = False  # True if the operator, and not the list, last moved the cursor.
        self.empty = Text()

    @property
    def current(self) -> T | None:
        return self.items[self.cursor] if self.items else None

    def show(self, items: Sequence[T], select: Hashable | None = None) -> None:
        """The cursor stays on its item, and that item stays where it is on the screen."""
        current = self.current
        was = None if current is None else self.key(current)
        wanted, cursor = was if select is None else select, min(self.cursor, len(items) - 1)
        if items and wanted is not None and self.key(items[cursor]) != wanted:
            try:
                cursor = indexOf(map(self.key, items), wanted)
            except ValueError:
                wanted = None
        shift = max(cursor, 0) - self.cursor
        self.items, self.cursor = items, max(cursor, 0)
        self.virtual_size = Size(1, len(items))
        if shift:
            self.scroll_to(y=self.scroll_y + shift, animate=False)
            self.call_after_refresh(self._reveal)
        if (None if self.current is None else self.key(self.current)) != was:
            self.was_moved = False
            self.post_message(self.Moved())
        self.repaint()

    def move_to(self, index: int) -> None:
        index = max(0, min(index, len(self.items) - 1))
        self.was_moved = True
        if index != self.cursor:
            self.refresh_line(self.cursor)
            self.cursor = index
            self.refresh_line(index)
            self._reveal()
            self.post_message(self.Moved())

    def _reveal(self) -> None:
        top, height = int(self.scroll_y), self.scrollable_content_region.height
        if height and not top <= self.cursor < top + height:
            y = self.cursor if self.cursor < top else self.cursor - height + 1
            self.scroll_to(y=y, animate=False)

    def action_move(self, by: int) -> None:
        self.move_to(self.cursor + by)

    def action_page(self, direction: int) -> None:
        self.move_to(self.cursor + direction * self.scrollable_content_region.height)

    def on_resize(self) -> None:
        self._reveal()

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if offset and offset.y + self.scroll_offset.y < len(self.items):
            self.move_to(offset.y + self.scroll_offset.y)
            if event.chain == 2:
                self.post_message(self.Opened())

    def line(self, y: int, width: int) -> Text:
        index = y + self.scroll_offset.y
        if not self.items:
            lines = self.empty.wrap(self.app.console, max(width - 4, 4))
            return Text.assemble("  ", lines[y - 1] if 0 < y <= len(lines) else "")
        if index >= len(self.items):
            return Text()
        selected = index == self.cursor
        text = Text.assemble("▸" if selected else " ", self.draw(self.items[index], width - 1))
        text.truncate(width, overflow="ellipsis", pad=selected)
        if selected:
            text.style = self.get_component_rich_style("rows--cursor") + Style(bold=True)
        return text
