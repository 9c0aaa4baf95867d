"""The runner for graphs that run in a child process of ours."""

import asyncio
import base64
import re
import shutil
import socket
import sys
from collections import Counter
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any, NamedTuple

from hitl_tui.checkpoints.decode import plain, unpack
from hitl_tui.model import Pause, Refused, Ruling, Tell
from hitl_tui.runners import protocol
from hitl_tui.runners.client import Child
from hitl_tui.runners.protocol import Abilities, GraphInfo, Job, Prepared, Report
from hitl_tui.settings import Settings

LOAD_SECONDS = 120
HERE = Path(__file__).parent
BOOT = ["-P", str(HERE / "python/boot.py")]
MAIN = str(HERE / "node/main.mjs")
Drivers = Mapping[str, str]  # See `Backend.drivers`.
JAVASCRIPT_SPEC = re.compile(r"\.[cm]?[jt]sx?:[\w$]+$")


class Program(NamedTuple):
    command: Callable[[Settings], list[str]]
    abilities: Abilities
    name: str = ""  # What `doctor` says that its graphs run on, if not the command.
    graph_class: str = ""


PYTHON = Program(
    lambda settings: [str(settings.python), *BOOT],
    Abilities(rebuilds_state=True),
    graph_class="hitl_tui.runners.python.loading:Graph",
)
NODE = Program(lambda _: ["node", MAIN], Abilities(is_javascript=True), "JavaScript")
AG_UI = Program(
    lambda _: [sys.executable, *BOOT],
    Abilities(is_guarded=False, has_checkpoints=False, rebuilds_state=True),
    "AG-UI",
    "hitl_tui.runners.ag_ui.graph:EndpointGraph",
)


class ChildRunner(protocol.Runner):
    """Starts its child on first use, and again after a crash or a reload."""

    def __init__(
        self, program: Program, settings: Settings, address: str, drivers: Drivers
    ) -> None:
        self.settings, self._program, self.abilities = settings, program, program.abilities
        self._address = address
        self._driver = drivers.get("JavaScript" if self.abilities.is_javascript else "Python")
        self._child: Child | None = None
        self._hello: asyncio.Future[Any] | None = None
        self._started_with: object = None
        self._has_worked = False  # A child that cannot even start is not restarted over and over.
        self._users: Counter[Child] = Counter()
        self._running: dict[str, Child] = {}
        self._loading = asyncio.Lock()

    def _setup(self) -> tuple[list[str], dict[str, str], protocol.Project]:
        settings = self.settings
        graphs = {name: settings.graphs[name] for name in settings.graph_names}
        project = protocol.Project(
            root=str(settings.root),
            db=self._address,
            driver=self._driver,
            graph_class=self._program.graph_class,
            graphs={
                name: protocol.GraphSpec(**dict(g), secrets=g.secrets) for name, g in graphs.items()
            },
            **settings.project.model_dump(include={"dependencies", "store", "checkpointer"}),
        )
        return self._program.command(settings), settings.runner_environment(), project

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

    async def _ask(self, op: str, **args: Any) -> Any:
        async with self._in_use() as child:
            return await child.call(op, **args)

    def have_settings_changed(self) -> bool:
        return self._child is not None and self._setup() != self._started_with

    async def has_code_changed(self) -> bool:
        if self._child is None or not (self._hello and self._hello.done()):
            return False
        try:
            return bool(await self._child.call("has_code_changed"))
        except Refused:  # It has died, and the next child will load the current code.
            return self._has_worked

    async def load(self, graph: str) -> GraphInfo:
        # One at a time, so that an import which kills the child takes no other graph with it.
        async with self._loading, self._in_use() as child:
            try:
                loaded = await asyncio.wait_for(child.call("load", graph=graph), LOAD_SECONDS)
            except TimeoutError:
                self.reload()
                raise Refused(f"Its import did not end within {LOAD_SECONDS} seconds.") from None
        self._has_worked = True
        runs_on = self._program.name or self._program.command(self.settings)[0]
        return GraphInfo(**loaded | {"abilities": self.abilities, "runs_on": runs_on})

    @asynccontextmanager
    async def prepared(self, job: Job, lease: str) -> AsyncIterator[Prepared]:
        async def run(entry: int, tell: Tell) -> Report:
            self._running[job.thread_id] = child
            try:
                return Report(**await child.call("run", tell, job=data, entry=entry))
            except Refused as error:  # The child broke down, and may have got to any point.
                return Report(delivered=True, loss=str(error))
            finally:
                del self._running[job.thread_id]

        async with self._in_use() as child:
            data = job.model_dump(mode="json")
            await child.call("check", job=data, lease=lease)
            yield Prepared(run, f"process {child.process.pid} on {socket.gethostname()}")

    async def edges(self, graph: str) -> list[tuple[str, str, bool]]:
        return [*map(tuple, await self._ask("edges", graph=graph))]

    async def input_schema(self, graph: str) -> Any:
        return await self._ask("input_schema", graph=graph)

    async def code_of(self, graph: str, where: str) -> str:
        return await self._ask("code_of", graph=graph, where=where) or ""

    async def test_guards(self) -> None:
        await self._ask("test_guards")

    async def check_needs(self, graph: str, threads: dict[str, Any]) -> None:
        await self._ask("check_needs", graph=graph, threads=threads)

    async def rebuild(self, graph: str, where: dict[str, str], keys: list[str]) -> dict[str, Any]:
        data = await self._ask("rebuild", graph=graph, where=where, keys=keys)
        return dict(plain(unpack("msgpack", base64.b64decode(data))))

    async def unlock(self, graph: str, type_: str, data: bytes) -> bytes | None:
        text = base64.b64encode(data).decode()
        found = await self._ask("unlock", graph=graph, type_=type_, data=text)
        return None if found is None else base64.b64decode(found)

    async def seal(self, graph: str, value: Any) -> tuple[str, str]:
        return tuple(await self._ask("seal", graph=graph, value=value))

    async def find_handler(self, spec: str) -> None:
        await self._ask("find_handler", spec=spec)

    async def consult(self, spec: str, pause: Pause, seconds: float) -> Ruling | None:
        await self.find_handler(spec)
        data = pause.model_dump(mode="json")
        asking = self._ask("consult", spec=spec, pause=data, seconds=seconds)
        # A handler may block the child's event loop, and the child's own timeout with it.
        given = await asyncio.wait_for(asking, seconds + 5)
        return Ruling(**given) if given else None

    async def cancel(self, thread_id: str) -> None:
        child = self._running.get(thread_id)
        if child:
            await child.call("cancel", thread_id=thread_id)

    def reload(self) -> None:
        child, self._child = self._child, None
        if child and child not in self._users:
            child.retire()


class LocalRunners:
    def __init__(self, settings: Settings, address: str, drivers: Drivers) -> None:
        self._settings = settings
        self.all = [ChildRunner(p, settings, address, drivers) for p in (PYTHON, NODE, AG_UI)]
        self.python, self._node, self._ag_ui = self.all

    def of(self, graph: str) -> ChildRunner:
        path = getattr(self._settings.graphs.get(graph), "path", None) or ""
        if path.startswith(("http://", "https://")):
            return self._ag_ui
        if not JAVASCRIPT_SPEC.search(path):
            return self.python
        if not shutil.which("node"):
            raise Refused("Node is not on the PATH. Install Node.js 20 or later.")
        return self._node
