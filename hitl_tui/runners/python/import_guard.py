"""Loading a graph's code changes no checkpoint, though a script may try to as it is imported."""

import functools
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from weakref import WeakSet

from langgraph.checkpoint.base import BaseCheckpointSaver

from hitl_tui.runners.python.describe import is_lasting
from hitl_tui.runners.python.importing import RunsOnImport
from hitl_tui.runners.python.run import Hook, current, run_of

WRITES = ("put", "put_writes", "delete_thread", "delete_for_runs", "copy_thread", "prune")
_loads: list[None] = []  # It has one item for each load in progress.
_their_threads: WeakSet[threading.Thread] = WeakSet()


@contextmanager
def loading() -> Iterator[None]:
    before = set(threading.enumerate())
    _loads.append(None)
    try:
        yield
    finally:
        _loads.pop()
        # A thread that a module starts may get to its run only later.
        _their_threads.update(set(threading.enumerate()) - before)


def _check(saver: Any) -> None:
    is_loading = _loads or threading.current_thread() in _their_threads
    # One graph may run while another loads.
    if is_loading and not (current.get() or run_of(None, saver)) and is_lasting(saver):
        raise RunsOnImport


def stop_run(real: Hook) -> Hook:
    """A node could have its effect before the run's first write, so the run must not begin."""

    def begin(*args: Any, **kwargs: Any) -> None:
        _check(kwargs["checkpointer"])
        real(*args, **kwargs)

    return begin


def stop_writes() -> None:
    """Guards every saver class, those that are imported later included."""
    classes: list[Any] = [BaseCheckpointSaver]
    for kind in classes:
        _guard(kind)
        classes += kind.__subclasses__()

    def guard_subclass(kind: Any, /, **options: Any) -> None:
        super(BaseCheckpointSaver, kind).__init_subclass__(**options)
        _guard(kind)

    BaseCheckpointSaver.__init_subclass__ = classmethod(guard_subclass)  # type: ignore[assignment]


def _guard(kind: type) -> None:
    for name in vars(kind).keys() & {*WRITES, *(f"a{write}" for write in WRITES)}:
        setattr(kind, name, _checked(vars(kind)[name]))


def _checked(real: Hook) -> Hook:
    @functools.wraps(real)
    def write(saver: Any, *args: Any, **kwargs: Any) -> Any:
        _check(saver)
        return real(saver, *args, **kwargs)

    return write
