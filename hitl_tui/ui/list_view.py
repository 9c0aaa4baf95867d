"""A list, with a page about the row under the cursor."""

from collections.abc import Callable, Hashable
from operator import attrgetter
from typing import Any, Generic, TypeVar

from rich.text import Text
from textual import work
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal

from hitl_tui.model import Refused
from hitl_tui.model.text import one_line
from hitl_tui.render.lines import Lines
from hitl_tui.ui.bars import Search
from hitl_tui.ui.drawn import Frame
from hitl_tui.ui.page import Page
from hitl_tui.ui.rows import Rows
from hitl_tui.ui.session import session_of

T = TypeVar("T")


class ListView(Horizontal, Generic[T]):
    BINDINGS = [
        Binding("h,enter", "history", "History", id="history"),
        Binding("slash", "filter", "Filter", id="filter"),
        Binding("y", "copy", "Copy the thread's id", show=False, id="copy"),
        Binding("escape", "back", "Clear the filter, then back to the inbox", show=False),
    ]
    title, hint, nothing = "", "text", ""
    thread_of: Callable[[Any], str | None] = attrgetter("thread_id")
    key_of: Callable[[Any], Hashable] = attrgetter("id")

    def __init__(self) -> None:
        super().__init__(classes="view")
        self.rows = Rows[T](self.key_of, self.draw)
        self.search, self.page = Search(self.hint, self.rows), Page()
        self.left = Frame(self.search, self.rows)
        self.right = Frame(self.page)
        self._is_reading = self._is_stale = False
        self._shown: Hashable = None

    def compose(self) -> ComposeResult:
        yield from (self.left, self.right)

    def draw(self, item: T, width: int) -> Text:
        raise NotImplementedError

    async def items(self, query: str) -> list[T]:
        raise NotImplementedError

    async def describe(self, item: T) -> Lines:
        raise NotImplementedError

    def update(self) -> None:
        self._is_stale = True
        if not self._is_reading:
            self._is_reading = True
            self.run_worker(self._read(), group="list")

    async def _read(self) -> None:
        while self._is_stale:
            self._is_stale, query = False, self.search.value
            self.rows.empty = Text("Nothing matches." if query else self.nothing, "dim")
            try:
                self.rows.show(await self.items(query))
            except Refused as error:
                self.rows.empty = Text(one_line(str(error)), "yellow")
                self.rows.show([])
            self.left.entitle(f"{self.title} · {len(self.rows.items):,}")
            self.on_rows_moved()
        self._is_reading = False

    def on_rows_moved(self) -> None:
        item = self.rows.current
        key = None if item is None else self.key_of(item)
        is_same, self._shown = key == self._shown, key
        self.right.entitle("" if item is None else self.thread_of(item) or "")
        if not is_same:
            self.page.show(tuple)
        self._describe(item, is_same)

    @work(group="page", exclusive=True)
    async def _describe(self, item: T | None, keep_place: bool) -> None:
        if item is not None:
            self.page.show(await self.describe(item), keep_place)

    def on_input_changed(self) -> None:
        self.update()

    def on_rows_opened(self) -> None:
        self.action_history()

    def action_history(self) -> None:
        if self.rows.current and (thread_id := self.thread_of(self.rows.current)):
            self.app.open_history(thread_id)  # type: ignore[attr-defined]

    def action_filter(self) -> None:
        self.search.open()

    def action_copy(self) -> None:
        if self.rows.current and (thread_id := self.thread_of(self.rows.current)):
            self.app.copy_to_clipboard(thread_id)
            session_of(self).say("Copied.", "")

    async def action_back(self) -> None:
        if self.search.value:
            self.search.action_close()
        else:
            await self.app.run_action("view(0)")
