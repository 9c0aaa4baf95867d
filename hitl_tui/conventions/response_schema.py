"""`interrupt(value, response_schema=S)`."""

from typing import Any

from hitl_tui.conventions import json_schema
from hitl_tui.conventions.base import Convention, Field, Send

YES_FIELDS = ("approved", "approve", "accepted", "confirmed")
MESSAGE_FIELDS = ("message", "reason")
WHOLE = ""


class ResponseSchema(Convention):
    name = "response schema"

    def __init__(self, value: Any, schema: Any) -> None:
        super().__init__(value, schema)
        self._top = json_schema.resolve(schema, schema)
        self._properties = json_schema.properties(schema, schema)
        self._flag = next((key for key in YES_FIELDS if self._is(key, "boolean")), None)
        parts = self._properties or {WHOLE: self._top}
        listed = {key: json_schema.choices(part, schema) for key, part in parts.items()}
        # Choices and texts can be asked for; any other field keeps its default.
        self.fields = tuple(
            Field(key, key or self.summary(), choices)
            for key, choices in listed.items()
            if choices or self._is(key, "string")
        )
        self.is_picked = any(listed.values())

    @classmethod
    def fits(cls, value: Any, schema: Any) -> bool:
        return isinstance(schema, dict)

    def _is(self, key: str, kind: str) -> bool:
        options = json_schema.options(self._properties.get(key, {}), self.schema)
        return any(option.get("type") == kind for option in options)

    def _decide(self, yes: bool, message: str | None) -> Send | None:
        if self._top.get("type") == "boolean":
            return Send(yes)
        if self._flag is None:
            return None
        value = {key: f["default"] for key, f in self._properties.items() if "default" in f}
        value = {self._flag: yes} | value | {self._flag: yes}
        field = next((key for key in MESSAGE_FIELDS if self._is(key, "string")), None)
        required = self._top.get("required") or ()
        if field and message is not None and (message or field in required):
            value[field] = message
        # A required field without a default is for the operator to fill in.
        return Send(value) if all(key in value for key in required) else None

    def approve(self) -> Send | None:
        return self._decide(True, None)

    def reject(self, message: str) -> Send | None:
        return self._decide(False, message)

    def draft(self) -> Any:
        if self._top.get("type") == "boolean":
            return True
        value = json_schema.example(self.schema, self.schema)
        return value | {self._flag: True} if self._flag and isinstance(value, dict) else value

    def problem(self, value: Any) -> str | None:
        return json_schema.problem(self.schema, value)

    def from_fields(self, answers: dict[str, Any]) -> Any:
        return answers[WHOLE] if WHOLE in answers else self.draft() | answers
