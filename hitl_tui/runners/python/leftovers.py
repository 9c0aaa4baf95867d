"""Work that a node leaves running when it returns, such as a thread that sends a receipt."""

import asyncio
import threading
import time
from typing import Any

LONGEST_WAIT = 600


class Leftovers:
    """Made just before the first run. Whatever starts after that was started by a run."""

    def __init__(self) -> None:
        self._threads = set(threading.enumerate())
        self._tasks = asyncio.all_tasks()

    async def wait_for_tasks(self) -> None:
        tasks: set[Any] = asyncio.all_tasks() - self._tasks - {asyncio.current_task()}
        if tasks:
            await asyncio.wait(tasks, timeout=LONGEST_WAIT)

    def wait_for_threads(self) -> None:
        """As Python does when a script ends. A connection's thread never ends by itself."""
        deadline = time.monotonic() + LONGEST_WAIT
        for thread in set(threading.enumerate()) - self._threads:
            owner = getattr(getattr(thread, "_target", None), "__module__", None) or ""
            if not (thread.daemon or owner.startswith("aiosqlite")):
                thread.join(max(deadline - time.monotonic(), 0))
