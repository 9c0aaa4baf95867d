"""The pause under the cursor: its request, state, messages and graph, and what each key sends."""

import asyncio
from collections.abc import Callable, Iterable
from itertools import chain

from rich.text import Text
from textual import work
from textual.app import ComposeResult

from hitl_tui.model import Pause, Refused, State
from hitl_tui.render import graph
from hitl_tui.render.lines import BLANK, Line, heading, node_names, say
from hitl_tui.render.request import evidence, request
from hitl_tui.render.values import code, outline, state_lines
from hitl_tui.text import to_json
from hitl_tui.ui.bars import Bar
from hitl_tui.ui.frame import Frame
from hitl_tui.ui.panes import Panes
from hitl_tui.ui.sends import Sends, plans
from hitl_tui.ui.session import session_of

SETTLE_SECONDS = 0.06  # while the cursor flies past, nothing is read from the database


class Detail(Frame):
    def __init__(self) -> None:
        super().__init__()
        self.pause: Pause | None = None
        self.shows_evidence = False
        # What was read for this pause, so that turning its tabs reads nothing again.
        self._read_state: State | None = None
        self._read_path: list[str] | None = None
        self.trail, self.panes = Bar(), Panes(("Request", "State", "Messages", "Graph", "Raw"))
        self.sends = Sends()

    def compose(self) -> ComposeResult:
        yield from (self.trail, self.panes, self.sends)

    def show(self, pause: Pause | None) -> None:
        is_same = bool(pause and self.pause and pause.id == self.pause.id)
        self.pause = pause
        self.set_class(pause is None, "-empty")
        title = " · ".join(filter(None, (pause.graph, pause.thread_id))) if pause else ""
        self.entitle(title, pause.id if pause else "")
        if pause:
            self.sends.show(pause)
            if not is_same:
                self._read_state = self._read_path = None
                self.trail.show(
                    graph.trail(pause, []),
                    Text(f"next {node_names(pause.next) or 'nothing'} ", "dim"),
                )
                self.redraw(SETTLE_SECONDS)

    def on_panes_turned(self) -> None:
        self.redraw()

    def redraw(self, after: float = 0) -> None:
        pause, panes = self.pause, self.panes
        if pause is None:
            return
        if panes.tab == "Request":
            panes.show(lambda: request(pause))
        elif panes.tab == "Raw":
            panes.show(lambda: self._raw(pause))
        else:
            panes.show_note("Reading…")
        self._read(pause, after)

    @work(exclusive=True)
    async def _read(self, pause: Pause, after: float) -> None:
        await asyncio.sleep(after)
        tab = self.panes.tab
        try:
            if tab in ("State", "Messages"):
                await self._show_state(pause)
            if self._read_path is None or tab == "Graph":
                steps = 200 if tab == "Graph" else 4
                history = await session_of(self).desk.source.history(pause.thread_id, False, steps)
                self._read_path = graph.path_taken(history, pause.head)
                self.trail.show(graph.trail(pause, self._read_path))
            if tab == "Request":
                await self._add_to_request(pause)
            elif tab == "Graph":
                self.panes.show(await self._drawing(pause, self._read_path))
        except Refused as error:
            if tab not in ("Request", "Raw"):
                self.panes.show_note(str(error))

    async def _state(self, pause: Pause) -> State:
        session = session_of(self)
        if self._read_state is None or self._read_state.missing:  # its graph may load by now
            thread = session.thread_of(pause)
            self._read_state = await session.desk.state(thread, pause.checkpoint_id)
        return self._read_state

    async def _show_state(self, pause: Pause) -> None:
        state = await self._state(pause)
        tasks = [task for task in (*pause.within, *pause.tasks) if task.key in state.inputs]
        inputs = {f"input of {t.node}" + "'" * i: state.inputs[t.key] for i, t in enumerate(tasks)}
        self.panes.show_state(state, inputs)

    async def _add_to_request(self, pause: Pause) -> None:
        desk = session_of(self).desk
        changed, traceback = await desk.changed(pause), await desk.traceback(pause)
        found = [BLANK, *evidence(*await desk.evidence(pause))] if self.shows_evidence else []
        # With no question, it is the state that is being approved.
        asks = pause.interrupt_id and pause.kind != "breakpoint"
        held = None if asks or pause.problem else await self._state(pause)
        if changed or traceback or found or held:
            self.panes.show(
                lambda: chain(
                    request(pause, changed, traceback), found, state_lines(held) if held else ()
                )
            )

    async def _drawing(self, pause: Pause, ran: list[str]) -> Callable[[], Iterable[Line]]:
        edges = await session_of(self).desk.ask_graph("edges", pause.graph)
        if not edges:
            path = " → ".join([*ran, pause.where])
            return lambda: chain(say(path), heading("The whole graph needs its code.", "dim"))
        here = {task.node for task in pause.within[:1] or pause.tasks}
        width = self.panes.size.width - 2
        lines = await asyncio.to_thread(lambda: [*graph.drawing(edges, ran, here, width)])
        return lambda: lines

    def _raw(self, pause: Pause) -> Iterable[Line]:
        yield from say("Payload", "bold")
        yield from code(to_json(pause.value, indent=2), "json")
        for decision, plan in plans(session_of(self), pause):
            yield from heading(decision)
            yield from say(plan.plain)
        if pause.response_schema:
            yield from heading("Response schema")
            yield from code(to_json(pause.response_schema, indent=2), "json")
        yield from heading("Thread")
        facts = {"id": pause.thread_id, "checkpoint": pause.checkpoint_id, "next": pause.next}
        yield from outline(facts | pause.metadata)
