"""Threads, Log and Runs: each a list, with a page about the row under the cursor."""

import time
from collections.abc import Callable, Hashable, Iterable
from operator import attrgetter
from typing import Any, Generic, TypeVar

from rich.text import Text
from textual import work
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal

from hitl_tui.conventions import summary
from hitl_tui.desk.filters import select_entries, select_threads
from hitl_tui.desk.outbox import Activity
from hitl_tui.desk.standing import status_of
from hitl_tui.model import Entry, Refused, Thread
from hitl_tui.render.lines import BLANK, KINDS, Line, heading, indented, say
from hitl_tui.render.results import entry_lines, outcome_text, result_line, result_lines
from hitl_tui.render.values import BAR, state_lines
from hitl_tui.text import age, one_line
from hitl_tui.ui.bars import Search
from hitl_tui.ui.frame import Frame
from hitl_tui.ui.page import Page
from hitl_tui.ui.rows import Rows, cell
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

    def compose(self) -> ComposeResult:
        yield from (self.left, self.right)

    def draw(self, item: T, width: int) -> Text:
        raise NotImplementedError

    async def items(self, query: str) -> list[T]:
        raise NotImplementedError

    async def describe(self, item: T) -> Callable[[], Iterable[Line]]:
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

    _shown: Hashable = None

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


class ThreadsView(ListView[Thread]):
    title, hint, nothing = (
        "Threads",
        "text, graph: status: thread: age:<1d",
        "There are no threads.",
    )
    thread_of = attrgetter("id")

    async def items(self, query: str) -> list[Thread]:
        session = session_of(self)
        threads = select_threads(list(session.inbox.threads.values()), query, session.desk)
        return sorted(threads, key=attrgetter("updated_at"), reverse=True)

    def draw(self, item: Thread, width: int) -> Text:
        status, graph = status_of(item), session_of(self).desk.graphs.graph_of(item)
        sign, style = KINDS.get(status, ("", ""))  # type: ignore[call-overload]
        label = Text(f"{sign} {status}", style) if sign else outcome_text(status)
        label.truncate(14, pad=True)
        graph_cell = (f"{cell(graph or '–', 10)} ", "blue")
        return Text.assemble(
            (f"{age(item.updated_at):>4} ", "dim"), graph_cell, label, one_line(item.id)
        )

    async def describe(self, item: Thread) -> Callable[[], Iterable[Line]]:
        try:
            state = await session_of(self).desk.state(item)
        except Refused as error:
            return lambda why=str(error): say(why, "yellow")  # type: ignore[misc]

        def lines() -> Iterable[Line]:
            yield from say(f"Step {item.step}, {status_of(item)}", "bold")
            for pause in item.pauses:
                yield Line(
                    Text(summary(pause)), Text(f"{KINDS[pause.kind][0]} ", KINDS[pause.kind][1])
                )
            yield from state_lines(state)

        return lines


class LogView(ListView[Entry]):
    title, nothing = "Log", "Nothing has been decided yet."
    hint = "text, by: decision: outcome: graph: thread: age:<1d"
    _entries: list[Entry] = []

    async def items(self, query: str) -> list[Entry]:
        # Only the newest can still change, so the others are not read again.
        settled = self._entries[:-200]
        self._entries = settled + await session_of(self).desk.log(
            after=settled[-1].id if settled else 0
        )
        return select_entries(self._entries, query)[::-1]

    def draw(self, item: Entry, width: int) -> Text:
        outcome = outcome_text(item.outcome)
        outcome.truncate(14, overflow="ellipsis", pad=True)
        by, decision = (f"{cell(item.by, 8)} ", "blue"), cell(item.decision, 8)
        return Text.assemble(
            (f"{age(item.at):>4} ", "dim"), by, decision, outcome, one_line(item.thread_id)
        )

    async def describe(self, item: Entry) -> Callable[[], Iterable[Line]]:
        return lambda: entry_lines(item)


def activity_line(activity: Activity) -> Text:
    """How it stands, in a few words."""
    results, total = activity.results, len(activity.orders)
    if activity.state == "waiting":
        return Text(f"sends in {max(activity.due - time.monotonic(), 0) + 0.5:.0f}s", "yellow")
    if activity.thread_id is None:
        bad = sum(not result.ok for _, result in results)
        words = f"{len(results):,}/{total:,}" + (f", {bad:,} not done" if bad else "")
        return outcome_text(
            "running" if activity.state == "running" else "" if bad else "finished", words
        )
    if results:
        return result_line(results[0][1])
    node = next((e.text for e in reversed(activity.events) if e.kind == "started"), "")
    return outcome_text(
        "running", one_line(f"{'cancelling' if activity.cancelled else 'running'} {node}")
    )


class RunsView(ListView[Activity]):
    BINDINGS = [Binding("c", "cancel", "Cancel", id="cancel", tooltip="Cancel the run")]
    title, nothing = "Runs", "What you decide or start here shows its nodes and output as it runs."
    key_of = staticmethod(id)

    async def items(self, query: str) -> list[Activity]:
        activities = reversed(session_of(self).outbox.activities)
        return [a for a in activities if query.casefold() in f"{a.title} {a.thread_id}".casefold()]

    def draw(self, item: Activity, width: int) -> Text:
        state = activity_line(item)
        if item.thread_id and item.results:
            state = outcome_text(item.results[0][1].outcome)
        state.truncate(16, overflow="ellipsis", pad=True)
        return Text.assemble(" ", state, " ", one_line(item.title))

    async def describe(self, item: Activity) -> Callable[[], Iterable[Line]]:
        def lines() -> Iterable[Line]:
            yield from say(item.title, "bold")
            if item.thread_id is not None and item.orders:
                yield from say(item.orders[0].says, "dim")
            yield from [BLANK] * bool(item.events)
            for event in list(item.events):
                if event.kind in ("started", "ran"):
                    sign = Text("✓ ", "green") if event.kind == "ran" else Text("▸ ", "dim")
                    yield Line(Text(one_line(event.text), sign.style), sign)
                else:
                    yield from say(
                        event.text.rstrip("\n"), "blue" if event.kind == "token" else "", BAR
                    )
            for order, result in item.results:
                yield from (
                    heading(summary(order.pause), "") if order and not item.thread_id else [BLANK]
                )
                yield from indented(result_lines(result), "" if item.thread_id else "  ")

        if item.state == "running" and self.page.scroll_y >= self.page.max_scroll_y:
            self.call_later(self.page.action_by, 5000)
        return lines

    async def action_cancel(self) -> None:
        session, activity = session_of(self), self.rows.current
        if activity is None or activity.state == "done":
            return session.say("That run is not running.")
        await session.outbox.cancel(activity)
        return session.say("Cancelling. A node that is not async runs to its end first.", "")
