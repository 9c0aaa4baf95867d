"""A widget that gives each of its lines as Rich text, and repaints only those that change."""

from typing import Any, Self

from rich.style import Style
from rich.text import Text
from textual.containers import Vertical
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from hitl_tui.model.text import one_line


class Drawn(Widget):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._painted: dict[int, Text] = {}
        self._base = Style()

    def line(self, y: int, width: int) -> Text:
        raise NotImplementedError

    def repaint(self) -> None:
        width, height = self.scrollable_content_region.size
        if not (width and height):  # It is hidden, and Textual would keep its old lines.
            self._painted.clear()
            self.refresh()
        for y in range(height):
            if Text.assemble(self.line(y, width)) != self._painted.get(y):
                self.refresh(Region(0, y, width, 1))

    def render_lines(self, crop: Region) -> list[Strip]:
        self._base = self.rich_style  # This is too slow to work out for each line.
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        width = self.scrollable_content_region.width
        text = self._painted[y] = Text.assemble(self.line(y, width))
        strip = Strip(text.render(self.app.console))
        return strip.adjust_cell_length(width).apply_style(self._base)


class Frame(Vertical):
    def __init__(self, *children: Widget) -> None:
        super().__init__(*children, classes="pane")
        self._titles = "", ""
        self._edges: tuple[Region, ...] = ()

    def entitle(self, above: str, below: str = "") -> None:
        """Repaints only the two edges. Textual would repaint the whole pane, at every key."""
        if (above, below) != self._titles:
            self._titles = above, below
            whole = self.outer_size.region.translate(-self.content_offset)
            self._edges = whole.split_horizontal(1)[0], whole.split_horizontal(-1)[1]
            self.border_title, self.border_subtitle = Text(one_line(above)), Text(one_line(below))
            self._edges = ()

    def refresh(self, *regions: Region, **options: Any) -> Self:
        return super().refresh(*regions or self._edges, **options)
