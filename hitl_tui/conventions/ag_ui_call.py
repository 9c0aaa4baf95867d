"""An AG-UI 1.0 interrupt about a tool call."""

from typing import Any

from hitl_tui.conventions import json_schema
from hitl_tui.conventions.base import CallConvention
from hitl_tui.model import Call, CallDecision

TYPE = "ag_ui_tool_call"
ANSWER: dict[str, Any] = {"type": "object", "required": ["approved"]}
ANSWER |= {"properties": {"approved": {"type": "boolean"}}}


class AgUiCall(CallConvention):
    own_keys = ("type", "name", "args")

    def __init__(self, value: Any, schema: Any) -> None:
        super().__init__(value, schema)
        can_edit = not schema or "editedArgs" in json_schema.properties(schema, schema)
        allowed: Any = ("approve", "edit", "reject") if can_edit else ("approve", "reject")
        self.calls = (Call(str(value["name"]), value["args"], allowed),)

    @classmethod
    def fits(cls, value: Any, schema: Any) -> bool:
        is_call = isinstance(value, dict) and value.get("type") == TYPE
        return is_call and (not schema or "approved" in json_schema.properties(schema, schema))

    def from_calls(self, decided: list[CallDecision]) -> Any:
        [chosen] = decided
        edit = {"editedArgs": chosen.args} if chosen.choice == "edit" else {}
        return {"approved": chosen.choice != "reject", **edit}

    def problem(self, value: Any) -> str | None:
        return json_schema.problem(self.schema or ANSWER, value)
