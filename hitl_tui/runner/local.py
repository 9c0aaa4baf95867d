"""A child process, kept at hand."""

import asyncio
import socket
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Any

from hitl_tui.model import Refused, Result, Shape
from hitl_tui.runner.client import Child, Listener
from hitl_tui.runner.protocol import GraphSpec, Job, Project
from hitl_tui.settings import Settings

LOAD_SECONDS = 120
Run = Callable[[Listener | None], Awaitable[Result]]


class Runner:
    """Starts its child on first use, and again after a crash or a reload."""

    def __init__(self, settings: Settings, command: Callable[[], list[str]]) -> None:
        self.settings, self._command = settings, command
        self._child: Child | None = None
        self._hello: asyncio.Future[Any] | None = None
        self._started_with: object = None
        self._has_worked = False  # a child that cannot even start is not started over and over
        self._users: Counter[Child] = Counter()
        self._running: dict[str, Child] = {}
        self._loading = asyncio.Lock()

    def _setup(self) -> tuple[list[str], dict[str, str], Project]:
        settings = self.settings
        graphs = {name: settings.graphs[name] for name in settings.graph_names}
        project = Project(
            root=str(settings.root),
            db=settings.address,
            graphs={name: GraphSpec(**dict(g), secrets=g.secrets) for name, g in graphs.items()},
            **settings.project.model_dump(include={"dependencies", "store", "checkpointer"}),
        )
        return self._command(), settings.runner_environment(), project

    @asynccontextmanager
    async def _in_use(self) -> AsyncIterator[Child]:
        """A reload does not take the child away from those who are using it."""
        if self.settings.read_only:
            raise Refused("hitl-tui is read-only, so it runs no graph code.")
        if self._child is None or self._child.ended:
            command, env, project = self._started_with = self._setup()
            self._has_worked = False
            self._child = Child(command, self.settings.root, env)
            self._hello = self._child.call("hello", project=project.model_dump(mode="json"))
        child = self._child
        assert self._hello
        self._users[child] += 1
        try:
            await asyncio.shield(self._hello)
            yield child
        finally:
            self._users -= Counter([child])
            if child is not self._child and child not in self._users:
                child.retire()

    @property
    def pid(self) -> int | None:
        return self._child.process.pid if self._child else None

    async def ask(self, op: str, **args: Any) -> Any:
        async with self._in_use() as child:
            return await child.call(op, **args)

    def have_settings_changed(self) -> bool:
        return self._child is not None and self._setup() != self._started_with

    async def has_code_changed(self) -> bool:
        if self._child is None or not (self._hello and self._hello.done()):
            return False
        try:
            return bool(await self._child.call("has_code_changed"))
        except Refused:  # it has died, and the next one will load whatever is there by then
            return self._has_worked

    async def shape(self, graph: str) -> Shape:
        # One at a time, so that an import which kills the child takes no other graph with it.
        async with self._loading, self._in_use() as child:
            try:
                loaded = await asyncio.wait_for(child.call("load", graph=graph), LOAD_SECONDS)
            except TimeoutError:
                self.reload()
                return Shape(problem=f"Its import did not end within {LOAD_SECONDS} seconds.")
        self._has_worked = True
        return Shape(**loaded)

    @asynccontextmanager
    async def prepared(self, job: Job, lease: str) -> AsyncIterator[Run]:
        """Checks all that can be checked without running, and gives the call that runs the job."""

        async def run(listener: Listener | None) -> Result:
            self._running[job.thread_id] = child
            try:
                return Result(**await child.call("run", listener, job=data | {"entry": job.entry}))
            except Refused as error:  # the runner broke down, and may have got to any point
                return Result(outcome="unconfirmed", detail=str(error), delivered=True)
            finally:
                del self._running[job.thread_id]

        async with self._in_use() as child:
            data = job.model_dump(mode="json")
            await child.call("check", job=data, lease=lease)
            job.runner = f"process {child.process.pid} on {socket.gethostname()}"
            yield run

    async def cancel(self, thread_id: str) -> None:
        child = self._running.get(thread_id)
        if child:
            await child.call("cancel", thread_id=thread_id)

    def reload(self) -> None:
        child, self._child = self._child, None
        if child and child not in self._users:
            child.retire()
