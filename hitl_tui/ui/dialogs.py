"""Small modal screens."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any, Generic, TypeVar

from rich.text import Text
from textual import events
from textual.app import App, ComposeResult
from textual.binding import Binding
from textual.containers import Vertical
from textual.screen import ModalScreen
from textual.widget import Widget
from textual.widgets import Footer, Input, Static

from hitl_tui.model import Decision, Plan, Refused
from hitl_tui.model.errors import NOT_KNOWN
from hitl_tui.model.text import one_line, visible
from hitl_tui.render.lines import Line, Lines, wrap
from hitl_tui.ui.bars import Note
from hitl_tui.ui.editor import Editing, Editor
from hitl_tui.ui.page import Page, Part
from hitl_tui.ui.session import UnsentKey, session_of

T = TypeVar("T")
Preview = Callable[[Decision], Plan]


class Dialog(ModalScreen[T | None], Generic[T]):
    AUTO_FOCUS = "*"
    BINDINGS = [Binding("escape", "leave", "Back")]

    def __init__(self, title: str) -> None:
        super().__init__()
        self.heading = title

    def body(self) -> Iterable[Widget]:
        raise NotImplementedError

    def compose(self) -> ComposeResult:
        box = Vertical(*self.body(), classes="dialog")
        box.border_title = Text(one_line(self.heading))
        yield box
        yield Footer(compact=True, show_command_palette=False)

    def finish(self, result: T | None) -> None:
        # Else a repeated key has closed it already.
        if self.is_current and self.app.screen is self:
            self.dismiss(result)

    def action_leave(self) -> None:
        self.finish(None)

    on_editor_closed = action_leave


def fit(page: Page, lines: Iterable[Line], app: App[Any], rows_below: int) -> None:
    """Makes a dialog's page as high as its text, or as the screen allows."""
    (width, height), rows = app.size, 0
    for line in lines:
        rows += len(wrap(line, min(width, 92) - 7, app.console))
        if rows > height:
            break
    page.styles.height = max(min(rows, height - 7 - rows_below), 2)


def choice_line(key: str, label: str) -> Text:
    return Text.assemble((f" {key} ", "bold reverse"), f" {one_line(label)}")


class Choose(Dialog[str]):
    """A text, and a key for each choice. Its result is the key that was pressed."""

    def __init__(self, title: str, lines: Lines, choices: Sequence[tuple[str, str]] = ()) -> None:
        super().__init__(title)
        self.lines, self.choices = lines, choices

    def body(self) -> Iterable[Widget]:
        page = Page([Part(self.lines)])
        fit(page, self.lines(), self.app, len(self.choices))
        yield page
        for key, label in self.choices:
            yield Static(choice_line(key, label), name=key, classes="choice")

    def on_key(self, event: events.Key) -> None:
        if event.character in dict(self.choices):
            event.stop()
            self.finish(event.character)

    def on_click(self, event: events.Click) -> None:
        if event.widget and event.widget.has_class("choice"):
            self.finish(event.widget.name)


class Reject(Dialog[tuple[Decision, bool, str]]):
    """Gives the decision, whether the operator would rather send a value, and what was shown."""

    BINDINGS = [
        Binding("enter", "reject(False)", "Reject", priority=True),
        Binding("ctrl+e", "reject(True)", "Send a value instead", priority=True),
        Binding("ctrl+t", "stop", "Stop the thread instead", priority=True),
    ]

    def __init__(self, title: str, key: UnsentKey, plan: Preview | None, takes_value: bool) -> None:
        super().__init__(title)
        self.key, self.plan, self.takes_value = key, plan, takes_value
        self.decision, self._shown = Decision(verb="reject"), ""
        self.input = Input(placeholder="Why?", select_on_focus=False)
        self.preview = Note()

    def body(self) -> Iterable[Widget]:
        return self.input, self.preview

    def on_mount(self) -> None:
        self.input.value = session_of(self).unsent.get(self.key, "")
        self.input.action_end()
        self.on_input_changed()

    def on_input_changed(self) -> None:
        unsent, message = session_of(self).unsent, self.input.value
        unsent[self.key] = message
        self.decision, self._shown = self.decision.but(message=message), ""
        if not message:
            del unsent[self.key]
        if self.plan is None:
            next = "Each thread is to be stopped. " * self.decision.stop + "Next you will see"
            return self.preview.show(Text(f"{next} what each pause is sent.", "dim"))
        try:
            plan = self.plan(self.decision)
        except Refused as error:
            if error.code in NOT_KNOWN:
                return self.preview.show(Text(one_line(f"{error} You are asked next."), "yellow"))
            return self.preview.show(Text(one_line(str(error)), "red"))
        says, self._shown = Text(one_line(plan.sentence, 600)), plan.says
        parts = [says] * (plan.action.kind != "stop")
        parts += [Text(visible(plan.warning), "yellow")] * bool(plan.warning)
        self.preview.show(Text("\n").join(parts))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "stop":
            with suppress(Refused):
                return not self.plan or self.plan(Decision(verb="reject")).action.kind != "stop"
        return self.takes_value or parameters != (True,)

    def action_reject(self, with_value: bool) -> None:
        self.on_input_changed()
        self.finish((self.decision, with_value, self._shown))

    def action_stop(self) -> None:
        self.decision = self.decision.but(stop=not self.decision.stop)
        self.on_input_changed()


class Edit(Dialog[list[Any]]):
    """Gives the value in a list, since null is a value."""

    def __init__(self, title: str, editing: Editing) -> None:
        super().__init__(title)
        self.editing = editing

    def body(self) -> Iterable[Widget]:
        yield Editor(self.editing)

    def on_editor_sent(self, event: Editor.Sent) -> None:
        self.finish([event.value])


async def choose(app: App[Any], title: str, lines: Lines, keys: Sequence[tuple[str, str]]) -> Any:
    """The key that was pressed. None if the operator backs out."""
    return await app.push_screen_wait(Choose(title, lines, keys))


async def confirm(app: App[Any], title: str, lines: Lines, yes: str) -> Any:
    return await choose(app, title, lines, [("y", yes)])
