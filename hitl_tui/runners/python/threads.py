"""Which thread sync code runs on.

Modules are imported on the main thread, where they may set signal handlers or call `asyncio.run`.
What they open there, such as a SQLite connection, may work on no other thread. So a sync node runs
there too, unless another has the thread.
"""

import asyncio
import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any

from hitl_tui.runners.python.run import Run, current

_for_main_thread: queue.SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None]
_for_main_thread = queue.SimpleQueue()


def work_on_main_thread() -> None:
    while item := _for_main_thread.get():
        work, future = item
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(work())
            except BaseException as error:
                future.set_exception(error)


def release_main_thread() -> None:
    _for_main_thread.put(None)


def _submit_to_main_thread(work: Callable[[], Any]) -> Future[Any]:
    future: Future[Any] = Future()
    _for_main_thread.put((work, future))
    return future


async def on_main_thread(work: Callable[[], Any]) -> Any:
    return await asyncio.wrap_future(_submit_to_main_thread(work))


async def call_sync(work: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Calls the project's sync code on the thread that a sync node would get."""
    call = partial(work, *args, **kwargs)
    return await (asyncio.to_thread(call) if current.get() else on_main_thread(call))


class Workers(ThreadPoolExecutor):
    """The event loop's executor. Each piece of work is known to the run that it is for."""

    def __init__(self, size: int) -> None:
        super().__init__(size)
        self._on_main_thread: dict[Run, Future[Any]] = {}
        self._lock = threading.Lock()

    def submit(self, work: Any, /, *args: Any, **kwargs: Any) -> Future[Any]:
        run = current.get()
        if run is None:
            return super().submit(work, *args, **kwargs)
        with self._lock:
            busy = {r: future for r, future in self._on_main_thread.items() if not future.done()}
            if run not in busy and (run.waits_for_main_thread or not busy):
                future = busy[run] = _submit_to_main_thread(partial(work, *args, **kwargs))
            else:
                future = super().submit(work, *args, **kwargs)
            self._on_main_thread = busy
        run.threads.add(future)
        future.add_done_callback(run.threads.discard)
        return future
