"""Rich text as one row of a widget that draws its own lines."""

from rich.style import Style
from rich.text import Text
from textual.strip import Strip
from textual.widget import Widget


def strip_of(widget: Widget, text: Text | str, style: Style | None = None) -> Strip:
    segments = Text.assemble(text).render(widget.app.console)
    strip = Strip(segments).adjust_cell_length(widget.scrollable_content_region.width)
    return strip.apply_style(widget.rich_style + style)
