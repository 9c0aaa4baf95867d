"""The pause under the cursor: its request, state, messages and graph, and what each key sends."""

import asyncio
from collections.abc import Callable, Iterable
from itertools import chain

from rich.text import Text
from textual import work
from textual.app import ComposeResult
from textual.containers import Vertical

from hitl_tui.model import Pause, Refused
from hitl_tui.render import graph
from hitl_tui.render.lines import BLANK, Line, heading, node_names, say
from hitl_tui.render.request import evidence, request
from hitl_tui.render.values import code, outline, state_lines
from hitl_tui.text import one_line, to_json
from hitl_tui.ui.bars import Bar
from hitl_tui.ui.panes import Panes
from hitl_tui.ui.sends import Sends, plans
from hitl_tui.ui.session import session_of

SETTLE_SECONDS = 0.06  # while the cursor flies past, nothing is read from the database


class Detail(Vertical):
    def __init__(self) -> None:
        super().__init__(classes="pane")
        self.pause: Pause | None = None
        self.shows_evidence = False
        self.trail, self.panes = Bar(), Panes(("Request", "State", "Messages", "Graph", "Raw"))
        self.sends = Sends()

    def compose(self) -> ComposeResult:
        yield from (self.trail, self.panes, self.sends)

    def show(self, pause: Pause | None) -> None:
        is_same = bool(pause and self.pause and pause.id == self.pause.id)
        self.pause = pause
        self.set_class(pause is None, "-empty")
        title = " · ".join(filter(None, (pause.graph, pause.thread_id))) if pause else ""
        self.border_title, self.border_subtitle = Text(one_line(title)), pause.id if pause else ""
        if pause:
            self.sends.show(pause)
            if not is_same:
                self.trail.show(
                    graph.trail(pause, []),
                    Text(f"next {node_names(pause.next) or 'nothing'} ", "dim"),
                )
                self.redraw()

    def on_panes_turned(self) -> None:
        self.redraw()

    def redraw(self) -> None:
        pause, panes = self.pause, self.panes
        if pause is None:
            return
        if panes.tab == "Request":
            panes.show(lambda: request(pause))
        elif panes.tab == "Raw":
            panes.show(lambda: self._raw(pause))
        else:
            panes.show_note("Reading…")
        self._read(pause)

    @work(exclusive=True)
    async def _read(self, pause: Pause) -> None:
        await asyncio.sleep(SETTLE_SECONDS)
        session, panes = session_of(self), self.panes
        desk = session.desk
        try:
            history = await desk.source.history(
                pause.thread_id, False, 200 if panes.tab == "Graph" else 4
            )
            ran = graph.path_taken(history, pause.head)
            self.trail.show(graph.trail(pause, ran))
            if panes.tab == "Request":
                changed, traceback = await desk.changed(pause), await desk.traceback(pause)
                found = (
                    [BLANK, *evidence(*await desk.evidence(pause))] if self.shows_evidence else []
                )
                # With no question, it is the state that is being approved.
                held = (
                    None
                    if pause.interrupt_id or pause.problem
                    else await desk.state(session.thread_of(pause), pause.checkpoint_id)
                )
                if changed or traceback or found or held:
                    panes.show(
                        lambda: chain(
                            request(pause, changed, traceback),
                            found,
                            state_lines(held) if held else (),
                        )
                    )
            elif panes.tab == "Graph":
                panes.show(await self._drawing(pause, ran))
            elif panes.tab != "Raw":
                state = await desk.state(session.thread_of(pause), pause.checkpoint_id)
                tasks = [task for task in (*pause.within, *pause.tasks) if task.key in state.inputs]
                inputs = {
                    f"input of {t.node}" + "'" * i: state.inputs[t.key] for i, t in enumerate(tasks)
                }
                panes.show_state(state, inputs)
        except Refused as error:
            if panes.tab not in ("Request", "Raw"):
                panes.show_note(str(error))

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
