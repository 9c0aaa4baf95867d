"""The confirmation that takes a yes only once everything that it is about has been on screen."""

import time
from collections.abc import Iterable, Sequence

from rich.text import Text
from textual import events
from textual.binding import Binding
from textual.widget import Widget

from hitl_tui.model.text import one_line
from hitl_tui.ui.bars import Bar
from hitl_tui.ui.dialogs import Dialog, choice_line, fit
from hitl_tui.ui.page import Page, Part

# A terminal cannot say that a key is held. Its repeats begin within this long of the press.
REPEAT_SECONDS = 0.8


class Review(Dialog[bool]):
    BINDINGS = [
        Binding("y", "confirm", "Confirm", show=False),
        Binding("space", "read_on", "Read on"),
        Binding("exclamation_mark", "confirm_unread", "Confirm without reading", show=False),
    ]

    def __init__(self, title: str, parts: Sequence[Part], yes: str, noun: str = "") -> None:
        """`yes` says what confirming does. With a `noun`, unseen parts are counted, not named."""
        super().__init__(title)
        self.parts, self.yes, self.noun = parts, yes, noun
        self.page, self.ways = Page(parts), (Bar(classes="choice"), Bar())
        self._read_on_at = 0.0

    def body(self) -> Iterable[Widget]:
        self.on_resize()
        self.on_page_painted()
        return self.page, *self.ways

    def on_resize(self) -> None:
        lines = (line for part in self.parts for line in part.lines())
        fit(self.page, lines, self.app, len(self.ways))

    @property
    def unseen(self) -> list[Part]:
        return [part for part in self.parts if part.is_unseen]

    def on_page_painted(self) -> None:
        first, second = self.ways
        if unseen := self.unseen:
            names = ", ".join(part.name for part in unseen[:20])
            what = f"{len(unseen):,} of {self.noun}" if self.noun else one_line(names)
            first.show(choice_line("y", f"Read on. Not shown in full yet: {what}"))
            second.show(choice_line("!", f"{self.yes} without reading the rest"))
        else:
            first.show(choice_line("y", self.yes))
            second.show(Text())

    def action_read_on(self) -> None:
        if self.unseen:
            self.page.scroll_to_unseen()
        else:
            self.page.action_page_down()

    def action_confirm(self) -> None:
        """A key that is held to turn the pages does not go on to confirm."""
        now = time.monotonic()
        if self.unseen or now - self._read_on_at < REPEAT_SECONDS:
            self._read_on_at = now
            self.page.scroll_to_unseen()
        else:
            self.finish(True)

    def action_confirm_unread(self) -> None:
        self.finish(True)

    def on_click(self, event: events.Click) -> None:
        if event.widget is self.ways[0]:
            self.action_confirm()
        elif event.widget is self.ways[1] and self.unseen:
            self.action_confirm_unread()
