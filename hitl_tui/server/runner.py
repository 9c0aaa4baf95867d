"""Runs on an Agent Server. Its workers do the running, so none of our guards is there."""

import itertools
from contextlib import suppress
from typing import Any

import httpx

from hitl_tui.model import Event, Refused, Result, Shape
from hitl_tui.redact import secret_fields
from hitl_tui.runner.client import Listener
from hitl_tui.runner.local import Run
from hitl_tui.runner.protocol import Job
from hitl_tui.runner.runners import Runners
from hitl_tui.server.source import PAGE, ServerSource, explained, is_uuid
from hitl_tui.settings import Settings
from hitl_tui.sources.rows import REJECTED, REJECTED_BY

MOST_CLEARINGS = 100


class ServerRunner(Runners):
    """Handlers still run in a local child."""

    def __init__(self, settings: Settings, source: ServerSource) -> None:
        super().__init__(settings)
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

    async def shape(self, graph: str) -> Shape:
        return Shape(runtime="Agent Server", before={"*"})

    async def ask(self, op: str, **args: Any) -> Any:
        if "graph" not in args:
            return await super().ask(op, **args)
        assistant = self._assistants[args["graph"]]
        with explained(self.name):
            if op == "edges":
                drawn: Any = await self.client.assistants.get_graph(assistant)
                return [
                    (e["source"], e["target"], e.get("conditional", False)) for e in drawn["edges"]
                ]
            if op == "input_schema":
                return (await self.client.assistants.get_schemas(assistant))["input_schema"]
        return None

    async def prepare(self, job: Job, lease: str) -> Run:
        if job.action.kind not in ("stop", "reopen"):  # those two start no run
            self._refuse_secrets(job.graph)
        with explained(self.name):
            if job.action.kind == "start":
                if not is_uuid(job.thread_id):
                    raise Refused("On an Agent Server, a thread's id must be a UUID.")
                await self.client.threads.create(thread_id=job.thread_id, if_exists="do_nothing")
            thread = await self.client.threads.get(job.thread_id)
        if job.held and job.action.kind == "continue":
            raise Refused(
                "The server would run the thread's other waiting nodes too. Decide those first."
            )
        assistant = (thread["metadata"] or {}).get("assistant_id") or job.graph

        async def run(listener: Listener | None) -> Result:
            result = Result(outcome="finished", delivered=True)
            try:
                await (
                    self._stop(job, result)
                    if job.action.kind == "stop"
                    else self._stream(job, assistant, result, listener)
                )
            except httpx.HTTPError as error:  # never sent again: the server may have it
                return _ended_by(error, has_begun=job.thread_id in self._runs)
            finally:
                self._runs.pop(job.thread_id, None)
            if job.thread_id in self._cancelled:
                self._cancelled.discard(job.thread_id)
                result.outcome = "cancelled"
            return result

        return run

    def _refuse_secrets(self, graph: str) -> None:
        """The server stores all that a run is given, and the run may go wrong without a part."""
        settings = self.settings.graphs[graph]
        context = settings.context if isinstance(settings.context, dict) else {}
        if names := [*settings.secrets, *secret_fields(context)]:
            raise Refused(
                f"[graphs.{graph}] in {self.settings.file} has a secret in {', '.join(names)}. The"
                " server would store it with the run, for anyone who can read the thread. Remove"
                " it from there, and let the graph read it from the server's environment."
            )

    async def _stream(
        self, job: Job, assistant: str, result: Result, listener: Listener | None
    ) -> None:
        action, settings = job.action, self.settings.graphs[job.graph]
        command: Any = {"update": action.update} if action.update else {}
        if action.kind == "resume" and job.pause:
            command["resume"] = {job.pause.interrupt_id: action.value}
        config: Any = {"configurable": settings.configurable} if settings.configurable else {}
        config |= {"recursion_limit": settings.recursion_limit} if settings.recursion_limit else {}
        parts = self.client.runs.stream(
            job.thread_id,
            assistant,
            input=action.value if action.kind == "start" else None,
            command=command or None,
            checkpoint_id=action.checkpoint_id,
            config=config or None,
            context=settings.context if isinstance(settings.context, dict) else None,
            stream_mode=["updates", "messages-tuple"] if job.tokens else ["updates"],
            stream_subgraphs=True,
            multitask_strategy="reject",
            on_disconnect="continue",
            durability="sync",
        )
        tell = listener or (lambda event: None)
        async for part in parts:
            kind = part.event.partition("|")[0]
            data: Any = part.data
            if kind == "metadata":
                self._runs[job.thread_id] = data["run_id"]
            elif kind == "error":
                result.outcome, result.detail = (
                    "failed",
                    f"{data.get('error')}: {data.get('message')}",
                )
            elif kind == "updates" and not (data.get("__metadata__") or {}).get("cached"):
                for node in (node for node in data if not node.startswith("__")):
                    result.ran.append(node)
                    tell(Event(kind="ran", text=node))
            elif kind == "messages" and isinstance(data[0].get("content"), str):
                tell(Event(kind="token", text=data[0]["content"]))

    async def _stop(self, job: Job, result: Result) -> None:
        threads = self.client.threads
        # Clearing a step triggers the successors of its finished tasks, which are cleared in turn.
        for _ in range(MOST_CLEARINGS):
            await threads.update_state(job.thread_id, None, as_node="__end__")
            self._runs[job.thread_id] = ""
            if not (await threads.get_state(job.thread_id))["next"]:
                break
        await threads.update(
            job.thread_id, metadata={REJECTED: job.action.message, REJECTED_BY: job.by}
        )
        result.outcome = "stopped"

    async def cancel(self, thread_id: str) -> None:
        if run_id := self._runs.get(thread_id):
            with suppress(httpx.HTTPError):  # it has ended already
                await self.client.runs.cancel(thread_id, run_id)
                self._cancelled.add(thread_id)


def _ended_by(error: httpx.HTTPError, has_begun: bool) -> Result:
    status = error.response.status_code if isinstance(error, httpx.HTTPStatusError) else None
    if not has_begun and status == 409:
        return Result(outcome="stale", detail="The server is running this thread already.")
    if not has_begun and (isinstance(error, httpx.ConnectError) or (status or 500) < 500):
        return Result(outcome="refused", detail=f"The server did not take it: {error}")
    detail = (
        f"The connection to the server was lost ({type(error).__name__}). The run may go on there."
    )
    return Result(outcome="unconfirmed", detail=detail, delivered=True)
