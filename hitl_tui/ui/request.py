"""A pause's request as the app shows it, with a record of how much of it has been on screen."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from hitl_tui.model import Pause, Refused, State
from hitl_tui.model.diff import Change
from hitl_tui.render.lines import heading
from hitl_tui.render.request import notes, payload_parts
from hitl_tui.render.values import state_lines
from hitl_tui.ui.page import Part
from hitl_tui.ui.session import Session


class Request:
    def __init__(self, session: Session, pause: Pause) -> None:
        self._session, self.pause = session, pause
        self.payload = [Part(lines, name) for name, lines in payload_parts(pause)]
        self.state: State | None = None
        self._state_part = Part(partial(heading, "Reading the state…", "dim"))
        self._changed: Sequence[Change] = ()
        self._traceback = ""

    def is_of(self, pause: Pause) -> bool:
        """An encrypted payload can become readable while its pause keeps the same id."""
        ours = self.pause
        is_same = (ours.id, ours.stored.problem) == (pause.id, pause.stored.problem)
        return is_same and ours.value == pause.value

    @property
    def parts(self) -> list[Part]:
        first = Part(partial(notes, self.pause, self._changed, self._traceback))
        return [first, *self.payload, *([self._state_part] if self.pause.is_about_state else [])]

    @property
    def is_seen(self) -> bool:
        is_read = self.state is not None or not self.pause.is_about_state
        return is_read and not any(part.is_unseen for part in self.parts)

    async def read(self) -> None:
        """Adds what the pause itself does not hold."""
        desk = self._session.desk
        if self.pause.is_about_state:
            await self.read_state()
        found = await desk.payload_change(self.pause)
        self._changed = found.changes if found else ()
        self._traceback = await desk.traceback(self.pause)

    async def read_state(self) -> State:
        if self.state is None or self.state.missing:  # Its graph may have loaded by now.
            try:
                [state] = await self._session.desk.states([self.pause])
            except Refused as error:
                state = State({}, {"*": str(error)})
            self.keep_state(state)
        assert self.state
        return self.state

    def keep_state(self, state: State) -> None:
        if state != self.state:
            self.state = state
            self._state_part = Part(partial(state_lines, state, self.inputs), "the state")

    @property
    def inputs(self) -> dict[str, Any]:
        """What a Send, or the run's start, passes to the paused nodes in place of the state."""
        inputs = self.state.inputs if self.state else {}
        tasks = [task for task in self.pause.stored.all_tasks if task.key in inputs]
        return {f"input of {t.node}" + "'" * i: inputs[t.key] for i, t in enumerate(tasks)}
