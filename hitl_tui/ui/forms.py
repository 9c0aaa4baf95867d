"""What the editor opens on, for each thing that can be edited."""

from collections.abc import Callable
from typing import Any

from hitl_tui.conventions import convention_of, with_message
from hitl_tui.conventions.blanks import TEXT
from hitl_tui.diff import changes
from hitl_tui.model import Pause, Refused, State
from hitl_tui.text import brief, to_json
from hitl_tui.ui.editor import Form
from hitl_tui.ui.session import Session, draft_key

LARGEST_FIELD = 50_000


def value_form(session: Session, pause: Pause, verb: str, start: Any, message: str = "") -> Form:
    convention = convention_of(pause)

    def check(value: Any) -> str:
        _require_waiting(session, pause)
        sent = with_message(value, message) if verb == "reject" else value
        if problem := convention.problem(sent):
            raise Refused(problem)
        return f"sends {brief(sent)}" if sent != value else ""

    titles = {"approve": "The value that means yes", "reject": "The value that means no"}
    return Form(
        titles.get(verb, "Resume value"),
        draft_key(pause, verb),
        start,
        check,
        from_text=convention.from_text,
        as_text=start == TEXT,
        can_remember=verb != "answer",
    )


def _require_waiting(session: Session, pause: Pause) -> None:
    if all(item.pause.id != pause.id for item in session.inbox.items_of(pause.thread_id)):
        raise Refused("This pause is no longer waiting as it was shown. Your text is kept.")


def state_form(
    session: Session, key: tuple[str, ...], graph: str | None, state: State
) -> tuple[Form, Callable[[Any], dict[str, Any]]]:
    """The form, and the update that its value stands for: the fields that were changed."""
    shape = session.desk.graphs.shapes.get(graph or "")
    reducers = shape.reducers if shape else set()
    # A field with a reducer would be added to itself, so it is there only if the operator adds it.
    start = {
        name: value
        for name, value in state.values.items()
        if name not in reducers and len(to_json(value)) < LARGEST_FIELD
    }

    def update_of(value: Any) -> dict[str, Any]:
        if not isinstance(value, dict):
            raise Refused("The state is a JSON object.")
        if removed := start.keys() - value.keys():
            raise Refused(
                f"{min(removed)} cannot be removed. Set it to null, or leave it as it was."
            )
        if shape and (unknown := value.keys() - shape.channels):
            raise Refused(f"The state has no field {min(unknown)}.")
        return {k: v for k, v in value.items() if k not in start or changes(start[k], v)}

    def check(value: Any) -> str:
        update = update_of(value)
        reduced = ", ".join(sorted(update.keys() & reducers))
        note = f"  ({reduced}: through its reducer)" if reduced else ""
        return f"writes {brief(update, 200)}{note}" if update else "no change"

    return Form("State", key, start, check), update_of
