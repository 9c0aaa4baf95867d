"""A thread's checkpoints, step by step. Replaying only reads."""

from collections.abc import Iterable
from functools import partial
from operator import attrgetter

from rich.text import Text
from textual import work
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal
from textual.screen import Screen
from textual.timer import Timer
from textual.widgets import Footer, Input

from hitl_tui.model import Checkpoint, Refused, State, Thread
from hitl_tui.model.diff import ABSENT, Change, changes
from hitl_tui.model.text import one_line, to_json
from hitl_tui.render.lines import Line, heading, say
from hitl_tui.render.timeline import Timeline
from hitl_tui.render.values import change_lines, missing_lines
from hitl_tui.ui import edits
from hitl_tui.ui.bars import Bar, Search
from hitl_tui.ui.deciding import with_graph
from hitl_tui.ui.dialogs import Edit, confirm
from hitl_tui.ui.drawn import Frame
from hitl_tui.ui.panes import TAB_BINDINGS, HasPanes, Panes
from hitl_tui.ui.rows import Rows
from hitl_tui.ui.session import session_of

PLAY_SECONDS, STATES_KEPT = 0.8, 6


class HistoryScreen(HasPanes, Screen[None]):
    AUTO_FOCUS = "Rows"
    BINDINGS = [
        Binding("left", "step(-1)", "Back", id="step_back"),
        Binding("right", "step(1)", "Forward", id="step_forward"),
        Binding("p", "play", "Play", id="play"),
        Binding(
            "space", "compare", "Compare", id="mark", tooltip="Compare other steps with this one"
        ),
        Binding("slash", "search", "Search", id="filter", tooltip="Find text, or jump to #STEP"),
        Binding("n", "find", "Next match", show=False, id="next_match"),
        Binding("f", "fork(False)", "Fork", id="fork", tooltip="Run again from this step"),
        Binding("e", "fork(True)", "Edit & fork", id="edit"),
        Binding("y", "copy", "Copy the checkpoint's id", show=False, id="copy"),
        Binding("escape,q", "dismiss", "Close"),
        *TAB_BINDINGS,
    ]

    def __init__(self, thread_id: str) -> None:
        super().__init__()
        self.thread_id = thread_id
        self.thread: Thread | None = None
        self.timeline = Timeline([], [], "")
        self.base: Checkpoint | None = None
        self.rows = Rows[Checkpoint](attrgetter("checkpoint_id"), self._draw)
        self.search = Search("text in any step's changes, or #STEP", self.rows)
        self.panes, self.status = Panes(("Step", "State", "Messages")), Bar(id="status")
        self.left = Frame(self.search, self.rows)
        self.right = Frame(self.panes)
        self._states: dict[str, State] = {}
        self._player: Timer | None = None

    def compose(self) -> ComposeResult:
        self.left.entitle(f"History · {self.thread_id}")
        yield Horizontal(self.left, self.right, classes="view")
        yield self.status
        yield Footer(compact=True, show_command_palette=False)

    def on_mount(self) -> None:
        self.update()

    def update(self) -> None:
        if session_of(self).inbox.threads.get(self.thread_id, ABSENT) is not self.thread:
            self.thread = session_of(self).inbox.threads.get(self.thread_id)
            self._load()

    @work(exclusive=True, group="load")
    async def _load(self) -> None:
        desk, is_first = session_of(self).desk, not self.rows.items
        try:
            self.thread = self.thread or await desk.thread(self.thread_id)
            history = await desk.history(self.thread_id, subgraphs=True)
            self.timeline = Timeline(history, await desk.log(self.thread_id), self.thread.head)
        except Refused as error:
            history, self.rows.empty = [], Text(one_line(str(error)), "yellow")
        self._states.clear()
        self.rows.show(history, history[-1].checkpoint_id if history and is_first else None)
        self.on_rows_moved()

    def _draw(self, checkpoint: Checkpoint, width: int) -> Text:
        is_base = self.base and self.base.checkpoint_id == checkpoint.checkpoint_id
        sign = "◆" if is_base else " ", "bold magenta"
        return Text.assemble(sign, self.timeline.row(checkpoint))

    def on_rows_moved(self) -> None:
        if checkpoint := self.rows.current:
            place = f"{self.rows.cursor + 1:,}/{len(self.rows.items):,}"
            self.left.entitle(f"History · {self.thread_id}", place)
            self._show(checkpoint)

    def on_panes_turned(self) -> None:
        self.on_rows_moved()

    async def _state(self, checkpoint: Checkpoint) -> State:
        id = checkpoint.checkpoint_id
        if self.thread is None:
            raise Refused("The thread is gone.")
        state = self._states.pop(id, None) or await session_of(self).desk.state(self.thread, id)
        self._states = dict([*self._states.items(), (id, state)][-STATES_KEPT:])
        return state

    async def _changes(self, checkpoint: Checkpoint, base: Checkpoint | None) -> list[Change]:
        state = await self._state(checkpoint)
        before = await self._state(base) if base else State({})
        unknown = state.missing.keys() | before.missing.keys()
        found = [] if "*" in unknown else changes(before.values, state.values)
        return [change for change in found if change.path[0] not in unknown]

    @work(exclusive=True, group="step")
    async def _show(self, checkpoint: Checkpoint) -> None:
        base = self.base or self.timeline.parent(checkpoint)
        try:
            state = await self._state(checkpoint)
            found = await self._changes(checkpoint, base) if self.panes.tab == "Step" else []
        except Refused as error:
            self._entitle(checkpoint)
            return self.panes.show_note(str(error))
        self._entitle(checkpoint)
        inputs = {f"input {i}" if i else "input": v for i, v in enumerate(state.inputs.values())}
        if self.panes.tab != "Step":
            return self.panes.show_state(state, inputs)

        def lines() -> Iterable[Line]:
            yield from self.timeline.facts(checkpoint, inputs)
            yield from heading(f"Changes since {self.timeline.name(base)}" if base else "Changes")
            yield from missing_lines(state)
            yield from change_lines(found) if found or state.missing else say("none", "dim")

        self.panes.page.show(lines)

    def _entitle(self, checkpoint: Checkpoint) -> None:
        """Together with the text, so that one step is never shown under another's name."""
        self.right.entitle(self.timeline.name(checkpoint), checkpoint.checkpoint_id)

    def action_step(self, by: int) -> None:
        self.rows.action_move(by)

    def action_play(self) -> None:
        def advance() -> None:
            self.rows.action_move(1)
            if self.rows.cursor >= len(self.rows.items) - 1:
                self.action_play()

        if self._player:
            self._player.stop()
        elif self.rows.cursor == len(self.rows.items) - 1:
            self.rows.move_to(0)
        self._player = None if self._player else self.set_interval(PLAY_SECONDS, advance)
        self.status.show(Text("▶ Playing. Nothing is executed." if self._player else "", "dim"))

    def action_compare(self) -> None:
        self.base = None if self.base is self.rows.current else self.rows.current
        self.rows.refresh()
        self.on_rows_moved()

    def action_search(self) -> None:
        self.search.open()

    def on_input_submitted(self, event: Input.Submitted) -> None:
        if event.input is self.search:
            self.action_find()

    @work(exclusive=True, group="find")
    async def action_find(self) -> None:
        word, steps, start = self.search.value.casefold(), self.rows.items, self.rows.cursor + 1
        for index in (i % len(steps) for i in range(start, start + len(steps) * bool(word))):
            if await self._holds(steps[index], word):
                return self.rows.move_to(index)
        session_of(self).say("No step matches.")

    async def _holds(self, checkpoint: Checkpoint, word: str) -> bool:
        if word.startswith("#"):
            return not checkpoint.ns and word[1:] == str(checkpoint.step)
        facts = [checkpoint.checkpoint_id, self.timeline.row(checkpoint).plain, checkpoint.asked]
        if word in to_json(facts).casefold():
            return True
        try:
            found = await self._changes(checkpoint, self.timeline.parent(checkpoint))
        except Refused:
            return False
        return word in to_json([(c.path, c.new) for c in found if c.new is not ABSENT]).casefold()

    def action_copy(self) -> None:
        if self.rows.current:
            self.app.copy_to_clipboard(self.rows.current.checkpoint_id)
            session_of(self).say("Copied.", "")

    @work(exclusive=True, group="fork")
    async def action_fork(self, edit: bool) -> None:
        if self._player:
            self.action_play()
        try:
            if self.thread and self.rows.current:
                await self._fork(self.thread, self.rows.current, edit)
        except Refused as error:
            session_of(self).explain(error)

    async def _fork(self, thread: Thread, checkpoint: Checkpoint, edit: bool) -> None:
        session = session_of(self)
        propose = partial(session.desk.propose_fork, thread, checkpoint.checkpoint_id)
        fork = await with_graph(self.app, partial(propose, None))
        if fork is None:
            return
        title, warning = f"Fork {thread.id} at {self.timeline.name(checkpoint)}", fork.warning
        if edit:
            draft = await session.desk.state_draft(thread.id, fork.action.checkpoint_id, fork.graph)
            editing = edits.of_state((checkpoint.checkpoint_id, "fork"), draft)
            if (given := await self.app.push_screen_wait(Edit(title, editing))) is None:
                return
            fork = await propose(draft.update_to(given[0]) or None, fork.graph)
        if await confirm(self.app, title, lambda: say(warning), "Fork"):
            session.outbox.fork(title, fork)
