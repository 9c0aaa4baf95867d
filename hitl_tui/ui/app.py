"""The app: the frame around the views, and the keys that work everywhere."""

import asyncio
import sys
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from functools import partial
from typing import Any

import click
from rich.text import Text
from textual import events, work
from textual.app import App, ComposeResult, SystemCommand
from textual.binding import Binding
from textual.driver import Driver
from textual.screen import Screen
from textual.widgets import Footer

from hitl_tui.interface import Desk
from hitl_tui.model import Activity, Event, News, Refused
from hitl_tui.model.text import count, one_line, visible
from hitl_tui.render.hints import FOR_THE_APP, with_hint
from hitl_tui.render.lines import say
from hitl_tui.ui import keys, status, terminal, themes
from hitl_tui.ui.always import review_backlog
from hitl_tui.ui.bars import Bar, TabBar
from hitl_tui.ui.browsing import LogView, ThreadsView
from hitl_tui.ui.dialogs import Choose, choose, confirm
from hitl_tui.ui.history import HistoryScreen
from hitl_tui.ui.inbox_view import InboxView
from hitl_tui.ui.new_run import NewRun
from hitl_tui.ui.runs_view import RunsView, activity_line
from hitl_tui.ui.session import READ_ONLY, Session
from hitl_tui.ui.typeahead import Typeahead

VIEWS = (InboxView, ThreadsView, LogView, RunsView)
HUNG_UP = 130  # This is the exit status of a command that a signal has ended.
Beside = Callable[[Desk], Awaitable[None]]


