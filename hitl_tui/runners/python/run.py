"""One run in flight: what the guards need to know of it, and what they have seen."""

import asyncio
import contextvars
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any, NoReturn

from langgraph.errors import GraphBubbleUp
from langgraph.runtime import RunControl

from hitl_tui.model import Code
from hitl_tui.runners.protocol import Ending, Job, Reason
from hitl_tui.runners.python import private
from hitl_tui.runners.python.checkpoint_ids import CheckpointIds

Hook = Callable[..., Any]
LONGEST_WAIT = 600


class Abort(GraphBubbleUp):
    """Ends a run. LangGraph stores no error for this kind of exception."""


class Run:
    def __init__(self, job: Job, entry: int, emit: Callable[[str, str], None]) -> None:
        self.job, self.emit = job, emit
        self.entry = entry  # Its id in the journal, which goes into the checkpoints that it writes.
        self.pause = job.pause if job.action.kind != "fork" else None
        self.decided_keys = {task.key for task in self.pause.tasks} if self.pause else set()
        self.enclosing_keys = {task.key for task in self.pause.within} if self.pause else set()
        self.ids = CheckpointIds()
        self.stored: dict[str, list[tuple[str, Any]]] = {}  # Each task's writes, as loaded.
        self.silent: set[str] = set()  # The ids of the tasks whose writes must not be stored.
        self.attempts: dict[str, Any] = {}
        # The steps of subgraphs that have no checkpointer, each with its caller's attempt.
        self.unsaved_steps: dict[str, Any] = {}
        self.in_progress: dict[str, set[asyncio.Future[None]]] = {}  # Each step's running tasks.
        self.ran: list[str] = []
        # A retry waits for it too, since the node may have failed for being on another thread.
        self.waits_for_main_thread = bool(self.pause and self.pause.kind == "failed")
        self.has_begun = False  # `Report` explains this and the next few.
        self.delivered = False
        self.halted = False
        self.ending: Ending | None = None
        self.error: BaseException | None = None
        self.loss = ""
        self.control = RunControl()
        self.task: asyncio.Future[Any] | None = None
        self.threads: set[Future[Any]] = set()

    def decides(self, task_id: str, *kinds: str) -> bool:
        """Whether the job is of one of these kinds, and about this very task."""
        return self.job.action.kind in kinds and bool(self.pause and self.pause.task_id == task_id)

    def abort(self, reason: Reason, detail: str, code: Code = "other") -> NoReturn:
        self.ending = Ending(reason=reason, detail=detail, code=code)
        self.halted = True  # This holds even if a node swallows the exception.
        raise Abort(detail)

    def lose(self, how: str) -> None:
        """Notes that a node may have had its effect without a stored result, and halts the run."""
        self.loss, self.halted = self.loss or how, True

    @contextmanager
    def storing(self) -> Iterator[None]:
        try:
            yield
        except Abort:
            raise
        except Exception:
            self.lose("The run's result could not be stored.")
            raise

    def cancel(self) -> None:
        self.control.request_drain("cancelled")
        # A thread cannot be stopped. Left to end its step, it at least has its result stored.
        if self.task and not self.threads:
            self.task.cancel()


RUNS: dict[str, Run] = {}  # By thread, since the desk's claim allows one run at a time.
current: contextvars.ContextVar[Run | None] = contextvars.ContextVar("run", default=None)


def run_of(config: Any, saver: Any = None) -> Run | None:
    """The run that a graph or a task is part of. A subgraph may be on a thread of its own."""
    saver = saver or (config or {}).get("configurable", {}).get(private.CHECKPOINTER)
    run = getattr(saver, "run", None)
    return run if isinstance(run, Run) else None


class Leftovers:
    """Work that nodes leave running, such as a thread that sends a receipt.

    It is made just before the first run, so whatever starts later was started by a run.
    """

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
