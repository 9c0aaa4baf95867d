"""`hitl_tui.request_approval`."""

from typing import Any

from hitl_tui.conventions import json_schema
from hitl_tui.conventions.base import Convention, Resume

TYPE = "hitl_approval"
ANSWER_SCHEMA = {
    "type": "object",
    "properties": {"approved": {"type": "boolean"}, "value": {}, "message": {"type": "string"}},
    "required": ["approved"],
    "additionalProperties": False,
}


class Approval(Convention):
    """Rejecting sends no value: it stops the thread or, inside a tool, refuses the tool call."""

    repeats_payload = reject_stops = True
    own_keys = ("type",)

    @classmethod
    def fits(cls, value: Any, schema: Any) -> bool:
        return isinstance(value, dict) and value.get("type") == TYPE and "value" in value

    def approve(self) -> Resume | None:
        return Resume({"approved": True})

    def draft(self) -> Any:
        return {"approved": True, "value": self.value["value"]}

    def from_text(self, text: str) -> Any:
        return {"approved": True, "value": text}

    def problem(self, value: Any) -> str | None:
        return json_schema.problem(ANSWER_SCHEMA, value)
