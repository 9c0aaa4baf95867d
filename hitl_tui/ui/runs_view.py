"""The decisions and runs begun in this app, with their nodes and output."""

import time
from collections.abc import Iterable

from rich.text import Text
from textual.binding import Binding

from hitl_tui.model import Activity
from hitl_tui.model.text import one_line
from hitl_tui.render.hints import FOR_THE_APP
from hitl_tui.render.lines import BLANK, Line, Lines, heading, indented, say
from hitl_tui.render.results import outcome_text, result_line, result_lines
from hitl_tui.render.values import BAR
from hitl_tui.ui.list_view import ListView
from hitl_tui.ui.session import session_of


def activity_line(activity: Activity) -> Text:
    """How far an activity has come, in a few words."""
    results, total = activity.results, len(activity.proposals)
    if activity.state == "waiting":
        return Text(f"sends in {max(activity.sends_at - time.monotonic(), 0) + 0.5:.0f}s", "yellow")
    if activity.thread_id is None:
        bad = sum(not result.ok for _, result in results)
        words = f"{len(results) - bad:,}/{total:,}" + (f", {bad:,} not done" if bad else "")
        ended = "" if bad else "finished"
        return outcome_text("running" if activity.state == "running" else ended, words)
    if results:
        return result_line(results[0][1])
    node = next((e.text for e in reversed(activity.events) if e.kind == "started"), "")
    doing = "cancelling" if activity.is_cancelled else "running"
    return outcome_text("running", one_line(f"{doing} {node}"))


class RunsView(ListView[Activity]):
    BINDINGS = [Binding("c", "cancel", "Cancel", id="cancel", tooltip="Cancel the run")]
    title, nothing = "Runs", "What you decide or start here shows its nodes and output as it runs."

    async def items(self, query: str) -> list[Activity]:
        activities = reversed(session_of(self).outbox.activities())
        return [a for a in activities if query.casefold() in f"{a.title} {a.thread_id}".casefold()]

    def draw(self, item: Activity, width: int) -> Text:
        state = activity_line(item)
        if item.thread_id and item.results:
            state = outcome_text(item.results[0][1].outcome)
        state.truncate(16, overflow="ellipsis", pad=True)
        return Text.assemble(" ", state, " ", one_line(item.title))

    async def describe(self, item: Activity) -> Lines:
        def lines() -> Iterable[Line]:
            yield from say(item.title, "bold")
            if item.thread_id is not None and item.proposals:
                yield from say(item.proposals[0].says, "dim")
            yield from [BLANK] * bool(item.events)
            for event in item.events:
                if event.kind in ("started", "ran"):
                    sign = Text("✓ ", "green") if event.kind == "ran" else Text("▸ ", "dim")
                    yield Line(Text(one_line(event.text), sign.style), sign)
                else:
                    style = "blue" if event.kind == "token" else ""
                    yield from say(event.text.rstrip("\n"), style, BAR)
            for pause, result in item.results:
                yield from (heading(pause.summary, "") if pause and not item.thread_id else [BLANK])
                margin = "" if item.thread_id else "  "
                yield from indented(result_lines(result, FOR_THE_APP), margin)

        if item.state == "running" and self.page.scroll_y >= self.page.max_scroll_y:
            self.call_later(self.page.action_by, 5000)
        return lines

    async def action_cancel(self) -> None:
        session, activity = session_of(self), self.rows.current
        if activity is None or activity.state == "done":
            return session.say("That run is not running.")
        await session.outbox.cancel(activity.id)
        session.say("Cancelling. A node that is not async runs to its end first.", "")
