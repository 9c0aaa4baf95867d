"""The JSON editor: live checks, what was changed, plain text, and $EDITOR."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, cast

import click
from rich.style import Style
from rich.text import Text
from textual import events
from textual.app import ComposeResult, SuspendNotSupported
from textual.binding import Binding
from textual.containers import Vertical
from textual.message import Message
from textual.widgets import TextArea
from textual.widgets.text_area import Document, Selection, TextAreaTheme

from hitl_tui.model import Refused
from hitl_tui.model.diff import ABSENT, changes
from hitl_tui.model.drafts import Blank, Draft, first_blank
from hitl_tui.model.text import brief, check_value, one_line, parse_json, to_json, visible
from hitl_tui.ui.bars import Note
from hitl_tui.ui.session import UnsentKey, session_of

MOST_INLINE = 100_000  # With more characters than this, each key takes a noticeable time.

_STYLES = {"json.label": "cyan", "string": "green"}
_STYLES |= dict.fromkeys(("number", "boolean", "json.null"), "magenta")
COLOURS = TextAreaTheme("hitl", syntax_styles={k: Style.parse(v) for k, v in _STYLES.items()})


@dataclass
class Editing:
    title: str
    key: UnsentKey  # Unsent text is kept under this key.
    start: Draft
    # Raises Refused with the reason, or returns a note on what would be sent.
    check: Callable[[Any], str] = lambda value: ""
    from_text: Callable[[str], Any] | None = None
    as_text: bool = False
    text_only: bool = False  # If true, `start` is plain text, and JSON is not offered.
    may_be_empty: bool = False  # True if an empty text is a valid answer.
    can_remember: bool = False


class Typed(NamedTuple):
    text: str
    began_as: str  # What the editor held before the operator typed.


def problem_of(error: Exception) -> str:
    """Beside a value, the bare reason why the graph would not take it says enough."""
    return str(getattr(error, "data", {}).get("problem", error))


def _has_hidden(text: str) -> bool:
    return visible(text, keep_tabs=True) != text


class Area(TextArea):
    @dataclass
    class PastedHidden(Message):
        """Plain text was pasted that holds control or invisible characters."""

        whole: str  # All of the text, with the pasted part in its place.

    def on_paste(self, event: events.Paste) -> None:
        """Runs before TextArea inserts the text. In JSON an escape stands for the character."""
        if self.language is None and not self.read_only and _has_hidden(event.text):
            event.prevent_default()
            start, end = sorted(self.selection)
            before = self.get_text_range((0, 0), start)
            after = self.get_text_range(end, self.document.end)
            self.post_message(self.PastedHidden(before + event.text + after))
        else:
            event.text = visible(event.text, keep_tabs=True)


class Editor(Vertical):
    BINDINGS = [
        Binding("ctrl+s", "send", "Send", id="send"),
        Binding("escape", "close", "Back"),
        Binding("ctrl+t", "plain_text", "Text/JSON", id="plain_text"),
        Binding("ctrl+r", "remember", "Remember", id="remember"),
        Binding("ctrl+o", "external", "$EDITOR", id="external_editor"),
    ]

    @dataclass
    class Sent(Message):
        editing: Editing
        value: Any
        remember: bool

    class Closed(Message):
        pass

    def __init__(self, editing: Editing) -> None:
        super().__init__()
        self.editing, self.remember = editing, False
        self.as_text, self.text, self._untouched = editing.as_text, "", ""
        self.area = Area(compact=True, highlight_cursor_line=False)
        self.feedback = Note()

    def compose(self) -> ComposeResult:
        yield from (self.area, self.feedback)

    def on_mount(self) -> None:
        self.area.cursor_blink = False
        self.area.register_theme(COLOURS)
        self.area.theme = COLOURS.name
        unsent, as_text = session_of(self).unsent, self.editing.as_text
        # In whichever form it was left.
        if self._key(not as_text) in unsent and self._key(as_text) not in unsent:
            as_text = not as_text
        self._open(as_text)
        self.screen.set_focus(self.area)

    def _key(self, as_text: bool) -> UnsentKey:
        return *self.editing.key[:-1], f"{self.editing.key[-1]} {'text' if as_text else 'json'}"

    def _start_text(self) -> str:
        if self.as_text:
            return str(self.editing.start.value) if self.editing.text_only else ""
        return self.editing.start.text

    def _open(self, as_text: bool) -> None:
        self._switch(as_text)
        draft = session_of(self).unsent.get(self._key(as_text))
        self._load(draft.text if draft else self._untouched)
        if draft and draft.began_as != self._untouched:
            # The draft holds values of the old request that the operator never chose.
            if self.area.read_only or len(self._untouched) > MOST_INLINE:
                self._load(self._untouched)
            else:
                self.area.replace(self._untouched, (0, 0), self.area.document.end)
                self._changed()
            session_of(self).say("The request has changed, so your draft is set aside: see ctrl+z.")
        self._select_blank()

    def _switch(self, as_text: bool) -> None:
        self.as_text = as_text
        self.area.language = None if as_text else "json"
        self._untouched = self._start_text()

    def _select_blank(self) -> None:
        """Selects the first blank, so that typing replaces it."""
        if not self.as_text and (found := first_blank(self.area.text)):
            place = cast(Document, self.area.document).get_location_from_index
            self.area.selection = Selection(place(found.start()), place(found.end()))

    def _take(self, text: str) -> None:
        """Text from outside, which may hold characters that must not reach the screen."""
        if self.as_text and self.editing.from_text and _has_hidden(text):
            # Spelled out in plain text, they would be sent spelled out. JSON can spell them.
            session_of(self).unsent.pop(self._key(True), None)
            self._switch(False)
            text = to_json(self.editing.from_text(text), indent=2)
            session_of(self).say("The text has invisible characters, so it is shown as JSON.")
        self._load(visible(text, keep_tabs=True))

    def on_area_pasted_hidden(self, event: Area.PastedHidden) -> None:
        self._take(event.whole)

    def _load(self, text: str) -> None:
        self.text, self.area.read_only = text, len(text) > MOST_INLINE
        note = f"{len(text):,} characters are too many to edit here. ctrl+o opens $EDITOR."
        self.area.load_text(note if self.area.read_only else text)
        if "\n" not in text:
            self.area.move_cursor(self.area.document.end)
        self._changed()

    def _changed(self) -> None:
        if not self.area.read_only:
            self.text = self.area.text
        unsent = session_of(self).unsent
        unsent[self._key(self.as_text)] = Typed(self.text, self._untouched)
        if self.text == self._untouched:
            del unsent[self._key(self.as_text)]
        self.check()

    def on_text_area_changed(self) -> None:
        self._changed()

    def _value(self) -> tuple[Any, str]:
        editing = self.editing
        if self.as_text and editing.from_text:
            if not (self.text or editing.may_be_empty):
                raise Refused("Nothing has been typed yet.")
            value = editing.from_text(self.text)
            check_value(value)
        elif found := first_blank(self.text):
            raise Refused(f"Replace {found[0]} with your value.")
        else:
            value = parse_json(self.text, "It")
            if editing.text_only and not isinstance(value, str):
                raise Refused("It must be one text, in double quotes.")
        return value, editing.check(value)

    def check(self) -> None:
        try:
            value, note = self._value()
        except (Refused, ValueError) as error:
            feedback = Text(f"✗ {one_line(problem_of(error))}", "red")
        else:
            note = note or (f"sends {brief(value, 200)}" if self.as_text else self._edits(value))
            feedback = Text.assemble(("✓ valid  ", "green"), note)
        self.feedback.show(feedback)
        box = "☑" if self.remember else "☐"
        remember = f"  {box} remember" if self.editing.can_remember else ""
        form = " as text" if self.as_text and not self.editing.text_only else ""
        self.border_title = Text(one_line(self.editing.title) + form + remember)

    def _edits(self, value: Any) -> str:
        def side(part: Any) -> str:
            return "∅" if part is ABSENT or isinstance(part, Blank) else brief(part, 24)

        found = changes(self.editing.start.value, value)
        named = (change for change in found[:3] if change.path)
        shown = [f"{one_line(c.path[-1], 24)} {side(c.old)} → {side(c.new)}" for c in named]
        return ", ".join(shown) + (f", and {len(found) - 3} more" if len(found) > 3 else "")

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        can_switch = bool(self.editing.from_text) and not self.editing.text_only
        offered = {"remember": self.editing.can_remember, "plain_text": can_switch}
        return offered.get(action, True)

    def action_send(self) -> None:
        self._changed()
        try:
            self.post_message(self.Sent(self.editing, self._value()[0], self.remember))
        except (Refused, ValueError) as error:
            session_of(self).say(f"Not sent. {problem_of(error)}", "red")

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
                    edited = await asyncio.to_thread(_edit_outside, self.text, extension)
                except (click.ClickException, UnicodeError) as error:
                    problem = str(error)
        except SuspendNotSupported:
            problem = "This terminal cannot hand over to another program."
        if problem:
            session_of(self).say(f"$EDITOR: {problem}", "red")
        elif edited is not None:
            self._take(edited)


def _edit_outside(text: str, extension: str) -> str:
    """Editors end a file with a newline, so exactly one is added, and one is taken off."""
    data = click.edit(f"{text}\n".encode(), extension=extension, require_save=False)
    return (data or b"").decode("utf-8-sig").replace("\r\n", "\n").removesuffix("\n")
