"""The inbox's keys."""

import time
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal

from hitl_tui.model import Decision, Pause, Refused, Verb
from hitl_tui.model.errors import NOT_KNOWN
from hitl_tui.model.text import count, to_json
from hitl_tui.ui import edits
from hitl_tui.ui.always import always_approve
from hitl_tui.ui.deciding import ask_for_no, decide, decide_all, pick_value
from hitl_tui.ui.detail import Detail
from hitl_tui.ui.dialogs import Reject
from hitl_tui.ui.editor import Editing, Editor
from hitl_tui.ui.inbox_list import ORDERS, InboxList
from hitl_tui.ui.panes import TAB_BINDINGS, HasPanes
from hitl_tui.ui.pickers import Calls, Fields
from hitl_tui.ui.request import Request
from hitl_tui.ui.review import REPEAT_SECONDS
from hitl_tui.ui.session import READ_ONLY, session_of, unsent_key

APPROVE, MARKED = Decision(verb="approve"), ("marked", "message")
ToDecision = Callable[[Any, bool], Decision]  # From the typed value, and whether to remember it.
SLIDE_SECONDS = 0.3  # Nobody can have read a pause that was on screen for less time.


class InboxView(HasPanes, Horizontal):
    BINDINGS = [
        Binding("a", "approve", "Approve", id="approve", tooltip="Approve, or continue"),
        Binding("r", "reject", "Reject", id="reject", tooltip="Reject with a message"),
        Binding("e", "edit", "Edit", id="edit", tooltip="Edit the resume value, or the state"),
        Binding(
            "enter", "pick", "Pick", show=False, id="pick", tooltip="Decide call by call, or pick"
        ),
        Binding("A", "always", "Always approve this", show=False, id="always"),
        Binding("t", "retry(False)", "Retry", show=False, id="retry"),
        Binding("T", "retry(True)", "Ask again", show=False, id="ask_again"),
        Binding("h", "history", "History", id="history"),
        Binding("slash", "filter", "Filter", id="filter"),
        Binding("space", "mark", "Mark", id="mark", tooltip="Mark, for a and r on several"),
        Binding("asterisk", "mark_all", "Mark all that are shown", show=False, id="mark_all"),
        Binding("o", "order", "Change the order", show=False, id="order"),
        Binding("x", "archive", "Archive or restore", show=False, id="archive"),
        Binding("X", "archived", "Show the archive", show=False, id="archived"),
        Binding("y", "copy(False)", "Copy the payload or value", show=False, id="copy"),
        Binding("Y", "copy(True)", "Copy the pause's id", show=False, id="copy_id"),
        Binding("escape", "back", "Clear the marks, then the filter", show=False),
        *TAB_BINDINGS,
    ]

    def __init__(self) -> None:
        super().__init__(classes="view")
        self.list, self.detail = InboxList(), Detail()
        self.rows, self.panes = self.list.rows, self.detail.panes
        self.editor: Editor | None = None
        self._send: Callable[[Editor.Sent], Awaitable[bool]]  # It decides the editor's own pause.
        self._last_id: str | None = None  # It is kept while the list is empty.
        self._pressed_at = self._slid_at = 0.0
        self._is_busy = False

    def compose(self) -> ComposeResult:
        yield from (self.list, self.detail)

    def update(self, select: str | None = None) -> None:
        self.list.update(select)
        self.on_rows_moved()

    def on_rows_moved(self) -> None:
        item = self.rows.current
        if self.editor and not (self.rows.has_focus and self.rows.was_moved):
            pause = self.detail.pause  # It stays on screen, but may have been judged meanwhile.
            self.detail.show(pause and (session_of(self).latest(pause) or pause))
            return self.editor.check()
        if item and item.id != self._last_id:
            is_first, self._last_id = self._last_id is None, item.id
            self.on_editor_closed()
            if self.rows.was_moved:
                self._pressed_at = self._slid_at = 0
            elif not is_first:
                self._slid_at = time.monotonic()
        self.detail.show(item)

    @property
    def is_opening(self) -> bool:
        return self._is_busy or bool(self.editor and not self.editor.is_mounted)

    def on_input_changed(self) -> None:
        self.update()

    def _is_deliberate(self) -> bool:
        """False for a held key, and for a pause that has only just slid under the cursor."""
        self.on_rows_moved()
        now, before = time.monotonic(), self._pressed_at
        self._pressed_at = now
        if now - before > REPEAT_SECONDS and now - self._slid_at > SLIDE_SECONDS:
            return True
        session_of(self).say("Too quick: this pause has just come up. Read it, then press again.")
        return False

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return self.editor is None or action in ("turn", "scroll_page", "back")

    def _begin(self, flow: Callable[[Request], Awaitable[Any]]) -> None:
        """Runs one flow at a time, on the request that is on screen now."""
        self.on_rows_moved()
        session, request = session_of(self), self.detail.request

        async def run(request: Request) -> None:
            try:
                await flow(request)
            except Refused as error:
                session.explain(error)
            finally:
                self._is_busy = False

        if session.desk.info.read_only:
            session.say(READ_ONLY)
        elif request is None:
            session.say("No pause is selected.")
        elif self._is_busy:
            session.say("The graph is still loading.")
        else:
            self._is_busy = True
            self.run_worker(run(request))

    def action_approve(self) -> None:
        if self._is_deliberate():
            self._begin(self._approve)

    async def _approve(self, request: Request) -> None:
        pause = request.pause
        if marked := self.list.marked_pauses:
            return await self._in_bulk(marked, APPROVE)
        try:
            await decide(self.app, request, APPROVE, self.detail.sends.says("approve"))
        except Refused as error:
            if error.code == "needs_update":
                return await self._edit_update(request, APPROVE)
            if error.code != "needs_value":
                raise
            if not pause.form.is_plain:
                return await self._pick(request)
            await self._ask_value(request, "approve")

    async def _in_bulk(self, pauses: list[Pause], decision: Decision) -> None:
        if await decide_all(self.app, pauses, decision):
            self.list.marked.clear()
            session_of(self).unsent.pop(MARKED, None)

    def action_reject(self) -> None:
        self._begin(self._reject)

    async def _reject(self, request: Request) -> None:
        session, pause = session_of(self), request.pause
        if marked := self.list.marked_pauses:
            dialog = Reject(f"Reject {count(len(marked), 'pause')}", MARKED, None, False)
        else:
            title, key = f"Reject: {pause.summary}", unsent_key(pause, "message")
            preview, is_question = session.desk.preview, pause.kind == "question"
            dialog = Reject(title, key, lambda given: preview(request.pause, given), is_question)
        if (given := await self.app.push_screen_wait(dialog)) is None:
            return
        decision, with_value, shown = given
        if marked:
            await self._in_bulk(marked, decision)
        elif with_value:
            self._edit_value(request, "reject", decision.message)
        else:
            await self._reject_one(request, decision, shown)

    async def _reject_one(self, request: Request, decision: Decision, shown: str) -> None:
        try:
            await decide(self.app, request, decision, shown)
        except Refused as error:
            if error.code not in NOT_KNOWN:
                raise
            key = await ask_for_no(self.app, request.pause, error)
            if key == "v" and error.code == "needs_update":
                await self._edit_update(request, decision)
            elif key == "v":
                await self._ask_value(request, "reject", decision.message)
            elif key:
                await decide(self.app, request, decision.but(stop=True, remember=key == "S"))

    def action_always(self) -> None:
        self._begin(lambda request: always_approve(self.app, request))

    def action_retry(self, ask_again: bool) -> None:
        if self._is_deliberate():
            decision = Decision(verb="retry", ask_again=ask_again)
            shown = None if ask_again else self.detail.sends.says("retry")
            self._begin(lambda request: decide(self.app, request, decision, shown))

    def on_rows_opened(self) -> None:
        self.action_pick()

    def action_pick(self) -> None:
        self._begin(self._pick)

    async def _pick(self, request: Request) -> None:
        pause, form = request.pause, request.pause.form
        if pause.kind != "question" or not (form.calls or form.is_picked):
            return await self._edit(request)
        picker = (Calls if form.calls else Fields)(f"Answer {pause.thread_id}", request)
        for value in await self.app.push_screen_wait(picker) or ():
            await decide(self.app, request, Decision(verb="answer", value=value))

    def action_edit(self) -> None:
        self._begin(self._edit)

    async def _edit(self, request: Request) -> None:
        pause, desk = request.pause, session_of(self).desk
        if "answer" in pause.decisions:
            return self._edit_value(request, "answer")
        decision = Decision(verb="retry" if "retry" in pause.decisions else "approve")
        desk.preview(pause, decision.but(update={"": None}))  # It refuses if no edit can be made.
        draft = await desk.state_draft(pause.thread_id, pause.stored.head, pause.graph)
        editing = edits.of_state(unsent_key(pause, "state"), draft)
        self._open(request, editing, lambda v, _: decision.but(update=draft.update_to(v) or None))

    async def _ask_value(self, request: Request, verb: Verb, message: str = "") -> None:
        if (picked := await pick_value(self.app, request.pause, verb)) is not None:
            self._edit_value(request, verb, message, picked)

    def _edit_value(
        self, request: Request, verb: Verb, message: str = "", picked: str = ""
    ) -> None:
        self.detail.shows_evidence = verb != "answer" and request.pause.form.is_plain
        editing = edits.of_value(session_of(self), request.pause, verb, message, picked)
        decision = partial(Decision, verb=verb, message=message)
        self._open(request, editing, lambda value, keep: decision(value=value, remember=keep))

    async def _edit_update(self, request: Request, decision: Decision) -> None:
        session, pause = session_of(self), request.pause
        editing = edits.of_update(session, pause, decision, await session.desk.update_draft(pause))
        self.detail.shows_evidence = True
        self._open(request, editing, lambda value, keep: decision.but(update=value, remember=keep))

    def _open(self, request: Request, editing: Editing, to_decision: ToDecision) -> None:
        if request is not self.detail.request:  # The cursor moved while the graph loaded.
            raise Refused("The editor was not opened, because another pause is selected now.")
        self.editor = Editor(editing)
        self._send = lambda sent: decide(self.app, request, to_decision(sent.value, sent.remember))
        self.rows.was_moved = False
        self.list.add_class("-held")
        self.add_class("-editing")
        if self.detail.shows_evidence:
            self.panes.turn_to("Request")
            self.detail.redraw()
        self.detail.mount(self.editor)

    def on_editor_sent(self, event: Editor.Sent) -> None:
        async def send(_: Request) -> None:
            if await self._send(event):
                self.on_editor_closed()

        if self.editor and event.editing is self.editor.editing:
            self._begin(send)

    def on_editor_closed(self) -> None:
        if self.editor:
            editor, self.editor = self.editor, None
            self.screen.set_focus(self.rows)
            editor.remove()
            self.remove_class("-editing")
            self.detail.shows_evidence = False
            self.on_rows_moved()

    def action_history(self) -> None:
        if pause := self.detail.pause:
            self.app.open_history(pause.thread_id)  # type: ignore[attr-defined]

    def action_filter(self) -> None:
        if self.panes.state_tree.has_focus:
            self.action_search_state()
        else:
            self.list.search.open()

    def action_mark(self) -> None:
        if item := self.rows.current:
            self.list.marked ^= {item.id}
            self.rows.refresh()
            self.rows.action_move(1)
            self.list.update_title()

    def action_mark_all(self) -> None:
        shown = {item.id for item in self.rows.items}
        self.list.marked = set() if shown <= self.list.marked else shown
        self.update()

    def action_order(self) -> None:
        self.list.order = (self.list.order + 1) % len(ORDERS)
        self.update()

    def action_archive(self) -> None:
        async def archive(request: Request) -> None:
            pause = request.pause
            session, pauses = session_of(self), self.list.marked_pauses or [pause]
            await session.desk.archive(pauses, not pause.archived)
            self.list.marked.clear()
            verb = "Restored" if pause.archived else "Archived"
            session.say(f"{verb} {count(len(pauses), 'pause')}. X shows the archive.", "")

        if self._is_deliberate():
            self._begin(archive)

    def action_archived(self) -> None:
        search = self.list.search
        search.value = "" if search.value == "is:archived" else "is:archived"
        search.display = bool(search.value)

    def action_copy(self, only_id: bool) -> None:
        tree = self.panes.state_tree
        if pause := self.detail.pause:
            value = tree.selected if tree.display else pause.value
            self.app.copy_to_clipboard(pause.id if only_id else to_json(value, indent=2))
            session_of(self).say("Copied.", "")

    def action_back(self) -> None:
        if self.editor:
            self.on_editor_closed()
        elif not self.rows.has_focus:
            self.rows.focus()
        elif self.list.marked:
            self.list.marked.clear()
            self.update()
        else:
            self.list.search.action_close()
