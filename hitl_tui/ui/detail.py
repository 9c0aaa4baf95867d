"""The pause under the cursor: its request, state, messages and graph, and what each key sends."""

import asyncio
from collections.abc import Iterable
from itertools import chain

from rich.text import Text
from textual import work
from textual.app import ComposeResult

from hitl_tui.model import Pause, Refused, State
from hitl_tui.model.text import to_json
from hitl_tui.render import graph
from hitl_tui.render.lines import Line, Lines, heading, node_names, say
from hitl_tui.render.request import evidence
from hitl_tui.render.values import code, outline
from hitl_tui.ui.bars import Bar
from hitl_tui.ui.drawn import Frame
from hitl_tui.ui.page import Part
from hitl_tui.ui.panes import Panes
from hitl_tui.ui.request import Request
from hitl_tui.ui.sends import Sends
from hitl_tui.ui.session import session_of

SETTLE_SECONDS = 0.06  # Nothing is read from the database until the cursor rests this long.


class Detail(Frame):
    def __init__(self) -> None:
        super().__init__()
        self.request: Request | None = None
        self.shows_evidence = False
        self._reading: object = None  # All that the text on screen was made from.
        self._showing: tuple[Request, str] | None = None  # The request and tab on screen.
        self._state_on_show: State | None = None
        self._path: list[str] | None = None  # The nodes that ran, so that tabs can share them.
        self.trail, self.panes = Bar(), Panes(("Request", "State", "Messages", "Graph", "Raw"))
        self.sends = Sends()

    def compose(self) -> ComposeResult:
        yield from (self.trail, self.panes, self.sends)

    @property
    def pause(self) -> Pause | None:
        return self.request.pause if self.request else None

    def show(self, pause: Pause | None) -> None:
        self.set_class(pause is None, "-empty")
        title = " · ".join(filter(None, (pause.graph, pause.thread_id))) if pause else ""
        self.entitle(title, pause.id if pause else "")
        self.sends.show(pause)
        if pause is None:
            self.request = self._reading = None
            return self.redraw()
        session = session_of(self)
        if self.request and self.request.is_of(pause):
            self.request.pause = pause
        else:
            self.request, self._path, self._reading = Request(session, pause), None, None
        reading = pause, self.sends.plans
        if reading != self._reading:
            self._reading = reading
            upcoming = Text(f"next {node_names(pause.next) or 'nothing'} ", "dim")
            self.trail.show(graph.trail(pause, self._path or []), upcoming)
            self.redraw(SETTLE_SECONDS)

    def on_panes_turned(self) -> None:
        self._showing = None
        self.redraw()

    def redraw(self, after: float = 0) -> None:
        """Paints what is known at once, and the rest when it has been read."""
        request, panes = self.request, self.panes
        if request is None:
            self._showing = None
            self.workers.cancel_node(self)
            return panes.clear()
        is_same, self._showing = self._showing == (request, panes.tab), (request, panes.tab)
        if panes.tab == "Request":
            panes.page.show_parts(request.parts, keep_place=is_same)
        elif panes.tab == "Raw":
            panes.page.show(lambda: self._raw(request.pause), keep_place=is_same)
        elif not is_same:
            self._state_on_show = None
            panes.show_note("Reading…")
        self._read(request, panes.tab, after)

    @work(exclusive=True)
    async def _read(self, request: Request, tab: str, after: float) -> None:
        await asyncio.sleep(after)
        desk, pause, panes = session_of(self).desk, request.pause, self.panes
        try:
            if tab == "Request":
                await request.read()
                found = await desk.evidence(pause) if self.shows_evidence else None
                more = [Part(lambda: evidence(found))] if found else []
                panes.page.show_parts([*request.parts, *more], keep_place=True)
            elif tab in ("State", "Messages"):
                state = await request.read_state()
                if state is not self._state_on_show:  # Redrawing would lose the scroll position.
                    self._state_on_show = state
                    panes.show_state(state, request.inputs)
            if self._path is None or tab == "Graph":
                steps = 200 if tab == "Graph" else 4
                history = await desk.history(pause.thread_id, False, steps)
                self._path = graph.path_taken(history, pause.stored.head)
                self.trail.show(graph.trail(pause, self._path))
            if tab == "Graph":
                panes.page.show(await self._drawing(pause, self._path), keep_place=True)
        except Refused as error:
            if tab == "Graph":
                panes.show_note(str(error))

    async def _drawing(self, pause: Pause, ran: list[str]) -> Lines:
        edges = await session_of(self).desk.edges(pause.graph)
        if not edges:
            path = " → ".join([*ran, pause.stored.where])
            return lambda: chain(say(path), heading("The whole graph needs its code.", "dim"))
        here = {task.node for task in pause.stored.within[:1] or pause.stored.tasks}
        width = self.panes.size.width - 2
        lines = await asyncio.to_thread(lambda: [*graph.drawing(edges, ran, here, width)])
        return lambda: lines

    def _raw(self, pause: Pause) -> Iterable[Line]:
        yield from say("Payload", "bold")
        yield from code(to_json(pause.value, indent=2), "json")
        for decision, plan in self.sends.plans:
            yield from heading(decision)
            yield from say(plan.plain)
        if pause.stored.response_schema:
            yield from heading("Response schema")
            yield from code(to_json(pause.stored.response_schema, indent=2), "json")
        yield from heading("Thread")
        stored = pause.stored
        facts = {"id": pause.thread_id, "checkpoint": stored.checkpoint_id, "next": pause.next}
        yield from outline(facts | pause.stored.metadata)
