"""What the child's service needs to know of an endpoint."""

import asyncio
from typing import Any

from hitl_tui.model import Refused
from hitl_tui.runners.protocol import GraphInfo, Job
from hitl_tui.runners.python.loading import Graph

try:
    import httpx

    from hitl_tui.runners.ag_ui.proxy import INPUT, Endpoint
except ImportError:
    raise Refused("AG-UI endpoints need hitl-tui's `ag-ui` extra to be installed.") from None


class EndpointGraph(Graph):
    async def find(self) -> Any:
        return Endpoint(self.spec).graph()

    def info(self) -> GraphInfo:
        return GraphInfo(encrypts=self.encrypts)

    def edges(self) -> list[tuple[str, str, bool]]:
        return []

    def code_of(self, where: str) -> str:
        return ""

    def input_schema(self) -> Any:
        return {"type": "object", "default": {"messages": [{"role": "user", "content": ""}]}}

    def input(self, value: Any) -> Any:
        if not isinstance(value, dict) or not isinstance(value.get("messages", []), list):
            raise Refused('The input must be a JSON object: "messages", as a list, and the state.')
        return {INPUT: value}

    async def check(self, job: Job) -> None:
        if job.action.kind in ("stop", "reopen", "ask again") or job.held:
            return
        url = httpx.URL(self.spec.path)
        try:  # Over HTTPS a proxy may be in between, so only the request itself can tell.
            if url.scheme == "http":
                connecting = asyncio.open_connection(url.host, url.port or 80)
                _, writer = await asyncio.wait_for(connecting, 10)
                writer.close()
        except OSError as error:
            cause = type(error).__name__
            raise Refused(f"The endpoint of {self.name} cannot be reached ({cause}).") from None
