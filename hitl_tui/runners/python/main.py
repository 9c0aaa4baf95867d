"""The child's start and end. One thread reads the requests, and one event loop runs them."""

import asyncio
import gc
import json
import os
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import Any

from hitl_tui.model import Refused
from hitl_tui.runners.python.importing import one_line_of
from hitl_tui.runners.python.wire import Wire, request_id

EXIT_SECONDS = 2


def serve() -> None:
    wire = Wire()
    gc.disable()  # LangGraph's import makes no garbage, and is a fifth faster this way.
    from hitl_tui.runners.python import threads
    from hitl_tui.runners.python.service import Service

    gc.freeze()
    gc.enable()
    service = Service(wire)
    loop = asyncio.new_event_loop()
    loop.set_default_executor(threads.Workers(512))
    # Not a daemon, or every thread that a node starts would be one too, unlike in a script.
    threading.Thread(target=_keep_running, args=(loop,)).start()
    listen = partial(_listen, wire, service, loop, threads.release_main_thread)
    threading.Thread(target=listen, daemon=True).start()
    threads.work_on_main_thread()


def _keep_running(loop: asyncio.AbstractEventLoop) -> None:
    while True:
        with suppress(SystemExit, KeyboardInterrupt):  # A node raised it, and its run reports it.
            return loop.run_forever()


def _listen(
    wire: Wire,
    service: Any,
    loop: asyncio.AbstractEventLoop,
    release_main_thread: Callable[[], None],
) -> None:
    runs: set[Future[None]] = set()
    for line in wire.requests:
        if not line.endswith(b"\n"):  # The desk was killed while it wrote.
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
    release_main_thread()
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
        wire.send(request["id"], refused=str(error), code=error.code)
    # The user's code may raise anything, and the desk needs a reply.
    except BaseException as error:
        wire.send(request["id"], refused=one_line_of(error))
