"""One run in flight: what the guards need to know of it, and what they have seen."""

import asyncio
import contextvars
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NoReturn

from langgraph.errors import GraphBubbleUp
from langgraph.runtime import RunControl

from hitl_tui.model import Outcome
from hitl_tui.runner.protocol import Job


class Abort(GraphBubbleUp):
    """Ends a run. LangGraph stores no error for this kind of exception."""


class Run:
    def __init__(self, job: Job, emit: Callable[[str, str], None]) -> None:
        self.job, self.emit = job, emit
        self.pause = job.pause if job.action.kind != "fork" else None
        self.stored: dict[str, list[tuple[str, Any]]] = {}  # the writes that it loaded, by task
        self.silent: set[str] = set()  # tasks whose rows must stay as they are
        self.attempts: dict[str, Any] = {}
        self.ran: list[str] = []
        self.delivered = False
        self.halted = False
        self.verdict: tuple[Outcome, str] | None = None
        self.control = RunControl()
        self.task: asyncio.Future[Any] | None = None
        self.threads: set[Future[Any]] = set()

    def decides(self, task_id: str, *kinds: str) -> bool:
        """Whether the job is of one of these kinds, and about this very task."""
        return self.job.action.kind in kinds and bool(self.pause and self.pause.task_id == task_id)

    def abort(self, outcome: Outcome, detail: str) -> NoReturn:
        self.verdict = outcome, detail
        self.halted = True  # in case a node swallows the exception
        raise Abort(detail)

    def cancel(self) -> None:
        self.control.request_drain("cancelled")
        # A thread cannot be stopped. Left to end its step, it at least has its result stored.
        if self.task and not self.threads:
            self.task.cancel()


RUNS: dict[str, Run] = {}  # by thread; the desk's claim allows one at a time
current: contextvars.ContextVar[Run | None] = contextvars.ContextVar("run", default=None)


def run_of(config: Any) -> Run | None:
    return RUNS.get(str((config or {}).get("configurable", {}).get("thread_id")))


class Workers(ThreadPoolExecutor):
    """The threads of sync nodes, each known to the run that it works for."""

    def submit(self, *args: Any, **kwargs: Any) -> Future[Any]:
        future = super().submit(*args, **kwargs)
        if run := current.get():
            run.threads.add(future)
            future.add_done_callback(run.threads.discard)
        return future
