"""The two views that only browse: every thread, and the journal. The latest comes first."""

from collections.abc import Iterable
from operator import attrgetter

from rich.text import Text

from hitl_tui.model import Entry, Refused, Thread
from hitl_tui.model.text import one_line
from hitl_tui.render.lines import KINDS, Line, Lines, say
from hitl_tui.render.results import entry_lines, outcome_text
from hitl_tui.render.values import state_lines
from hitl_tui.ui.list_view import ListView
from hitl_tui.ui.rows import age_cell, cell
from hitl_tui.ui.session import session_of


class ThreadsView(ListView[Thread]):
    title, nothing = "Threads", "There are no threads."
    hint = "text, graph: status: thread: age:<1d"
    thread_of = attrgetter("id")

    async def items(self, query: str) -> list[Thread]:
        return session_of(self).inbox.find_threads(query)

    def draw(self, item: Thread, width: int) -> Text:
        status, graph = item.status, item.graph
        sign, style = KINDS.get(status, ("", ""))  # type: ignore[call-overload]
        label = Text(f"{sign} {status}", style) if sign else outcome_text(status)
        label.truncate(14, pad=True)
        graph_cell = (f"{cell(graph or '–', 10)} ", "blue")
        return Text.assemble(age_cell(item.updated_at), graph_cell, label, one_line(item.id))

    async def describe(self, item: Thread) -> Lines:
        try:
            state = await session_of(self).desk.state(item)
        except Refused as error:
            return lambda why=str(error): say(why, "yellow")  # type: ignore[misc]

        def lines() -> Iterable[Line]:
            yield from say(f"Step {item.step}, {item.status}", "bold")
            for pause in item.pauses:
                sign, style = KINDS[pause.kind]
                yield Line(Text(pause.summary), Text(f"{sign} ", style))
            yield from state_lines(state)

        return lines


class LogView(ListView[Entry]):
    title, nothing = "Log", "Nothing has been decided yet."
    hint = "text, by: decision: outcome: graph: thread: age:<1d"

    async def items(self, query: str) -> list[Entry]:
        return await session_of(self).inbox.log(query)

    def draw(self, item: Entry, width: int) -> Text:
        outcome = outcome_text(item.outcome)
        outcome.truncate(14, overflow="ellipsis", pad=True)
        by, decision = (f"{cell(item.by, 8)} ", "blue"), cell(item.decision, 8)
        return Text.assemble(age_cell(item.at), by, decision, outcome, one_line(item.thread_id))

    async def describe(self, item: Entry) -> Lines:
        return lambda: entry_lines(item)
