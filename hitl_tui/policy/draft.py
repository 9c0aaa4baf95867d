"""A narrow rule that approves pauses like this one, for the operator to confirm or widen."""

import re
from typing import Any

from hitl_tui.conventions import calls_of
from hitl_tui.conventions.base import headline
from hitl_tui.model import Pause
from hitl_tui.text import to_json

AMOUNT = re.compile(r"amount|total|price|cost|quantity", re.IGNORECASE)


def draft_when(pause: Pause) -> str:
    terms = [f"graph == {to_json(pause.graph)}", f"node == {to_json(pause.node)}"]
    terms.append(f"kind == {to_json(pause.kind)}")
    calls = [
        " && ".join([f"tool == {to_json(c.name)}", *_terms("args", c.args)])
        for c in calls_of(pause)
    ]
    if calls:
        terms.append(
            calls[0] if len(calls) == 1 else "(" + "\n  || ".join(f"({c})" for c in calls) + ")"
        )
    elif pause.kind == "question":
        key, _ = headline(pause.value)
        # A question's wording repeats its other fields, and would match no other pause.
        has_more = key and len(pause.value) > 1
        terms += _terms(
            "value", {k: v for k, v in pause.value.items() if k != key} if has_more else pause.value
        )
    return "\n&& ".join(terms)


def _terms(name: str, value: Any) -> list[str]:
    if not isinstance(value, dict) or not value:
        return [f"{name} == {to_json(value)}"]
    terms = []
    for key, item in value.items():
        field = (
            f"{name}.{key}"
            if re.fullmatch(r"[a-z_]\w+", key, re.ASCII) and key != "in"
            else f"{name}[{to_json(key)}]"
        )
        if AMOUNT.search(key) and type(item) in (int, float) and item >= 0:
            terms.append(f"{field} >= 0 && {field} <= {item}")
        else:
            terms += _terms(field, item)
    return terms
