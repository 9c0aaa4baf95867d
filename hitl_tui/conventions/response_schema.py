"""`interrupt(value, response_schema=S)`."""

from typing import Any

from hitl_tui.conventions import json_schema
from hitl_tui.conventions.base import Convention, Resume
from hitl_tui.model import Field
from hitl_tui.model.text import brief

YES_FIELDS = ("approved", "approve", "accepted", "confirmed")
MESSAGE_FIELDS = ("message", "reason")
WHOLE = ""


class ResponseSchema(Convention):
    is_catch_all = True

    def __init__(self, value: Any, schema: Any) -> None:
        super().__init__(value, schema)
        self._top = json_schema.resolve(schema, schema)
        self._properties = json_schema.properties(schema, schema)
        self._flag = next((key for key in YES_FIELDS if self._is(key, "boolean")), None)
        parts = self._properties or {WHOLE: self._top}
        self.fields = tuple(self._field(key, part) for key, part in parts.items())
        self.is_picked = any(field.choices for field in self.fields)

    def _field(self, key: str, part: dict[str, Any]) -> Field:
        has_default = json_schema.has_default(part)
        is_needed = key in json_schema.required(self.schema, self.schema) and not has_default
        is_required = is_needed or key in (WHOLE, self._flag)
        choices = json_schema.choices(part, self.schema)
        if is_required:
            hint = "" if choices else json_schema.blank_for(part, self.schema)[1:-1]
        else:
            hint = f"default: {brief(part['default'], 60)}" if has_default else "optional"
        label, is_text = key or self.summary(), self._is(key, "string")
        return Field(key, label, choices, is_required=is_required, is_text=is_text, hint=hint)

    @property
    def _defaults(self) -> dict[str, Any]:
        return {k: f["default"] for k, f in self._properties.items() if json_schema.has_default(f)}

    @classmethod
    def fits(cls, value: Any, schema: Any) -> bool:
        return isinstance(schema, dict)

    def _is(self, key: str, kind: str) -> bool:
        options = json_schema.options(self._properties.get(key, {}), self.schema)
        return any(option.get("type") == kind for option in options)

    def _decide(self, yes: bool, message: str | None) -> Resume | None:
        if self._top.get("type") == "boolean":
            return Resume(yes)
        if self._flag is None:
            return None
        value = {self._flag: yes} | self._defaults | {self._flag: yes}
        field = next((key for key in MESSAGE_FIELDS if self._is(key, "string")), None)
        required = json_schema.required(self.schema, self.schema)
        if field and message is not None and (message or field in required):
            value[field] = message
        # A required field without a default is for the operator to fill in.
        return Resume(value) if all(key in value for key in required) else None

    def approve(self) -> Resume | None:
        return self._decide(True, None)

    def reject(self, message: str) -> Resume | None:
        return self._decide(False, message)

    def draft(self) -> Any:
        """To edit a value is to approve with changes, so a field such as `approved` is true."""
        value = json_schema.draft(self.schema, self.schema)
        return value | {self._flag: True} if self._flag and isinstance(value, dict) else value

    def problem(self, value: Any) -> str | None:
        return json_schema.problem(self.schema, value)

    def from_fields(self, answers: dict[str, Any]) -> Any:
        return answers[WHOLE] if WHOLE in answers else self._defaults | answers
