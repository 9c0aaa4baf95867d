"""Tabs over a page and a state tree: the right-hand side of the inbox and of history."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical
from textual.message import Message
from textual.widgets import Input

from hitl_tui.model import State
from hitl_tui.render.lines import say
from hitl_tui.render.messages import conversation, find_messages
from hitl_tui.render.values import missing_lines
from hitl_tui.ui.bars import Search, TabBar
from hitl_tui.ui.page import Page
from hitl_tui.ui.state_tree import StateTree

TAB_BINDINGS = [
    Binding("right_square_bracket", "turn(1)", "Next tab", show=False, id="next_tab"),
    Binding("left_square_bracket", "turn(-1)", "Previous tab", show=False, id="previous_tab"),
    Binding("J", "scroll_page(3)", "Scroll the detail down", show=False, id="detail_down"),
    Binding("K", "scroll_page(-3)", "Scroll the detail up", show=False, id="detail_up"),
    Binding("s", "search_state", "Search the state", show=False, id="search_state"),
]


class Panes(Vertical):
    class Turned(Message):
        pass

    def __init__(self, tabs: Sequence[str]) -> None:
        super().__init__()
        self.tabs, self.tab = tabs, tabs[0]
        self.bar, self.page, self.state_tree = TabBar(), Page(), StateTree()
        self.search = Search("Search the state's keys and values", self.state_tree)
        self.state_tree.display = False

    def compose(self) -> ComposeResult:
        self.bar.show_tabs(self.tabs, 0)
        yield from (self.bar, self.search, self.page, self.state_tree)

    def turn_to(self, tab: str) -> None:
        if tab == self.tab:
            return
        had_focus, is_state = self.has_focus_within, tab == "State"
        self.tab = tab
        self.clear()  # The tab may last have shown another pause.
        self.bar.show_tabs(self.tabs, self.tabs.index(tab))
        self.page.display, self.state_tree.display = not is_state, is_state
        self.search.display = is_state and bool(self.search.value)
        if had_focus:
            (self.state_tree if is_state else self.page).focus()
        self.post_message(self.Turned())

    def on_tab_bar_chosen(self, event: TabBar.Chosen) -> None:
        event.stop()
        self.turn_to(self.tabs[event.index])

    def on_input_changed(self, event: Input.Changed) -> None:
        event.stop()
        self._search()

    def _search(self) -> None:
        self.run_worker(self.state_tree.search(self.search.value), exclusive=True)

    def clear(self) -> None:
        self.page.show(tuple)
        self.state_tree.show({}, {"*": "Reading…"})

    def show_note(self, note: str) -> None:
        """Replaces what the tab held, so that one pause's state never stands for another's."""
        if self.tab == "State":
            self.state_tree.show({}, {"*": note})
        else:
            self.page.show(lambda: say(note, "dim"))

    def show_state(self, state: State, inputs: dict[str, Any]) -> None:
        if self.tab == "State":
            self.state_tree.show(inputs | state.values, state.missing)
            if self.search.value:
                self._search()
        elif (messages := find_messages(state.values | inputs)) or state.missing:
            self.page.show(lambda: chain(missing_lines(state), conversation(messages)))
            # The latest are the ones that led here.
            self.page.action_by(10 * len(messages) if len(messages) < 100 else 0)
        else:
            self.show_note("This state holds no messages.")


class HasPanes:
    """The actions of TAB_BINDINGS."""

    panes: Panes

    def action_turn(self, by: int) -> None:
        tabs = self.panes.tabs
        self.panes.turn_to(tabs[(tabs.index(self.panes.tab) + by) % len(tabs)])

    def action_scroll_page(self, by: int) -> None:
        self.panes.page.action_by(by)
        self.panes.state_tree.scroll_relative(y=by, animate=False)

    def action_search_state(self) -> None:
        self.panes.turn_to("State")
        self.panes.search.open()
