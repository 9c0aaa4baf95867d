"""Each graph's runner: one child for Python, one for JavaScript, and one for AG-UI endpoints."""

import asyncio
import base64
import re
import shutil
import sys
from contextlib import AbstractAsyncContextManager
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
        self._python = Runner(settings, lambda: [str(settings.python), *BOOT])
        self._node = Runner(settings, lambda: ["node", str(HERE / "node/main.mjs")])
        self._ag_ui = Runner(settings, lambda: [sys.executable, *BOOT])
        self._all = self._python, self._node, self._ag_ui

    def of(self, graph: str | None) -> Runner:
        """Handlers, which belong to no graph, run in Python."""
        path = getattr(self.settings.graphs.get(graph or ""), "path", None) or ""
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

    def prepared(self, job: Job, lease: str) -> AbstractAsyncContextManager[Run]:
        return self.of(job.graph).prepared(job, lease)

    def have_settings_changed(self) -> bool:
        return any(runner.have_settings_changed() for runner in self._all)

    async def has_code_changed(self) -> bool:
        return any([await runner.has_code_changed() for runner in self._all])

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
