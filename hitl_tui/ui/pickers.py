"""Answers put together by picking: a decision for each call, or a choice for each field."""

from collections.abc import Iterable
from typing import Any

from rich.text import Text
from textual import work
from textual.binding import Binding
from textual.containers import VerticalScroll
from textual.widget import Widget
from textual.widgets import Input, OptionList, SelectionList, Static

from hitl_tui.model import Call, CallDecision, Choice, Decision, Field, Refused
from hitl_tui.model.diff import changes
from hitl_tui.model.drafts import Draft
from hitl_tui.model.text import brief, one_line, parse_json
from hitl_tui.render.lines import Line, heading
from hitl_tui.render.values import change_lines
from hitl_tui.ui.bars import Note
from hitl_tui.ui.dialogs import Dialog, Edit
from hitl_tui.ui.editor import Editing, problem_of
from hitl_tui.ui.page import Page, Part
from hitl_tui.ui.request import Request
from hitl_tui.ui.rows import Rows, cell
from hitl_tui.ui.session import session_of, unsent_key

STYLES = {"approve": "green", "edit": "blue", "reject": "red", "respond": "magenta"}


class Picker(Dialog[list[Any]]):
    """Gives the resume value, in a list."""

    BINDINGS = [Binding("ctrl+s", "send", "Send", id="send")]

    def __init__(self, title: str, request: Request) -> None:
        super().__init__(title)
        self.request, self.pause, self.form = request, request.pause, request.pause.form
        self.preview = Note(classes="preview")

    def given(self) -> Any:
        raise NotImplementedError

    def checked(self) -> Any:
        value = session_of(self).desk.value_for(self.pause, self.given())
        session_of(self).desk.preview(self.pause, Decision(verb="answer", value=value))
        return value

    def update_preview(self) -> None:
        try:
            self.preview.show(Text.assemble(("✓ sends ", "green"), brief(self.checked(), 260)))
        except Refused as error:
            self.preview.show(Text(f"… {one_line(problem_of(error))}", "yellow"))

    def action_send(self) -> None:
        try:
            self.finish([self.checked()])
        except Refused:
            self.app.bell()


class Calls(Picker):
    BINDINGS = [
        Binding("a", "choose('approve')", "Approve", id="approve"),
        Binding("r", "choose('reject')", "Reject", id="reject"),
        Binding("e", "choose('edit')", "Edit", id="edit"),
        Binding("m", "choose('respond')", "Reply", id="reply"),
        Binding("J", "scroll_call(3)", "Scroll the call down", show=False, id="detail_down"),
        Binding("K", "scroll_call(-3)", "Scroll the call up", show=False, id="detail_up"),
    ]

    def body(self) -> Iterable[Widget]:
        # By the pause's id, so that a decision never outlives the call that it was given for.
        self.key = unsent_key(self.pause, f"decided {self.pause.id}")
        filled = self.pause.judgement.filled if self.pause.judgement else {}
        self.decided = {index: ruling.for_call for index, ruling in filled.items()}
        self.decided |= session_of(self).unsent.get(self.key, {})
        self.rows, self.page = Rows[int](int, self._draw), Page()
        self.rows.styles.height = min(len(self.form.calls), 6)
        return self.rows, self.page, self.preview

    def on_mount(self) -> None:
        self.rows.show(range(len(self.form.calls)))

    @property
    def call(self) -> Call:
        return self.form.calls[self.rows.cursor]

    def _draw(self, index: int, width: int) -> Text:
        call, chosen = self.form.calls[index], self.decided.get(index)
        label = (cell(chosen.choice, 9), STYLES[chosen.choice]) if chosen else (cell("–", 9), "dim")
        args = chosen.args if chosen and chosen.choice == "edit" else call.args
        note = chosen.message if chosen and chosen.message else brief(args, width)
        return Text.assemble(" ", label, one_line(call.name), "  ", (one_line(note), "dim"))

    def on_rows_moved(self) -> None:
        call, chosen = self.call, self.decided.get(self.rows.cursor)

        def edits() -> Iterable[Line]:
            if chosen and chosen.choice == "edit":
                yield from heading("Your changes")
                yield from change_lines(changes(call.args, chosen.args))

        # The request's own part, so that a call which is read here counts as seen.
        self.page.show_parts([self.request.payload[self.rows.cursor], Part(edits)])
        self.rows.refresh()
        self.update_preview()
        self.refresh_bindings()

    def given(self) -> Any:
        if left := len(self.form.calls) - len(self.decided):
            raise Refused(f"{left} still to decide")
        return [self.decided[i] for i in sorted(self.decided)]

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "choose" or parameters[0] in self.call.allowed

    def action_scroll_call(self, by: int) -> None:
        self.page.action_by(by)

    def action_choose(self, choice: Choice) -> None:
        if choice == "approve":
            self._keep(self.rows.cursor, CallDecision(choice))
        else:
            self._ask(self.rows.cursor, choice)

    @work(exclusive=True)
    async def _ask(self, index: int, choice: Choice) -> None:
        call, key = self.form.calls[index], unsent_key(self.pause, f"{choice} {index}")

        def check(value: Any) -> str:
            session_of(self).desk.check_arguments(call, value)
            return ""

        editing = Editing("Arguments", key, Draft.of(call.args), check)
        if choice != "edit":
            editing = Editing("Message", key, Draft.of(""), from_text=str)
            editing.as_text = editing.text_only = True
            editing.may_be_empty = choice == "reject"
        dialog = Edit(f"{choice.title()} {call.name}", editing)
        for given in await self.app.push_screen_wait(dialog) or ():
            args, message = (given, "") if choice == "edit" else (None, given)
            self._keep(index, CallDecision(choice, args, message))

    def _keep(self, index: int, chosen: CallDecision) -> None:
        self.decided[index] = chosen
        session_of(self).unsent[self.key] = self.decided
        self.on_rows_moved()


