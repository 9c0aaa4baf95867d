"""How the editor is set up for a resume value, and for a state."""

import json
from functools import partial
from typing import Any

from hitl_tui.model import Decision, Pause, Refused, Verb
from hitl_tui.model.drafts import TEXT, Draft
from hitl_tui.model.text import brief
from hitl_tui.ui.editor import Editing
from hitl_tui.ui.session import Session, UnsentKey, unsent_key


def of_value(session: Session, pause: Pause, verb: Verb, message: str, picked: str) -> Editing:
    draft = Draft.of(json.loads(picked)) if picked else session.desk.draft(pause, verb)
    if picked:  # Text that was left from an earlier try would take its place.
        session.unsent.pop(unsent_key(pause, verb), None)

    def check(value: Any) -> str:
        if session.latest(pause) is None:
            raise Refused("This pause is no longer waiting as it was shown. Your text is kept.")
        sent = session.desk.preview(pause, Decision(verb=verb, value=value, message=message)).action
        return f"sends {brief(sent.value)}" if sent.value != value else ""

    titles = {"approve": "The value that means yes", "reject": "The value that means no"}
    editing = Editing(titles.get(verb, "Resume value"), unsent_key(pause, verb), draft, check)
    editing.from_text = partial(session.desk.value_for, pause)
    editing.as_text, editing.can_remember = draft.text == TEXT, verb != "answer"
    return editing


def of_update(session: Session, pause: Pause, decision: Decision, draft: Draft) -> Editing:
    def check(value: Any) -> str:
        update = draft.but(value={}).update_to(value)
        return session.desk.preview(pause, decision.but(update=update)).says

    title = f"The state edit that means {'yes' if decision.verb == 'approve' else 'no'}"
    return Editing(title, unsent_key(pause, decision.verb), draft, check, can_remember=True)


def of_state(key: UnsentKey, draft: Draft) -> Editing:
    def check(value: Any) -> str:
        update = draft.update_to(value)
        reduced = ", ".join(sorted(update.keys() & draft.reducers))
        note = f"  ({reduced}: through its reducer)" if reduced else ""
        return f"writes {brief(update, 200)}{note}" if update else "no change"

    return Editing("State", key, draft, check)
