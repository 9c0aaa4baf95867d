"""What a decision adds to hitl.toml."""

from typing import Any

from hitl_tui.model import Decision, Refused


def to_remember(decision: Decision, ignored: list[str], ignore: list[str]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    if ignore:
        values["ignore"] = list(dict.fromkeys(ignored + ignore))
    if decision.has_value and decision.verb in ("approve", "reject"):
        if _has_null(decision.value):
            raise Refused("TOML has no null, so this value cannot be remembered. Nothing was sent.")
        values[decision.verb] = decision.value
    if not values:
        raise Refused("There is nothing to remember: that takes a value, or a field to ignore.")
    return values


def _has_null(value: Any) -> bool:
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return value is None or any(map(_has_null, items))
