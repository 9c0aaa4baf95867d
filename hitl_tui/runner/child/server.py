"""The child's end of the pipe.

Requests are read on a thread of their own and run on one event loop. The main thread does the
importing, where modules expect it: they may call `asyncio.run` or set signal handlers.
"""

import asyncio
import contextvars
import gc
import io
import json
import os
import queue
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

from hitl_tui.model import Refused
from hitl_tui.runner.child.importing import one_line_of

EXIT_SECONDS = 2
request_id: contextvars.ContextVar[int] = contextvars.ContextVar("request_id", default=0)
_for_main_thread: queue.SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None]
_for_main_thread = queue.SimpleQueue()


async def on_main_thread(work: Callable[[], Any]) -> Any:
    future: Future[Any] = Future()
    _for_main_thread.put((work, future))
    return await asyncio.wrap_future(future)


class Wire:
    """Takes standard input and output for itself, so that no graph can read or garble them."""

    def __init__(self) -> None:
        self.requests = os.fdopen(os.dup(0), "rb")
        self._replies = os.fdopen(os.dup(1), "wb")
        self._lock = threading.Lock()
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        source, sink = os.pipe()
        os.dup2(sink, 1)
        threading.Thread(target=self._forward, args=(source,), daemon=True).start()
        sys.stdout = sys.stderr = io.TextIOWrapper(
            _Printed(self), encoding="utf-8", errors="backslashreplace", write_through=True
        )

    def send(self, id: int, **message: Any) -> None:
        line = json.dumps({"id": id, **message}).encode() + b"\n"
        with self._lock, suppress(OSError):  # with the desk gone, runs still finish
            self._replies.write(line)
            self._replies.flush()

    def print(self, data: bytes) -> None:
        self.send(
            request_id.get(), event={"kind": "printed", "text": data.decode(errors="replace")}
        )

    def _forward(self, source: int) -> None:
        while data := os.read(source, 65536):
            self.print(data)


class _Printed(io.BytesIO):
    """Sends what Python code prints to whoever asked for the run that printed it."""

    def __init__(self, wire: Wire) -> None:
        super().__init__()
        self._wire = wire

    def write(self, data: Any) -> int:
        self._wire.print(bytes(data))
        return len(data)

    def fileno(self) -> int:
        return 1


def serve() -> None:
    wire = Wire()
    gc.disable()  # LangGraph's import makes no garbage, and is a fifth faster without
    from hitl_tui.runner.child.run import Workers
    from hitl_tui.runner.child.service import Service

    gc.freeze()
    gc.enable()
    service = Service(wire)
    loop = asyncio.new_event_loop()
    loop.set_default_executor(Workers(512))
    # Not a daemon, or every thread that a node starts would be one too, unlike in a script.
    threading.Thread(target=_keep_running, args=(loop,)).start()
    threading.Thread(target=_listen, args=(wire, service, loop), daemon=True).start()
    while item := _for_main_thread.get():
        work, future = item
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)


def _keep_running(loop: asyncio.AbstractEventLoop) -> None:
    while True:
        with suppress(SystemExit, KeyboardInterrupt):  # raised by a node; its run reports it
            return loop.run_forever()


def _listen(wire: Wire, service: Any, loop: asyncio.AbstractEventLoop) -> None:
    runs: set[Future[None]] = set()
    for line in wire.requests:
        if not line.endswith(b"\n"):  # the desk was killed while it wrote
            break
        request = json.loads(line)
        future = asyncio.run_coroutine_threadsafe(_answer(wire, service, request), loop)
        if request["op"] == "run":
            runs.add(future)
            future.add_done_callback(runs.discard)
    for future in runs.copy():
        future.result()
    if service.leftovers:
        service.end_runs()
        asyncio.run_coroutine_threadsafe(service.leftovers.wait_for_tasks(), loop).result()
    loop.call_soon_threadsafe(loop.stop)
    _for_main_thread.put(None)
    if service.leftovers:
        service.leftovers.wait_for_threads()
    # A graph's unclosed connection or endless import would otherwise keep the process alive.
    threading.Event().wait(EXIT_SECONDS)
    os._exit(0)


async def _answer(wire: Wire, service: Any, request: dict[str, Any]) -> None:
    request_id.set(request["id"])
    try:
        wire.send(request["id"], result=await getattr(service, request["op"])(**request["args"]))
    except Refused as error:
        wire.send(request["id"], refused=str(error))
    except BaseException as error:  # user code may raise anything, and the desk needs an answer
        wire.send(request["id"], refused=one_line_of(error))
