"""Agent Inbox's `HumanInterrupt`. It has no reject; `ignore` is the nearest."""

from typing import Any

from hitl_tui.conventions.base import CallConvention, dicts
from hitl_tui.model import Call, CallDecision, Choice
from hitl_tui.model.text import brief, count

# Ours, the flag that allows it, and its type in the reply.
TYPES: tuple[tuple[Choice, str, str], ...] = (
    ("approve", "allow_accept", "accept"),
    ("edit", "allow_edit", "edit"),
    ("reject", "allow_ignore", "ignore"),
    ("respond", "allow_respond", "response"),
)


def _requests(value: Any) -> list[dict[str, Any]]:
    return dicts(value if isinstance(value, list) else [value])


class AgentInbox(CallConvention):
    own_keys = ("action_request", "config", "description")

    def __init__(self, value: Any, schema: Any) -> None:
        super().__init__(value, schema)
        self.calls = tuple(
            Call(
                str(request["action_request"].get("action")),
                request["action_request"].get("args"),
                tuple(choice for choice, flag, _ in TYPES if request["config"].get(flag)),
                str(request.get("description") or ""),
                place=(index,) if isinstance(value, list) else (),
            )
            for index, request in enumerate(_requests(value))
        )

    @classmethod
    def fits(cls, value: Any, schema: Any) -> bool:
        requests = _requests(value)
        parts = [request.get(key) for request in requests for key in ("action_request", "config")]
        if not dicts(parts):
            return False
        return all(call.allowed for call in cls(value, schema).calls)

    def from_calls(self, decided: list[CallDecision]) -> Any:
        replies = []
        for call, chosen in zip(self.calls, decided, strict=True):
            own = chosen.args if chosen.choice == "edit" else call.args
            action = {"action": call.name, "args": own}
            args = {"reject": None, "respond": chosen.message}.get(chosen.choice, action)
            type_ = next(type_ for choice, _, type_ in TYPES if choice == chosen.choice)
            replies.append({"type": type_, "args": args})
        return replies

    def problem(self, value: Any) -> str | None:
        if len(dicts(value)) != len(self.calls):
            return f"it must be a list of {count(len(self.calls), 'object')}, one per request"
        for i, (call, reply) in enumerate(zip(self.calls, value, strict=True)):
            allowed = [type_ for choice, _, type_ in TYPES if choice in call.allowed]
            args = reply.get("args")
            if reply.get("type") not in allowed:
                return f"{i}.type: {brief(call.name)} allows {', '.join(allowed)}"
            # Some graphs read an edit's `args` as the call's own arguments.
            own = call.args.keys() if isinstance(call.args, dict) else None
            is_edit = isinstance(args, dict) and ("args" in args or args.keys() == own)
            if reply["type"] == "edit" and not is_edit:
                return f"{i}.args: an edit needs an action and args, or all the call's arguments"
            if reply["type"] == "response" and not isinstance(args, str):
                return f"{i}.args: it must be text"
        return None
