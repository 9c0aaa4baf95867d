"""Scrollable text that is made and wrapped only as far as it is read."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from rich.text import Text
from textual.binding import Binding
from textual.geometry import Size
from textual.scroll_view import ScrollView

from hitl_tui.render.lines import Line, wrap
from hitl_tui.ui.drawn import Drawn

AHEAD = 40  # rows made beyond the last one shown
LEAP = 5000  # how far End goes at a time, so that an endless text cannot freeze the app


class Page(ScrollView, Drawn, can_focus=True):
    BINDINGS = [
        Binding("j,down", "by(1)", show=False),
        Binding("k,up", "by(-1)", show=False),
        Binding("g,home", f"by({-(1 << 30)})", show=False),
        Binding("G,end", f"by({LEAP})", show=False),
    ]

    def __init__(self, lines: Callable[[], Iterable[Line]] = tuple, **options: Any) -> None:
        super().__init__(**options)
        self._lines = lines
        self._source: Iterator[Line] = iter(())
        self._rows: list[Text] = []
        self._width = 0

    def show(self, lines: Callable[[], Iterable[Line]], keep_place: bool = False) -> None:
        self._lines, self._width = lines, 0
        if not keep_place and self.scroll_y:
            self.scroll_to(y=0, animate=False)
        self._fill()
        self.repaint()

    def _fill(self, more: int = 0) -> None:
        width, height = self.scrollable_content_region.size
        if not width:
            return
        if width != self._width:
            self._width, self._rows, self._source = width, [], iter(self._lines())
        wanted = int(self.scroll_y) + height + AHEAD + more
        while len(self._rows) < wanted and (line := next(self._source, None)) is not None:
            self._rows += wrap(line, width, self.app.console)
        # Not less than the widget, since each change of this size lays the screen out again.
        self.virtual_size = Size(1, max(len(self._rows), height))

    def on_resize(self) -> None:
        self._fill()

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        self._fill()
        self.refresh()

    def action_by(self, rows: int) -> None:
        self._fill(max(rows, 0))
        self.call_after_refresh(self.scroll_to, y=self.scroll_y + rows, animate=False)

    def line(self, y: int, width: int) -> Text:
        index, last = y + self.scroll_offset.y, len(self._rows) - 1
        if y == self.scrollable_content_region.height - 1 and index < last:
            return Text("↓ more below", "bold yellow")
        return self._rows[index] if index <= last else Text()
