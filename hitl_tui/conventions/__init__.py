"""How each shape of interrupt is read, and which resume value each decision becomes."""

from functools import cache
from typing import Any

from hitl_tui import plugins
from hitl_tui.conventions.base import Convention, Resume


@cache
def _installed() -> list[type[Convention]]:
    returns: Any = dict.fromkeys(("__init__", "fits", "draft", "from_text", "from_calls"), object)
    returns |= {"approve": Resume | None, "reject": Resume | None, "problem": str | None}
    found = plugins.load("hitl_tui.conventions", Convention, summary=str, **returns)
    return sorted(found, key=lambda kind: kind.is_catch_all)


def convention_for(value: Any, schema: Any = None) -> Convention:
    """The first convention that fits an interrupt's payload and response schema."""
    for kind in _installed():
        try:
            if kind.fits(value, schema):
                return kind(value, schema)
        except (TypeError, AttributeError, LookupError):  # The payload only looked like one.
            continue
    return Convention(value, schema)
