"""LangGraph loads an object whose class it cannot import as a dict, and then stores the dict."""

import importlib
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from langgraph.checkpoint.serde.event_hooks import register_serde_event_listener

from hitl_tui.runners.python import private

_loading = threading.local()


@contextmanager
def lost_types() -> Iterator[dict[str, str]]:
    """The types that the application would get back and we do not, each with the reason."""
    _loading.lost = {}
    yield _loading.lost


def _note(event: Any) -> None:
    module, name = event["module"], event["name"]
    why = ""
    if event["kind"] == "msgpack_blocked" and private.IS_STRICT_MSGPACK:
        why = "LANGGRAPH_STRICT_MSGPACK is set, and the graph's serializer does not allow it"
    elif event["kind"] == "msgpack_unregistered_allowed":
        try:
            getattr(importlib.import_module(module), name)
        except Exception as error:
            why = f"it does not import here ({error})"
    if why and not _is_nested(module, name):
        getattr(_loading, "lost", {})[f"{module}.{name}"] = why


@cache
def _is_nested(module: str, name: str) -> bool:
    """Rows do not say which class or function a class is inside, so no process can import it.

    The application then gets the same plain value as we do, and its model rebuilds the object.
    """
    subclasses_of: Any = type.__subclasses__
    classes: list[Any] = [object]
    seen: set[int] = set()
    for kind in classes:
        is_named = kind.__name__ == name and module in (kind.__module__, "__main__")
        if is_named and "." in kind.__qualname__:
            return True
        fresh: list[Any] = [sub for sub in subclasses_of(kind) if id(sub) not in seen]
        seen.update(map(id, fresh))
        classes += fresh
    return False


register_serde_event_listener(_note)
