"""Each graph's runner: one child for Python, one for JavaScript, and one for AG-UI endpoints."""

import asyncio
import base64
import re
import shutil
import socket
import sys
from pathlib import Path
from typing import Any

from hitl_tui.model import Refused, Shape
from hitl_tui.runner.local import Run, Runner
from hitl_tui.runner.protocol import Job
from hitl_tui.settings import Settings

HERE = Path(__file__).parent
BOOT = ["-P", str(HERE / "child/boot.py")]
JAVASCRIPT = re.compile(r"\.[cm]?[jt]sx?:[\w$]+$")


class Runners:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._python = Runner(settings, [str(settings.python), *BOOT])
        self._node = Runner(settings, ["node", str(HERE / "node/main.mjs")])
        self._ag_ui = Runner(settings, [sys.executable, *BOOT])
        self._all = self._python, self._node, self._ag_ui

    def of(self, graph: str | None) -> Runner:
        """Handlers, which belong to no graph, run in Python."""
        path = (self.settings.graphs[graph].path if graph else None) or ""
        if path.startswith(("http://", "https://")):
            return self._ag_ui
        if not JAVASCRIPT.search(path):
            return self._python
        if not shutil.which("node"):
            raise Refused(
                "Node is not on the PATH. Install version 20 or later, as with"
                " `brew install node` or `apt install nodejs`."
            )
        return self._node

    async def graph_names(self) -> list[str]:
        return self.settings.graph_names

    async def ask(self, op: str, **args: Any) -> Any:
        return await self.of(args.get("graph")).ask(op, **args)

    async def shape(self, graph: str) -> Shape:
        try:
            return await self.of(graph).shape(graph)
        except Refused as error:
            return Shape(problem=str(error))

    async def prepare(self, job: Job, lease: str) -> Run:
        return await self.of(job.graph).prepare(job, lease)

    def process_of(self, graph: str) -> str:
        """In words. Empty if the graph runs in no process of ours."""
        pid = self.of(graph).pid if self.settings.graphs[graph].path else None
        return f"process {pid} on {socket.gethostname()}" if pid else ""

    async def cancel(self, thread_id: str) -> None:
        await asyncio.gather(*(runner.cancel(thread_id) for runner in self._all))

    async def unlock(self, graph: str, type_: str, data: bytes) -> bytes | None:
        found = await self.ask(
            "unlock", graph=graph, type_=type_, data=base64.b64encode(data).decode()
        )
        return None if found is None else base64.b64decode(found)

    def reload(self) -> None:
        for runner in self._all:
            runner.reload()
