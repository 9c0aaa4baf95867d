"""The JSON editor: live checks, what was changed, plain text, and $EDITOR."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import click
from rich.style import Style
from rich.text import Text
from textual.app import ComposeResult, SuspendNotSupported
from textual.binding import Binding
from textual.containers import Vertical
from textual.message import Message
from textual.widgets import TextArea
from textual.widgets.text_area import TextAreaTheme

from hitl_tui.diff import ABSENT, changes
from hitl_tui.model import Refused
from hitl_tui.text import brief, check_value, one_line, parse_json, to_json, visible
from hitl_tui.ui.bars import Note
from hitl_tui.ui.session import session_of

MOST_INLINE = 100_000  # beyond this each key takes a noticeable time

_STYLES = {"json.label": "cyan", "string": "green"}
_STYLES |= dict.fromkeys(("number", "boolean", "json.null"), "magenta")
COLOURS = TextAreaTheme("hitl", syntax_styles={k: Style.parse(v) for k, v in _STYLES.items()})


@dataclass
class Form:
    title: str
    key: tuple[str, ...]  # where its draft is kept
    start: Any
    # Raises Refused with the reason, or returns a note on what would be sent.
    check: Callable[[Any], str] = lambda value: ""
    from_text: Callable[[str], Any] | None = None
    as_text: bool = False
    text_only: bool = False  # then `start` is the text
    can_remember: bool = False


class Editor(Vertical):
    BINDINGS = [
        Binding("ctrl+s", "send", "Send", id="send"),
        Binding("escape", "close", "Back"),
        Binding("ctrl+t", "plain_text", "Text/JSON", id="plain_text"),
        Binding("ctrl+r", "remember", "Remember", id="remember"),
        Binding("ctrl+o", "external", "$EDITOR", id="external_editor"),
    ]

    class Sent(Message):
        def __init__(self, form: Form, value: Any, remember: bool) -> None:
            super().__init__()
            self.form, self.value, self.remember = form, value, remember

    class Closed(Message):
        pass

    def __init__(self, form: Form) -> None:
        super().__init__()
        self.form, self.remember = form, False
        self.as_text, self.text = form.as_text, ""
        self.area = TextArea(compact=True, highlight_cursor_line=False)
        self.verdict = Note()

    def compose(self) -> ComposeResult:
        yield from (self.area, self.verdict)

    def on_mount(self) -> None:
        self.area.cursor_blink = False
        self.area.register_theme(COLOURS)
        self.area.theme = COLOURS.name
        drafts, as_text = session_of(self).drafts, self.form.as_text
        # In whichever form it was left.
        if self._key(not as_text) in drafts and self._key(as_text) not in drafts:
            as_text = not as_text
        self._open(as_text)
        self.screen.set_focus(self.area)

    def _key(self, as_text: bool) -> tuple[str, ...]:
        return *self.form.key[:-1], f"{self.form.key[-1]} {'text' if as_text else 'json'}"

    @property
    def _untouched(self) -> str:
        if self.form.text_only:
            return str(self.form.start)
        return "" if self.as_text else to_json(self.form.start, indent=2)

    def _open(self, as_text: bool) -> None:
        self.as_text = as_text
        self.area.language = None if as_text else "json"
        self._load(session_of(self).drafts.get(self._key(as_text), self._untouched))

    def _load(self, text: str) -> None:
        self.text, self.area.read_only = text, len(text) > MOST_INLINE
        note = f"{len(text):,} characters are too many to edit here. ctrl+o opens $EDITOR."
        self.area.load_text(note if self.area.read_only else text)
        if "\n" not in text:
            self.area.move_cursor(self.area.document.end)
        self._changed()

    def on_text_area_changed(self) -> None:
        self._changed()

    def _changed(self) -> None:
        if not self.area.read_only:
            self.text = self.area.text
        drafts = session_of(self).drafts
        drafts[self._key(self.as_text)] = self.text
        if self.text == self._untouched:
            del drafts[self._key(self.as_text)]
        self.check()

    def _value(self) -> tuple[Any, str]:
        form = self.form
        if self.as_text and form.from_text:
            value = form.from_text(self.text)
            check_value(value)
        else:
            value = parse_json(self.text, "It")
        return value, form.check(value)

    def check(self) -> None:
        try:
            value, note = self._value()
        except (Refused, ValueError) as error:
            verdict = Text(f"✗ {one_line(str(error))}", "red")
        else:
            note = note or (f"sends {brief(value, 200)}" if self.as_text else self._edits(value))
            verdict = Text.assemble(("✓ valid  ", "green"), note)
        self.verdict.show(verdict)
        remember = f"  {'☑' if self.remember else '☐'} remember" if self.form.can_remember else ""
        self.border_title = Text(
            one_line(self.form.title)
            + " as text" * (self.as_text and not self.form.text_only)
            + remember
        )

    def _edits(self, value: Any) -> str:
        def side(part: Any) -> str:
            return "∅" if part is ABSENT else brief(part, 24)

        found = changes(self.form.start, value)
        shown = [
            f"{one_line(c.path[-1], 24)} {side(c.old)} → {side(c.new)}" for c in found[:3] if c.path
        ]
        return ", ".join(shown) + (f", and {len(found) - 3} more" if len(found) > 3 else "")

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        offered = {
            "remember": self.form.can_remember,
            "plain_text": bool(self.form.from_text) and not self.form.text_only,
        }
        return offered.get(action, True)

    def action_send(self) -> None:
        self._changed()
        try:
            self.post_message(self.Sent(self.form, self._value()[0], self.remember))
        except (Refused, ValueError) as error:
            session_of(self).say(f"Not sent. {error}", "red")

    def action_close(self) -> None:
        self._changed()
        self.post_message(self.Closed())

    def action_plain_text(self) -> None:
        self._changed()
        self._open(not self.as_text)

    def action_remember(self) -> None:
        self.remember = not self.remember
        self.check()

    async def action_external(self) -> None:
        self._changed()
        edited, problem = None, None
        try:
            # The batch keeps timers from drawing over the editor, while runs go on settling.
            with self.app.batch_update(), self.app.suspend():
                try:
                    extension = ".txt" if self.as_text else ".json"
                    edited = await asyncio.to_thread(
                        click.edit, self.text, extension=extension, require_save=False
                    )
                except (click.ClickException, UnicodeError) as error:
                    problem = str(error)
        except SuspendNotSupported:
            problem = "This terminal cannot hand over to another program."
        if problem:
            session_of(self).say(f"$EDITOR: {problem}", "red")
        elif edited is not None:
            self._load(visible(edited.removesuffix("\n"), keep_tabs=True))
