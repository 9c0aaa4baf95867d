"""Scrollable text that is made and wrapped only as far as it is read, and knows what it painted."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Any, NamedTuple

from rich.text import Text
from textual.binding import Binding
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from hitl_tui.render.lines import Lines, wrap
from hitl_tui.ui.drawn import Drawn

AHEAD = 40  # This many rows are made beyond the last one shown.
LEAP = 5000  # End goes this many rows at a time, so that an endless text cannot freeze the app.


@dataclass(eq=False)
class Part:
    """A stretch of text that remembers which of its lines have been on screen, on any page."""

    lines: Lines
    name: str = ""  # For example, "call 2 (wire)". A part with no name does not have to be seen.
    seen: set[int] = field(default_factory=set)
    length: int | None = None  # How many lines it has, once a page has made them all.

    @property
    def is_unseen(self) -> bool:
        return bool(self.name) and len(self.seen) != self.length


class Row(NamedTuple):
    text: Text
    part: Part
    line: int  # A long line wraps into several rows. This is the line's number within the part.
    pieces: range  # All the rows of that line.

    @property
    def is_unseen(self) -> bool:
        return bool(self.part.name) and self.line not in self.part.seen


class Page(ScrollView, Drawn, can_focus=True):
    BINDINGS = [
        Binding("j,down", "by(1)", show=False),
        Binding("k,up", "by(-1)", show=False),
        Binding("g,home", f"by({-(1 << 30)})", show=False),
        Binding("G,end", f"by({LEAP})", show=False),
    ]

    class Painted(Message):
        """Rows that have to be seen have come on screen."""

    def __init__(self, parts: Sequence[Part] = (), **options: Any) -> None:
        super().__init__(**options)
        self._parts = parts
        self._start(0)

    def show(self, lines: Lines, keep_place: bool = False) -> None:
        self.show_parts([Part(lines)], keep_place)

    def show_parts(self, parts: Sequence[Part], keep_place: bool = False) -> None:
        self._parts = parts
        self._start(0)  # This is done even while hidden, so the old text is never painted again.
        if not keep_place and self.scroll_y:
            self.scroll_to(y=0, animate=False, force=True)
        self._fill()
        self.repaint()
        # Text that equals what is on screen needs no painting, but has to be noted as seen.
        self.refresh(Region(0, 0, 1, 1))

    def _start(self, width: int) -> None:
        self._width, self._source = width, self._wrapped(width)
        self._rows: list[Row] = []
        self._painted_rows: set[int] = set()

    def _wrapped(self, width: int) -> Iterator[Row]:
        start = 0
        for part in self._parts:
            number = -1
            for number, line in enumerate(part.lines()):
                texts = wrap(line, width, self.app.console)
                if not (line.body or line.lead or line.gutter.plain.strip()):
                    part.seen.add(number)  # There is nothing to see in an empty line.
                pieces, start = range(start, start + len(texts)), start + len(texts)
                yield from (Row(text, part, number, pieces) for text in texts)
            part.length = number + 1

    def _has_row(self, index: int) -> bool:
        while len(self._rows) <= index and (row := next(self._source, None)):
            self._rows.append(row)
        return index < len(self._rows)

    def _fill(self, more: int = 0) -> None:
        width, height = self.scrollable_content_region.size
        if not width:
            return
        if width != self._width:
            self._start(width)
        self._has_row(int(self.scroll_y) + height + AHEAD + more)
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

    def scroll_to_unseen(self) -> None:
        """Brings the first row that has yet to be seen to the top."""
        self._fill()
        for index in count() if self._width else ():
            if not self._has_row(index):
                break
            if self._rows[index].is_unseen and index not in self._painted_rows:
                self._fill(max(index - int(self.scroll_y), 0))
                self.scroll_to(y=index, animate=False, force=True)
                break

    def line(self, y: int, width: int) -> Text:
        index, last = y + self.scroll_offset.y, len(self._rows) - 1
        if y == self.scrollable_content_region.height - 1 and index < last:
            return Text("↓ more below", "bold yellow")
        return self._rows[index].text if index <= last else Text()

    def render_lines(self, crop: Region) -> list[Strip]:
        # A page that was hidden gets its width back without a Resize event.
        if self._width != self.scrollable_content_region.width:
            self._fill()
        strips = super().render_lines(crop)
        if self.screen.is_active:  # A screen under a dialog is rendered too, but not seen.
            self._note_painted()
        return strips

    def _note_painted(self) -> None:
        top, region = self.scroll_offset.y, self.scrollable_content_region
        fresh = [
            y
            for y, row in enumerate(self._rows[top : top + region.height])
            if row.is_unseen
            and top + y not in self._painted_rows
            and self._painted.get(y) == Text.assemble(row.text)
        ]
        if not fresh:
            return
        in_view = self.screen.find_widget(self).visible_region
        racks = self.screen.query_children("ToastRack")
        toasts = [toast.region for rack in racks for toast in rack.query("Toast")]
        for y in fresh:
            row = self._rows[top + y]
            place = Region(region.x, region.y + y, row.text.cell_len, 1)
            if in_view.contains_region(place) and not any(map(place.overlaps, toasts)):
                self._painted_rows.add(top + y)
                if self._painted_rows.issuperset(row.pieces):
                    row.part.seen.add(row.line)
        self.post_message(self.Painted())
