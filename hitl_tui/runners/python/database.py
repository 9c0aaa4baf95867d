"""What a run needs of its database, besides LangGraph's saver. Each backend has a subclass."""

import asyncio
import json
import threading
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, asynccontextmanager, closing
from functools import partial
from typing import Any, NamedTuple

from hitl_tui.batcher import Batcher
from hitl_tui.checkpoints.names import NO_TASK, RESUME

SECONDS_BEFORE = 20  # A lock is waited for this long before a run, when giving up costs nothing.
Call = Callable[[], Any]


class Head(NamedTuple):
    id: str | None = None
    metadata: dict[str, Any] = {}
    bare_answer: Any = None  # It changes when the application resumes without naming an interrupt.


class Database(ABC):
    """One connection serves all runs, one call at a time. It is open only while there are any."""

    writes_table: str
    placeholder: str  # How the driver writes a statement's parameter.
    row_version: str  # A column of a write's row that changes whenever the row is written again.

    def __init__(self, address: str) -> None:
        self.address = address
        self._lock = threading.RLock()
        self._users = 0
        self._db: Any = None
        self._thread = ThreadPoolExecutor(1, "saver")
        self._call: Batcher[Call, Any] = Batcher(self._in_thread)

    @asynccontextmanager
    async def connected(self) -> AsyncIterator[None]:
        self._users += 1
        try:
            yield
        finally:
            self._users -= 1
            if not self._users:
                await asyncio.wrap_future(self._thread.submit(self._close_if_unused))

    def _close_if_unused(self) -> None:
        if self._db and not self._users:
            self._db.close()
            self._db = None

    async def call(self, work: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        """Runs `work` off the event loop. What it wrote is on disk when this returns."""
        return await self._call(partial(work, *args, **kwargs))

    async def _in_thread(self, calls: list[Call]) -> list[Any]:
        return await asyncio.wrap_future(self._thread.submit(self._call_all, calls))

    def _call_all(self, calls: list[Call]) -> list[Any]:
        results: list[Any] = []
        with self._lock:
            if self._db is None or getattr(self._db, "closed", False):
                self._db = self._connect()
            while len(results) < len(calls):
                results += self._call_some(calls[len(results) :])
            self._close_if_unused()
        return results

    def _call_some(self, calls: list[Call]) -> list[Any]:
        """Makes one or more of the first calls. By default, each commits by itself."""
        return [*map(result_or_error, calls)]

    def default_store(self, index: Any, ttl: Any) -> Any:
        """The lasting store that `store` in langgraph.json asks for, if there is room for one."""
        return None

    @abstractmethod
    def _connect(self) -> Any: ...

    @abstractmethod
    def share_lease(self, lease: str) -> None:
        """Keeps the desk's claims alive while we run, even if the desk is killed."""

    def end_lease(self) -> None:  # noqa: B027  (a share may end by itself, with the last run)
        """Gives up our share in the lease, before the process lingers for other work."""

    @abstractmethod
    def check_writable(self, is_start: bool) -> None: ...

    @abstractmethod
    def saver(self, serde: Any) -> Any: ...

    @abstractmethod
    def read(self, serde: Any, work: Callable[[Any], Any]) -> Any:
        """Calls `work` with a saver that cannot alter the database."""

    @abstractmethod
    def one_commit(self) -> AbstractContextManager[None]:
        """What is written inside is stored whole, or not at all."""

    def _rows(self, sql: str, *parameters: Any) -> list[Any]:
        with self._lock, closing(self._db.cursor()) as cursor:
            cursor.execute(sql.replace("?", self.placeholder), parameters)
            return cursor.fetchall() if cursor.description else []

    def head(self, thread_id: str) -> Head:
        sql = f"""SELECT checkpoint_id, CAST(metadata AS TEXT), (SELECT {self.row_version}
            FROM {self.writes_table} w WHERE w.thread_id = c.thread_id AND w.checkpoint_ns = ''
            AND w.checkpoint_id = c.checkpoint_id AND task_id = ? AND channel = ?)
        FROM checkpoints c WHERE thread_id = ? AND checkpoint_ns = ''
        ORDER BY checkpoint_id DESC LIMIT 1"""
        for id, metadata, bare_answer in self._rows(sql, NO_TASK, RESUME, thread_id):
            return Head(id, json.loads(metadata or "{}"), bare_answer)
        return Head()

    def position(self, thread_id: str) -> tuple[Head, str | None]:
        """A thread's head, and its greatest checkpoint id, which may be in a subgraph."""
        sql = "SELECT max(checkpoint_id) FROM checkpoints WHERE thread_id = ?"
        return self.head(thread_id), self._rows(sql, thread_id)[0][0]

    def _output(self, verb: str, where: dict[str, Any], task_id: str) -> list[Any]:
        sql = f"""{verb} FROM {self.writes_table} WHERE thread_id = ? AND checkpoint_ns = ?
            AND checkpoint_id = ? AND task_id = ? AND idx >= 0"""
        place = (str(where[key]) for key in ("thread_id", "checkpoint_ns", "checkpoint_id"))
        return self._rows(sql, *place, task_id)

    def has_output(self, where: dict[str, Any], task_id: str) -> bool:
        return bool(self._output("SELECT 1", where, task_id))

    def forget_output(self, where: dict[str, Any], task_id: str) -> None:
        """A saver never replaces a task's output rows, so they have to be deleted first."""
        self._output("DELETE", where, task_id)


def result_or_error(call: Call) -> Any:
    try:
        return call()
    except Exception as error:
        return error
