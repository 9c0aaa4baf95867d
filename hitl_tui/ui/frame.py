"""A pane's border, with its titles."""

from typing import Any, Self

from rich.text import Text
from textual.containers import Vertical
from textual.geometry import Region
from textual.widget import Widget

from hitl_tui.model.text import one_line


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
