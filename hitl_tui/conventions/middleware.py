"""LangChain's `HumanInTheLoopMiddleware`, which deepagents uses too."""

from typing import Any, get_args

from hitl_tui.conventions import json_schema
from hitl_tui.conventions.base import CallConvention, dicts
from hitl_tui.conventions.json_schema import OBJECT
from hitl_tui.model import Call, CallDecision, Choice
from hitl_tui.model.text import brief, count

CHOICES: tuple[Choice, ...] = get_args(Choice)


def _allowed(listed: Any) -> tuple[Choice, ...]:
    return tuple(choice for choice in CHOICES if isinstance(listed, list) and choice in listed)


def _description(request: dict[str, Any]) -> str:
    """The description without the middleware's default text, which only repeats the call."""
    repeat = f"\n\nTool: {request.get('name')}\nArgs: "
    whole = str(request.get("description") or "")
    text, _, arguments = whole.partition(repeat)
    if not (arguments.startswith("{") and arguments.endswith("}")):
        return whole  # The application has written the description, or added to it.
    return "" if text == "Tool execution requires approval" else text


def _decision(call: Call, chosen: CallDecision, edited: str) -> dict[str, Any]:
    decision: dict[str, Any] = {"type": chosen.choice}
    if chosen.choice == "edit":
        decision[edited] = {"name": call.name, "args": chosen.args}
    elif chosen.choice == "respond" or (chosen.choice == "reject" and chosen.message):
        decision["message"] = chosen.message
    return decision


def _problem(call: Call, decision: Any, edited: str, at: str) -> str | None:
    if not isinstance(decision, dict) or decision.get("type") not in call.allowed:
        return f"{at}type: {brief(call.name)} allows {', '.join(call.allowed)}"
    action = decision.get(edited)
    if decision["type"] == "edit":
        if not isinstance(action, dict) or not isinstance(action.get("name"), str):
            return f"{at}{edited}: an edit needs a name and args"
        schema = call.args_schema if action["name"] == call.name else None
        return json_schema.problem(schema or OBJECT, action.get("args"), f"{at}{edited}.args")
    needs_message = decision["type"] == "respond" or "message" in decision
    if needs_message and not isinstance(decision.get("message"), str):
        return f"{at}message: it must be text"
    return None


class Batched(CallConvention):
    own_keys = ("action_requests", "review_configs", "actionRequests", "reviewConfigs")
    is_gate = True

    def __init__(self, value: Any, schema: Any) -> None:
        super().__init__(value, schema)
        self._edited = "editedAction" if "actionRequests" in value else "edited_action"
        listed = dicts(_either(value, "review_configs", "reviewConfigs"))
        configs = {str(_either(each, "action_name", "actionName")): each for each in listed}
        calls, key = [], "action_requests" if "action_requests" in value else "actionRequests"
        for index, request in enumerate(dicts(value.get(key))):
            name = str(request.get("name"))
            config = configs.get(name, {})
            args = _either(request, "args", "arguments")
            allowed = _allowed(_either(config, "allowed_decisions", "allowedDecisions"))
            schema = _either(config, "args_schema", "argsSchema")
            calls.append(Call(name, args, allowed, _description(request), schema, (key, index)))
        self.calls = tuple(calls)

    @classmethod
    def fits(cls, value: Any, schema: Any) -> bool:
        if not isinstance(value, dict) or not _either(value, "action_requests", "actionRequests"):
            return False
        calls = cls(value, schema).calls
        return bool(calls) and all(call.allowed for call in calls)

    def from_calls(self, decided: list[CallDecision]) -> Any:
        pairs = zip(self.calls, decided, strict=True)
        return {"decisions": [_decision(call, chosen, self._edited) for call, chosen in pairs]}

    def problem(self, value: Any) -> str | None:
        decisions = value.get("decisions") if isinstance(value, dict) else None
        if not isinstance(decisions, list) or len(decisions) != len(self.calls):
            wanted = count(len(self.calls), "decision")
            return f"decisions: it must be a list of {wanted}, one per call"
        pairs = enumerate(zip(self.calls, decisions, strict=True))
        problems = (_problem(*pair, self._edited, f"decisions.{i}.") for i, pair in pairs)
        return next(filter(None, problems), None)


def _either(value: dict[str, Any], python: str, other: str) -> Any:
    return value.get(python, value.get(other))


class PerCall(CallConvention):
    own_keys = ("type", "name", "args", "description", "tool_call_id")
    is_gate = True

    def __init__(self, value: Any, schema: Any) -> None:
        super().__init__(value, schema)
        allowed: list[Any] = []
        args_schema = None
        for option in json_schema.options(json_schema.resolve(schema, schema), schema):
            fields = json_schema.properties(option, schema)
            allowed += json_schema.choices(fields.get("type", {}), schema)
            args = json_schema.properties(fields.get("edited_action"), schema).get("args")
            if args:
                args_schema = {"$defs": schema.get("$defs", {})} | args
        description = _description(value)
        call = Call(str(value["name"]), value["args"], _allowed(allowed), description, args_schema)
        self.calls = (call,)

    @classmethod
    def fits(cls, value: Any, schema: Any) -> bool:
        is_call = isinstance(value, dict) and value.get("type") == "tool_approval"
        is_whole = is_call and value.keys() >= {"name", "args"}
        return is_whole and bool(cls(value, schema).calls[0].allowed)

    def from_calls(self, decided: list[CallDecision]) -> Any:
        return _decision(self.calls[0], decided[0], "edited_action")

    def problem(self, value: Any) -> str | None:
        found = _problem(self.calls[0], value, "edited_action", "")
        return found or json_schema.problem(self.schema, value)
