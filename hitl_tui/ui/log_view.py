"""The journal, the latest first."""

from rich.text import Text

from hitl_tui.model import Entry
from hitl_tui.model.text import one_line
from hitl_tui.render.lines import Lines
from hitl_tui.render.results import entry_lines, outcome_text
from hitl_tui.ui.list_view import ListView
from hitl_tui.ui.rows import age_cell, cell
from hitl_tui.ui.session import session_of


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