class HitlApp(App[None]):
    CSS_PATH = "app.tcss"
    AUTO_FOCUS = "Rows"
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (110, "-wide")]
    BINDINGS = [
        Binding("n", "new_run", "New run", id="new_run"),
        Binding("u", "undo", "Take a decision back", show=False, id="undo"),
        Binding("1", "view(0)", "Inbox", show=False, id="inbox"),
        Binding("2", "view(1)", "Threads", show=False, id="threads"),
        Binding("3", "view(2)", "Log", show=False, id="log"),
        Binding("4", "view(3)", "Runs", show=False, id="runs"),
        Binding("P", "backlog", "Let rules decide what was waiting", show=False, id="backlog"),
        Binding("R", "reload", "Reload the graphs' code", show=False, id="reload"),
        Binding("D", "toggle_theme", "Dark or light", show=False, id="theme"),
        Binding("question_mark", "help", "Help", id="help"),
        Binding("q", "quit", "Quit", id="quit"),
    ]

    def __init__(self, desk: Desk, beside: Beside | None = None) -> None:
        super().__init__()
        self.session = Session(desk, desk.live(self._hear), self._show_status)
        self.inbox_view = InboxView()
        self.header, self.status = TabBar(id="header"), Bar(id="status")
        self.views: dict[int, Any] = {0: self.inbox_view}
        self.view = 0
        self._beside, self._is_due, self._waiting = beside, False, -1
        self.typeahead = Typeahead(self, self._is_opening)

        settings = desk.info
        self.animation_level = "none"
        self.register_theme(themes.DARK)
        self.register_theme(themes.LIGHT)
        self.ansi_theme_dark = themes.terminal_colours(themes.DARK, "#c49bf0")
        self.ansi_theme_light = themes.terminal_colours(themes.LIGHT, "#8635b8")
        if settings.theme not in self.available_themes:
            known = ", ".join(self.available_themes)
            raise Refused(f"There is no theme {settings.theme}. There are {known}.")
        self.theme = settings.theme
        keys.check_keymap(self, settings.keys)

    def get_driver_class(self) -> type[Driver]:
        return terminal.outliving_the_terminal(super().get_driver_class())

    def compose(self) -> ComposeResult:
        yield from (self.header, self.inbox_view, self.status)
        yield Footer(compact=True, show_command_palette=False)

    def on_mount(self) -> None:
        self.set_keymap(self.session.desk.info.keys)
        self.run_worker(self.session.live.run(), "watch")
        self.run_worker(self.typeahead.run(), "keys")
        self.set_interval(1, self._tick)
        self._redraw()
        self.call_after_refresh(self._warm_up)

    @work(group="graphs", exclusive=True)
    async def _warm_up(self) -> None:
        desk, beside, self._beside = self.session.desk, self._beside, None
        if beside:
            self.session.say("Starting the example graphs…", "dim")
            self.run_worker(beside(desk))
        broken = await desk.load_graphs()
        if broken or beside:
            self.session.say(" ".join(broken), "red")
        desk.warm_up()

    def _changed(self) -> None:
        """Many changes in a row are drawn once."""
        if not self._is_due and self.is_running:
            self._is_due = True
            is_long_scan = self.session.inbox.loading and self.inbox_view.rows.items
            wait = 0.25 if is_long_scan else 0
            asyncio.get_running_loop().call_later(wait, self.call_later, self._redraw)

    def _redraw(self) -> None:
        self._is_due = False
        if not self.is_running:
            return
        self.views[self.view].update()
        if isinstance(self.screen, HistoryScreen):
            self.screen.update()
        self._draw_bars()

    def _tick(self) -> None:
        if not self.is_headless and terminal.is_lost():
            terminal.discard_output()
            self.exit()
        elif self.is_running:
            self.views[self.view].rows.repaint()  # The ages have moved on.
            self._draw_bars()

    def _draw_bars(self) -> None:
        session, waiting = self.session, self.session.inbox.waiting
        self.header.show_tabs(status.tabs(session), self.view, status.title(session))
        self.header.show(right=status.liveness(session))
        self.status.show(right=status.going_on(session))
        if waiting != self._waiting and self._driver:
            self._driver.write(f"\x1b]2;({waiting}) hitl-tui\x07")
            self._waiting = waiting
        if session.inbox.take_arrivals() and session.desk.info.bell:
            self.bell()

    def _show_status(self, text: Text) -> None:
        self.status.show(text)
        if isinstance(self.screen, HistoryScreen):
            self.screen.status.show(text)

    def _hear(self, news: News) -> None:
        if not self.is_running:
            return
        if isinstance(news, Event):
            self.session.say(news.text)
        elif isinstance(news, Activity) and news.state == "waiting":
            self.inbox_view.update()  # At once, so that the next key cannot reach that pause.
        elif isinstance(news, Activity) and news.state == "done" and news.results:
            self._show_ending(news)
        self._changed()

    def _show_ending(self, activity: Activity) -> None:
        for pause, result in activity.results:
            if pause and result.ok:
                self.session.forget_unsent(pause)
            elif result.outcome != "refused":
                self.session.unsent.pop((activity.title, "input json"), None)
        where = one_line(activity.thread_id or activity.title, 20)
        self._show_status(Text.assemble((f"{where}  ", "dim"), activity_line(activity)))
        result, title = activity.results[0][1], one_line(activity.title, 50)
        if activity.thread_id and (result.detail or not result.ok):
            why = visible(result.detail or result.outcome)[:500]
            text = with_hint(why, result.code, FOR_THE_APP)
            self.notify(text, title=title, severity="error", markup=False, timeout=10)

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key | events.Paste) and not event.is_forwarded:
            self.typeahead.keys.put_nowait(event)
        else:
            await super().on_event(event)

    def _is_opening(self) -> bool:
        """Whether the last key has begun to open something that should get the next."""
        return len(self.screen_stack) == 1 and self.inbox_view.is_opening

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        is_covered = len(self.screen_stack) > 1 or self.inbox_view.editor is not None
        return not (is_covered and action in ("view", "new_run", "backlog"))

    async def on_tab_bar_chosen(self, event: TabBar.Chosen) -> None:
        self.inbox_view.on_editor_closed()
        await self.action_view(event.index)

    async def action_view(self, index: int) -> None:
        if index not in self.views:
            self.views[index] = VIEWS[index]()
            await self.screen.mount(self.views[index], before=self.status)
        self.view = index
        for number, view in self.views.items():
            view.display = number == index
        self.screen.set_focus(self.views[index].rows)
        self._redraw()

    def open_history(self, thread_id: str) -> None:
        self.push_screen(HistoryScreen(thread_id))

    def action_new_run(self) -> None:
        desk = self.session.desk
        if desk.info.graphs and not desk.info.read_only:
            self.push_screen(NewRun())
        else:
            none = "No graph is configured. Name one in hitl.toml or langgraph.json."
            self.session.say(READ_ONLY if desk.info.read_only else none)

    def action_undo(self) -> None:
        activity = self.session.outbox.undo()
        if activity is None:
            return self.session.say("There is nothing to take back: every decision has been sent.")
        self.inbox_view.update(select=activity.proposals[0].pause.id)
        self.session.say(f"Taken back. {activity.title}", "")

    @work(group="graphs", exclusive=True)
    async def action_reload(self) -> None:
        self.session.say("Reloading…", "dim")
        await self.session.desk.load_graphs(anew=True)
        self.session.say(f"Reloaded {count(len(self.session.desk.info.graphs), 'graph')}.", "green")
        self._warm_up()

    @work(group="backlog", exclusive=True)
    async def action_backlog(self) -> None:
        await review_backlog(self)

    def action_toggle_theme(self) -> None:
        self.theme = (themes.LIGHT if self.current_theme.dark else themes.DARK).name

    def action_help(self) -> None:
        lines = partial(keys.help_lines, self, self.session.desk.info.keys)
        self.push_screen(Choose("Keys", lines))

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        yield SystemCommand("Theme", "Choose among all themes", self.action_change_theme)
        offered = {b.binding.id: b for b in screen.active_bindings.values() if b.binding.id}
        for node, binding, _, _ in offered.values():
            run = partial(self.run_action, binding.action, node)
            title = binding.tooltip or binding.description
            yield SystemCommand(title, self.get_key_display(binding), run)

    @work(group="quit", exclusive=True)
    async def action_quit(self) -> None:  # type: ignore[override]
        outbox = self.session.outbox
        unsent = sum(len(activity.proposals) for activity in outbox.activities("waiting"))
        if unsent:
            outbox.hold()
            text = f"{count(unsent, 'decision')} not sent yet. Runs in flight finish either way."
            choices = [
                ("s", "Send, then quit"),
                ("d", "Take back, then quit: the pauses go on waiting"),
            ]
            key = await choose(self, "Quit", lambda: say(text), choices)
            if key != "d":
                outbox.release(at_once=key == "s")
        elif self.session.has_unsent_text:
            text = "You have typed text that was not sent."
            key = await confirm(self, "Quit", lambda: say(text), "Quit, and drop it")
        else:
            key = "y"
        if key:
            self.exit()


async def run_app(desk: Desk, beside: Beside | None) -> int | None:
    app = HitlApp(desk, beside)
    outbox = app.session.outbox
    print("\x1b[22;2t", end="", flush=True)  # This asks the terminal to save its title.
    try:
        await app.run_async()
    finally:
        if terminal.is_lost():
            terminal.discard_output()
        left = {a.id for a in outbox.activities("running")}
        left |= {a.id for a in outbox.activities("waiting") if not a.sends_at}
        with suppress(OSError):  # The terminal may be gone.
            print("\x1b[23;2t", end="", flush=True)
            if left:
                print(f"Waiting for {count(len(left), 'run')} to finish…", file=sys.stderr)
        await outbox.close()
        with suppress(OSError):
            for activity in (a for a in outbox.activities() if a.id in left):
                click.echo(f"{one_line(activity.title)}  {activity_line(activity).plain}", err=True)
    return HUNG_UP if terminal.is_lost() else app.return_code
