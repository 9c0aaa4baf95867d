"""How each shape of interrupt is read, and which resume value each decision becomes."""

from functools import cache
from typing import Any

from hitl_tui import plugins
from hitl_tui.conventions.base import Convention


@cache
def _installed() -> list[type[Convention]]:
    return sorted(plugins.load("hitl_tui.conventions"), key=lambda kind: kind.is_catch_all)


def convention_for(value: Any, schema: Any = None) -> Convention:
    """The first convention that fits an interrupt's payload and response schema."""
    for kind in _installed():
        try:
            if kind.fits(value, schema):
                return kind(value, schema)
        except (TypeError, AttributeError, LookupError):  # The payload only looked like one.
            continue
    return Convention(value, schema)
