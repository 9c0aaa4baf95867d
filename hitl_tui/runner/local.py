"""A child process, kept at hand."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from hitl_tui.model import Refused, Result, Shape
from hitl_tui.runner.client import Child, Listener
from hitl_tui.runner.protocol import GraphSpec, Job, Project
from hitl_tui.settings import Settings

LOAD_SECONDS = 120
Run = Callable[[Listener | None], Awaitable[Result]]


class Runner:
    """Starts its child on first use, and again after a crash or a reload."""

    def __init__(self, settings: Settings, command: list[str]) -> None:
        self.settings, self.command = settings, command
        self._child: Child | None = None
        self._hello: asyncio.Future[Any] | None = None
        self._running: dict[str, Child] = {}
        self._loading = asyncio.Lock()

    async def _ready(self) -> Child:
        settings = self.settings
        if settings.read_only:
            raise Refused("hitl-tui is read-only, so it runs no graph code.")
        if self._child is None or self._child.ended:
            project = Project(
                root=str(settings.root),
                db=settings.address,
                graphs={
                    n: GraphSpec(**dict(g), secrets=g.secrets)
                    for n, g in settings.graphs.items()
                    if g.path
                },
                **settings.project.model_dump(include={"dependencies", "store", "checkpointer"}),
            )
            env = settings.runner_environment()
            self._child = Child(self.command, settings.root, env)
            self._hello = self._child.call("hello", project=project.model_dump(mode="json"))
        child = self._child
        assert self._hello
        await asyncio.shield(self._hello)
        return child

    @property
    def pid(self) -> int | None:
        return self._child.process.pid if self._child else None

    async def ask(self, op: str, **args: Any) -> Any:
        return await (await self._ready()).call(op, **args)

    async def shape(self, graph: str) -> Shape:
        # One at a time, so that an import which kills the child takes no other graph with it.
        async with self._loading:
            try:
                child = await self._ready()
                return Shape(
                    **await asyncio.wait_for(child.call("load", graph=graph), LOAD_SECONDS)
                )
            except TimeoutError:
                self.reload()
                return Shape(problem=f"Its import did not end within {LOAD_SECONDS} seconds.")

    async def prepare(self, job: Job, lease: str) -> Run:
        """Check all that can be checked without running, and return the call that runs the job."""
        child, data = await self._ready(), job.model_dump(mode="json")
        await child.call("check", job=data, lease=lease)

        async def run(listener: Listener | None) -> Result:
            self._running[job.thread_id] = child
            try:
                return Result(**await child.call("run", listener, job=data | {"entry": job.entry}))
            except Refused as error:  # the runner broke down, and may have got to any point
                return Result(outcome="unconfirmed", detail=str(error), delivered=True)
            finally:
                del self._running[job.thread_id]

        return run

    async def cancel(self, thread_id: str) -> None:
        child = self._running.get(thread_id)
        if child:
            await child.call("cancel", thread_id=thread_id)

    def reload(self) -> None:
        if self._child:
            self._child.retire()
