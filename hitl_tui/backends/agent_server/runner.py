"""Runs on an Agent Server. Its workers do the running, so none of our guards is there."""

import itertools
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

import httpx

from hitl_tui.backends.agent_server.source import PAGE, ServerSource, explained, is_uuid
from hitl_tui.checkpoints.names import REJECTED, REJECTED_BY
from hitl_tui.model import Event, Refused, Tell
from hitl_tui.model.redact import secret_fields
from hitl_tui.runners import protocol
from hitl_tui.runners.protocol import Ending, GraphInfo, Job, Prepared, Report
from hitl_tui.settings import Settings

MOST_CLEARINGS = 100


class ServerRunner(protocol.RemoteRunner):
    abilities = protocol.Abilities(is_guarded=False, reports_breakpoints=True)

    def __init__(self, settings: Settings, source: ServerSource) -> None:
        self.settings = settings
        self.client, self.name = source.client, source.name
        self._assistants: dict[str, str] = {}
        self._runs: dict[str, str] = {}
        self._cancelled: set[str] = set()

    async def graph_names(self) -> list[str]:
        with explained(self.name):
            for offset in itertools.count(0, PAGE):
                page = await self.client.assistants.search(limit=PAGE, offset=offset)
                self._assistants |= {each["graph_id"]: each["assistant_id"] for each in page}
                if len(page) < PAGE:
                    break
        return sorted(self._assistants)

    async def load(self, graph: str) -> GraphInfo:
        return GraphInfo(abilities=self.abilities, runs_on="Agent Server")

    async def edges(self, graph: str) -> list[tuple[str, str, bool]]:
        with explained(self.name):
            drawn: Any = await self.client.assistants.get_graph(self._assistants[graph])
            return [(e["source"], e["target"], e.get("conditional", False)) for e in drawn["edges"]]

    async def input_schema(self, graph: str) -> Any:
        with explained(self.name):
            schemas = await self.client.assistants.get_schemas(self._assistants[graph])
            return schemas["input_schema"]

    @asynccontextmanager
    async def prepared(self, job: Job, lease: str) -> AsyncIterator[Prepared]:
        if job.action.kind not in ("stop", "reopen"):  # These two start no run.
            self._check_settings(job.graph)
        with explained(self.name):
            if job.action.kind == "start":
                if not is_uuid(job.thread_id):
                    raise Refused("On an Agent Server, a thread's id must be a UUID.")
                await self.client.threads.create(thread_id=job.thread_id, if_exists="do_nothing")
            thread = await self.client.threads.get(job.thread_id)
        if job.held and job.action.kind == "continue":
            raise Refused("The server would run the other waiting nodes too. Decide those first.")
        assistant = (thread["metadata"] or {}).get("assistant_id") or job.graph

        async def run(entry: int, tell: Tell) -> Report:
            try:
                if job.action.kind == "stop":
                    return await self._stop(job)
                report = await self._stream(job, assistant, tell)
                return report.but(is_cancelled=job.thread_id in self._cancelled)
            except httpx.HTTPError as error:  # It is never sent again, as the server may have it.
                return _ended_by(error, has_begun=job.thread_id in self._runs)
            finally:
                self._runs.pop(job.thread_id, None)
                self._cancelled.discard(job.thread_id)

        yield Prepared(run)

    def _check_settings(self, graph: str) -> None:
        settings = self.settings.graphs[graph]
        for name in ("context", "configurable"):
            if isinstance(getattr(settings, name), str):
                raise Refused(f"For an Agent Server, `{name}` in hitl.toml must be a table.")
        # The server would store a secret, and leaving it out might break the run.
        context = settings.context if isinstance(settings.context, dict) else {}
        if names := [*settings.secrets, *secret_fields(context)]:
            raise Refused(
                f"[graphs.{graph}] in {self.settings.file} has a secret in {', '.join(names)}. The"
                " server would store it with the run, for anyone who can read the thread. Remove"
                " it from there, and let the graph read it from the server's environment."
            )

    async def _stream(self, job: Job, assistant: str, tell: Tell) -> Report:
        action, settings = job.action, self.settings.graphs[job.graph]
        command: Any = {"update": action.update} if action.update else {}
        if action.kind == "resume" and job.pause:
            command["resume"] = {job.pause.interrupt_id: action.value}
        config: Any = {"configurable": settings.configurable} if settings.configurable else {}
        config |= {"recursion_limit": settings.recursion_limit} if settings.recursion_limit else {}
        config |= {"tags": settings.tags} if settings.tags else {}
        parts = self.client.runs.stream(
            job.thread_id,
            assistant,
            input=action.value if action.kind == "start" else None,
            command=command or None,
            checkpoint_id=action.checkpoint_id,
            config=config or None,
            metadata=settings.metadata,
            context=settings.context if isinstance(settings.context, dict) else None,
            stream_mode=["updates", "messages-tuple"] if job.detail == "tokens" else ["updates"],
            interrupt_before=_breakpoints(settings.interrupt_before),
            interrupt_after=_breakpoints(settings.interrupt_after),
            stream_subgraphs=True,
            multitask_strategy="reject",
            on_disconnect="continue",
            durability="sync",
        )
        ran, error = [], ""
        async for part in parts:
            kind = part.event.partition("|")[0]
            data: Any = part.data
            if kind == "metadata":
                self._runs[job.thread_id] = data["run_id"]
            elif kind == "error":
                error = f"{data.get('error')}: {data.get('message')}"
            elif kind == "updates" and not (data.get("__metadata__") or {}).get("cached"):
                for node in (node for node in data if not node.startswith("__")):
                    ran.append(node)
                    tell(Event(kind="ran", text=node))
            elif kind == "messages" and isinstance(data[0].get("content"), str):
                tell(Event(kind="token", text=data[0]["content"]))
        return Report(ran=ran, delivered=True, error=error)

    async def _stop(self, job: Job) -> Report:
        threads = self.client.threads
        # Clearing a step triggers the successors of its finished tasks, which are cleared in turn.
        for _ in range(MOST_CLEARINGS):
            await threads.update_state(job.thread_id, None, as_node="__end__")
            self._runs[job.thread_id] = ""
            if not (await threads.get_state(job.thread_id))["next"]:
                break
        metadata = {REJECTED: job.action.message, REJECTED_BY: job.by}
        await threads.update(job.thread_id, metadata=metadata)
        return Report(delivered=True)

    async def cancel(self, thread_id: str) -> None:
        if run_id := self._runs.get(thread_id):
            with suppress(httpx.HTTPError):  # The run has already ended.
                await self.client.runs.cancel(thread_id, run_id)
                self._cancelled.add(thread_id)


def _breakpoints(nodes: list[str]) -> Any:
    return "*" if "*" in nodes else nodes or None


def _ended_by(error: httpx.HTTPError, has_begun: bool) -> Report:
    status = error.response.status_code if isinstance(error, httpx.HTTPStatusError) else None
    if not has_begun and status == 409:
        return Report(ending=Ending(reason="stale", detail="The server is running this thread."))
    if not has_begun and (isinstance(error, httpx.ConnectError) or (status or 500) < 500):
        why = f"The server did not take it: {error}"
        return Report(ending=Ending(reason="refused", detail=why))
    why = f"The connection to the server was lost ({type(error).__name__})."
    return Report(delivered=True, loss=f"{why} The run may go on there.")
