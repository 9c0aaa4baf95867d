"""The list of pauses: filtered, sorted and marked."""

from operator import attrgetter
from time import time

from rich.text import Text
from textual.app import ComposeResult

from hitl_tui.model import IN_MEMORY, Pause, Refused
from hitl_tui.model.text import age, one_line, span, visible
from hitl_tui.render.lines import KINDS
from hitl_tui.ui.bars import Search
from hitl_tui.ui.drawn import Frame
from hitl_tui.ui.rows import Rows, cell
from hitl_tui.ui.session import session_of

ORDERS = ("oldest first", "newest first", "by graph")
HINT = "text, graph: node: kind: tool: thread: age:>1h meta.KEY:"


class InboxList(Frame):
    def __init__(self) -> None:
        super().__init__()
        self.rows = Rows[Pause](attrgetter("id"), self._draw)
        self.search = Search(HINT, self.rows)
        self.marked: set[str] = set()
        self.order = 0
        self._graph_width, self._is_loading = 6, False

    def compose(self) -> ComposeResult:
        yield from (self.search, self.rows)

    def on_mount(self) -> None:
        names = session_of(self).desk.info.graphs
        self._graph_width = max([6, *map(len, names)])

    @property
    def marked_pauses(self) -> list[Pause]:
        """Those that the filter hides are left out, so that no key decides an unlisted pause."""
        return [item for item in self.rows.items if item.id in self.marked] if self.marked else []

    def update(self, select: str | None = None) -> None:
        session, query = session_of(self), self.search.value
        inbox, taken = session.inbox, session.outbox.taken
        try:
            items = inbox.pauses(query)
            self.rows.empty = self._why_empty()
        except Refused as error:
            items, self.rows.empty = [], Text(one_line(str(error)), "yellow")
        if taken:
            items = [item for item in items if item.id not in taken]
        if self.order == 1:
            items.reverse()
        elif self.order == 2:
            items.sort(key=lambda item: item.graph or "")
        # Older pauses turn up while the file is being read; an untouched cursor waits at the top.
        if items and self._is_loading and not self.rows.was_moved and not self.has_class("-held"):
            select = items[0].id
        self._is_loading = inbox.loading and not inbox.was_loaded
        self.rows.show(items, select)
        self.update_title()

    def update_title(self) -> None:
        shown, marked = len(self.rows.items), len(self.marked_pauses)
        title = f"Inbox · {shown:,} {'matching' if self.search.value else 'waiting'}"
        self.entitle(title + (f" · {marked:,} marked" if marked else ""), ORDERS[self.order])

    def _why_empty(self) -> Text:
        session = session_of(self)
        where = visible(session.desk.info.database)
        if session.inbox.loading:
            return Text(f"Reading {where}…", "dim")
        if self.search.value:
            return Text("Nothing matches. Esc clears the filter.", "dim")
        hint = "" if session.inbox.threads else f"\n\n{IN_MEMORY}"
        rest = f" in {where}. New pauses appear here by themselves.{hint}"
        return Text.assemble(("Nothing is waiting", "bold"), (rest, "dim"))

    def _draw(self, pause: Pause, width: int) -> Text:
        sign, style = KINDS[pause.kind]
        judged = pause.judgement
        left = span(judged.due.timestamp() - time()) if judged and judged.due else ""
        due = f"{judged.due_verb} in {left} · " if judged and left else ""
        graph = cell(pause.graph or "–", min(self._graph_width, max(width // 3, 14)))
        thread = f"{cell(pause.thread_id, 12)} " if width - len(graph) > 60 else ""
        return Text.assemble(
            ("◆" if pause.id in self.marked else " ", "bold magenta"),
            (f"{age(pause.paused_at):>3} ", "dim"),
            (f"{graph} ", "blue"),
            (thread, "dim"),
            (f"{sign} ", f"bold {style}"),
            (due, "cyan"),
            (pause.summary, "" if pause.kind in ("question", "breakpoint") else style),
            # Only a question's summary tells one thread from another.
            ("" if thread or pause.kind == "question" else f"  {one_line(pause.thread_id)}", "dim"),
        )
