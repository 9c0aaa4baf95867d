"""A line of text that wraps under itself."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import groupby
from typing import NamedTuple

from rich.console import Console
from rich.text import Text

from hitl_tui.model import Kind
from hitl_tui.model.text import one_line, visible

CHUNK = 4000  # A longer line is wrapped piece by piece.
SHORT = {"__start__": "start", "__end__": "end"}
# A sign and a colour, since colour alone is not enough.
KINDS: dict[Kind, tuple[str, str]] = {
    "question": ("?", "yellow"),
    "breakpoint": ("‖", "blue"),
    "failed": ("✗", "red"),
    "unconfirmed": ("!", "magenta"),
    "unfinished": ("…", "bright_black"),
}


class Line(NamedTuple):
    body: Text
    lead: Text = Text()  # It is put before the first row.
    gutter: Text = Text()  # It is put before every row, so that data cannot pass for a heading.


BLANK = Line(Text())
Lines = Callable[[], Iterable[Line]]  # Lines are made only when they are needed.


def node_names(nodes: Iterable[str], joint: str = ", ") -> str:
    """Without repeats, and short: LangChain's names for its middleware would fill the line."""
    short = (re.sub(r"Middleware\.\w+$", "", SHORT.get(node, node)) for node in nodes)
    return one_line(joint.join(name for name, _ in groupby(short)))


def say(text: str, style: str = "", gutter: Text = BLANK.gutter) -> Iterator[Line]:
    for line in text.split("\n"):
        for start in range(0, len(line) or 1, CHUNK):
            yield Line(Text(visible(line[start : start + CHUNK]), style), gutter=gutter)


def heading(text: str, style: str = "bold") -> Iterator[Line]:
    yield BLANK
    yield from say(text, style)


def facts(named: Mapping[str, str | None]) -> Iterator[Line]:
    width = max(map(len, named)) + 2
    for name, fact in named.items():
        if fact:
            yield Line(Text(one_line(fact, len(fact))), Text(name.ljust(width), "dim"))


def indented(lines: Iterable[Line], by: Text | str = "  ") -> Iterator[Line]:
    for line in lines:
        yield line._replace(gutter=Text.assemble(by, line.gutter))


def wrap(line: Line, width: int, console: Console) -> list[Text]:
    lead, gutter = line.lead, line.gutter
    if gutter.cell_len > width // 2:
        gutter = Text("…".rjust(width // 2), "dim")
    room = max(width - gutter.cell_len - lead.cell_len, 4)
    body = line.body
    rows = [body] if body.cell_len <= room else body.wrap(console, room, overflow="fold")
    under = " " * lead.cell_len
    return [Text.assemble(gutter, under if i else lead, row) for i, row in enumerate(rows)]
