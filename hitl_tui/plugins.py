"""Backends and conventions are found through entry points, the built-in ones too."""

from functools import cache
from importlib import metadata
from inspect import getattr_static, isfunction
from typing import Any

from hitl_tui.model import Refused
from hitl_tui.model.redact import masked_text

_entry_points = cache(metadata.entry_points)


def load(group: str, base: type, **returns: Any) -> list[Any]:
    """Those of other packages come first. `returns` has the type that each method must give."""
    entries = sorted(_entry_points().select(group=group), key=lambda entry: entry.name)
    own = [entry.load() for entry in entries if entry.value.startswith("hitl_tui.")]
    if not own:
        raise Refused("hitl-tui's own plugins are not registered. Install it again with pip.")
    others = (entry for entry in entries if not entry.value.startswith("hitl_tui."))
    return [_guarded(entry, base, returns) for entry in others] + own


def _guarded(entry: metadata.EntryPoint, base: type, returns: dict[str, Any]) -> type:
    """A subclass whose faults are refusals. To pass over one could send a graph the wrong value."""

    def guard(what: str, real: Any, expected: Any) -> Any:
        def call(*args: Any) -> Any:
            try:
                if isinstance(result := real(*args), expected):
                    return result
                raise TypeError(f"it gave a {type(result).__name__}; see the manual's Extending")
            except Refused:
                raise
            except Exception as error:
                why = f"The plugin {entry.name} ({entry.value}) fails in {what}: {error!r}."
                raise Refused(f"{masked_text(why)} Fix it, or uninstall its package.") from None

        return call if isfunction(getattr_static(base, what, None)) else staticmethod(call)

    kind = guard("its import", entry.load, type)()
    if base not in kind.__mro__:
        raise Refused(f"The plugin {entry.name} ({entry.value}) must subclass {base.__name__}.")
    methods = {name: guard(name, getattr(kind, name), gives) for name, gives in returns.items()}
    return type(kind.__name__, (kind,), methods)