class Fields(Picker):
    def body(self) -> Iterable[Widget]:
        self.key = unsent_key(self.pause, f"fields {self.pause.id}")
        self.answers: dict[str, Any] = session_of(self).unsent.get(self.key, {})
        self.fields = {field.key: field for field in self.form.fields}
        widgets = [widget for field in self.fields.values() for widget in self._widgets(field)]
        return VerticalScroll(*widgets, can_focus=False), self.preview

    def _widgets(self, field: Field) -> Iterable[Widget]:
        hint = f"  {one_line(field.hint)}" if field.hint else ""
        yield Static(Text.assemble((one_line(field.label, 2000), "bold"), (hint, "dim")))
        if field.many:
            chosen = self.answers.get(field.key, ())
            items = [(Text(one_line(choice)), choice, choice in chosen) for choice in field.choices]
            yield SelectionList[str](*items, name=field.key, compact=True)
        elif field.choices:
            options = (self._option(field, choice) for choice in field.choices)
            yield OptionList(*options, name=field.key, compact=True)
        else:
            yield Input(self.answers.get(field.key, ""), name=field.key, compact=True)

    def _option(self, field: Field, choice: Any) -> Text:
        is_chosen = field.key in self.answers and brief(self.answers[field.key]) == brief(choice)
        label = one_line(choice) if isinstance(choice, str) else brief(choice)
        return Text(f"● {label}", "bold") if is_chosen else Text(f"○ {label}")

    def on_mount(self) -> None:
        self.update_preview()

    def given(self) -> Any:
        given = {}
        for key, field in self.fields.items():
            answer = self.answers.get(key)
            is_one_choice = field.choices and not field.many
            if key in self.answers if is_one_choice else answer:
                is_json = not (field.choices or field.is_text)
                given[key] = parse_json(str(answer), field.label) if is_json else answer
            elif field.is_required:
                how = "Space chooses. " if field.many else "Enter chooses. " * bool(field.choices)
                raise Refused(f"{how}Still open: {field.label}")
        return given

    def _set(self, widget: Widget, answer: Any) -> None:
        self.answers[str(widget.name)] = answer
        session_of(self).unsent[self.key] = self.answers
        self.update_preview()

    def on_input_changed(self, event: Input.Changed) -> None:
        self._set(event.input, event.value)

    def on_input_submitted(self) -> None:
        self.focus_next()

    def on_selection_list_selected_changed(self, event: SelectionList.SelectedChanged[str]) -> None:
        self._set(event.selection_list, event.selection_list.selected)

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        options, field = event.option_list, self.fields[str(event.option_list.name)]
        self._set(options, field.choices[event.option_index])
        for index, choice in enumerate(field.choices):
            options.replace_option_prompt_at_index(index, self._option(field, choice))
        self.focus_next()
