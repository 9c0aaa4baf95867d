"""Backends and conventions are found through entry points, the built-in ones too."""

from functools import cache
from importlib import metadata
from typing import Any

from hitl_tui.model import Refused

_entry_points = cache(metadata.entry_points)


def load(group: str) -> list[Any]:
    """Those of other packages come first, so that they can take the place of a built-in one."""
    found, entries = [], _entry_points().select(group=group)
    for entry in sorted(entries, key=lambda e: (e.value.startswith("hitl_tui."), e.name)):
        try:
            found.append(entry.load())
        except Exception as error:  # Going on without it could send a graph the wrong value.
            why = f"The plugin {entry.name} ({entry.value}) does not load: {error!r}."
            raise Refused(f"{why} Fix it, or uninstall its package.") from None
    if not any(entry.value.startswith("hitl_tui.") for entry in entries):
        raise Refused("hitl-tui's own plugins are not registered. Install it again with pip.")
    return found
