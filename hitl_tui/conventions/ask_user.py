"""The `ask_user` questions of deepagents-code."""

import json
from functools import partial
from typing import Any

from hitl_tui.conventions.base import Convention, Resume, dicts
from hitl_tui.model import Field
from hitl_tui.model.drafts import TEXT, blank
from hitl_tui.model.text import count

CANCELLED = {"status": "cancelled"}


class AskUser(Convention):
    is_picked = True
    can_approve = False
    own_keys = ("type", "questions", "tool_call_id")

    def __init__(self, value: Any, schema: Any) -> None:
        super().__init__(value, schema)
        self.fields = tuple(
            Field(
                str(i),
                str(question.get("question")),
                tuple(str(choice.get("value")) for choice in dicts(question.get("choices"))),
                many=question.get("type") == "multi_select",
                is_required=question.get("required") is not False,
            )
            for i, question in enumerate(value["questions"])
        )

    @classmethod
    def fits(cls, value: Any, schema: Any) -> bool:
        is_ask = isinstance(value, dict) and value.get("type") == "ask_user"
        return is_ask and bool(dicts(value.get("questions")))

    def summary(self) -> str:
        more = len(self.fields) - 1
        return self.fields[0].label + (f"  +{more} more" if more else "")

    def reject(self, message: str) -> Resume | None:
        return Resume(CANCELLED)

    def draft(self) -> Any:
        answers = self.from_fields({})["answers"]
        for index, field in enumerate(self.fields):
            if field.is_required:
                answers[index] = blank("JSON list, inside a string") if field.many else TEXT
        return {"answers": answers}

    def from_text(self, text: str) -> Any:
        return {"answers": [text]}

    def from_fields(self, answers: dict[str, Any]) -> Any:
        as_text = partial(json.dumps, ensure_ascii=False)
        given = ((f.many, answers.get(f.key, [] if f.many else "")) for f in self.fields)
        return {"answers": [as_text(answer) if many else answer for many, answer in given]}

    def problem(self, value: Any) -> str | None:
        if value == CANCELLED:
            return None
        answers = value.get("answers") if isinstance(value, dict) else None
        if not isinstance(answers, list) or len(answers) != len(self.fields):
            return f"answers: it must list {count(len(self.fields), 'text')}, one per question"
        for field, answer in zip(self.fields, answers, strict=True):
            if not isinstance(answer, str):
                return f"answers.{field.key}: it must be text"
            if field.many and not _holds_array(answer):
                return f"answers.{field.key}: it must be a JSON array, inside a string"
        return None


def _holds_array(text: str) -> bool:
    try:
        return isinstance(json.loads(text), list)
    except (ValueError, RecursionError):
        return False
