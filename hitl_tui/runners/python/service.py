"""The requests that the child answers: one public method each."""

import asyncio
import base64
import copy
import logging
from contextlib import AsyncExitStack
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from langgraph.checkpoint.serde.encrypted import EncryptedSerializer
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer

from hitl_tui.model import Pause, Refused
from hitl_tui.policy.handlers import Handler, consult
from hitl_tui.runners.protocol import Ending, Job, Project, Report
from hitl_tui.runners.python import checks, hooks, import_guard, private
from hitl_tui.runners.python.database import Database, Head
from hitl_tui.runners.python.execute import execute, traceback_of
from hitl_tui.runners.python.importing import RunsOnImport, explain, one_line_of
from hitl_tui.runners.python.loaded_files import LoadedFiles
from hitl_tui.runners.python.loading import Graph, Loader
from hitl_tui.runners.python.run import RUNS, Leftovers, Run, current
from hitl_tui.runners.python.saver import GuardedSaver
from hitl_tui.runners.python.selftest import check_guards
from hitl_tui.runners.python.suppliers import ThreadFacts
from hitl_tui.runners.python.values import pack
from hitl_tui.runners.python.wire import Wire, request_id


class Service:
    def __init__(self, wire: Wire) -> None:
        self._wire = wire
        self._graphs: dict[str, asyncio.Future[Graph]] = {}
        self._handlers: dict[str, Handler] = {}
        self.leftovers: Leftovers | None = None

    async def hello(self, project: Any) -> None:
        hooks.install()
        logging.getLogger("langgraph.checkpoint.serde").setLevel(logging.ERROR)
        # With no driver, the backend runs the graphs, and this child is here only for handlers.
        driver = project["driver"]
        self._database: Database = driver and resolve_name(driver)(project["db"])
        self._loader = Loader(Project(**project), self._database)
        self._files = LoadedFiles(Path(project["root"]))
        self._guards_checked: asyncio.Future[None] | None = None

    async def _graph(self, name: str) -> Graph:
        if name not in self._graphs:
            self._graphs[name] = asyncio.ensure_future(self._load(name))
        return await self._graphs[name]

    async def _load(self, name: str) -> Graph:
        graph: Graph = resolve_name(self._loader.project.graph_class)(name, self._loader)
        for spec in (graph.spec.path, graph.spec.context, graph.spec.configurable):
            if isinstance(spec, str):
                self._files.watch(spec)
        try:
            with import_guard.loading():
                return await graph.load()
        except RunsOnImport as error:
            raise Refused(f"{graph.spec.path} could not be built: {explain(error)}") from None

    async def load(self, graph: str) -> Any:
        return (await self._graph(graph)).info().model_dump(mode="json")

    def end_runs(self) -> None:
        """Gives up the lease, so that a node's background work cannot keep threads claimed."""
        self._database.end_lease()

    async def has_code_changed(self) -> bool:
        return self._files.have_changed()

    async def edges(self, graph: str) -> Any:
        return await asyncio.to_thread((await self._graph(graph)).edges)

    async def input_schema(self, graph: str) -> Any:
        return (await self._graph(graph)).input_schema()

    async def code_of(self, graph: str, where: str) -> str:
        return (await self._graph(graph)).code_of(where)

    async def test_guards(self) -> None:
        self._guards_checked = self._guards_checked or asyncio.ensure_future(check_guards())
        await self._guards_checked

    async def check_needs(self, graph: str, threads: dict[str, Any]) -> None:
        loaded = await self._graph(graph)
        await loaded.find_store()
        configurer = await loaded.configurer()
        if not threads:
            configurer.check("", {"graph_id": graph})

        def unmasked(thread_id: str, saver: Any) -> Any:
            head = saver.get_tuple({"configurable": {"thread_id": thread_id}})
            return head.metadata if head else {}

        for id in threads:
            read = partial(self._database.read, _strict(loaded), partial(unmasked, id))
            async with AsyncExitStack() as stack:
                facts = self._facts(loaded, id, await asyncio.to_thread(read))
                await configurer.for_run(facts, stack)

    def _facts(
        self,
        graph: Graph,
        thread_id: str,
        metadata: dict[str, Any],
        checkpoint_id: str | None = None,
    ) -> ThreadFacts:
        where = {"thread_id": thread_id, "checkpoint_id": checkpoint_id}
        return ThreadFacts(thread_id, metadata, lambda: self._state(graph, graph.serde, where))

    async def _state(self, graph: Graph, serde: Any, where: dict[str, Any]) -> Any:
        def read(saver: Any) -> Any:
            instance = copy.copy(graph.sample)
            instance.checkpointer = saver
            return instance.get_state({"configurable": where}).values

        return await asyncio.to_thread(self._database.read, serde, read)

    async def check(self, job: Any, lease: str) -> None:
        """Everything that can refuse a job before it goes into the journal."""
        job = Job(**job)
        self._database.share_lease(lease)
        await self.test_guards()
        graph, action = await self._graph(job.graph), job.action
        await graph.check(job)
        if job.pause and job.pause.is_relayed and action.kind == "resume":
            checks.check_relay(graph.sample, job.pause)

        def writable_head() -> Head:
            self._database.check_writable(action.kind == "start")
            return self._database.head(job.thread_id)

        async with self._database.connected():
            head = await self._database.call(writable_head)
            config = graph.bare_config(job.thread_id, head.metadata).config
            if action.kind != "stop":
                await graph.find_store()
                (await graph.configurer()).check(job.thread_id, head.metadata)
            if action.kind == "start":
                graph.input(action.value)
            await self._update_of(job, graph, config)

    async def _update_of(self, job: Job, graph: Graph, config: Any) -> dict[str, Any] | None:
        if not job.action.update:
            return None
        where = {"checkpoint_id": job.action.checkpoint_id or job.head}
        config = config | {"configurable": config["configurable"] | where}
        saver = self._database.saver(graph.serde)
        return await asyncio.to_thread(checks.checked_update, graph.sample, saver, config, job)

    async def run(self, job: Any, entry: int) -> Any:
        """A refusal goes in the report. If this raises, the decision is unconfirmed."""
        job, id = Job(**job), request_id.get()
        self.leftovers = self.leftovers or Leftovers()

        def emit(kind: str, text: str) -> None:
            if job.detail != "remarks":
                self._wire.send(id, event={"kind": kind, "text": text})

        run = Run(job, entry, emit)
        try:
            report = await self._run(run)
        except Exception as error:
            if run.task:
                raise
            detail = str(error) if isinstance(error, Refused) else one_line_of(error)
            report = Report(ending=Ending(reason="refused", detail=detail))
        return report.model_dump(mode="json")

    async def _run(self, run: Run) -> Report:
        job, database = run.job, self._database
        graph = await self._graph(job.graph)
        current.set(run)
        run.waits_for_main_thread |= graph.needs.importing_thread
        value = graph.input(job.action.value) if job.action.kind == "start" else job.action.value
        async with database.connected():
            head, latest_id = await database.call(database.position, job.thread_id)
            run.ids.follow(latest_id)
            given = graph.bare_config(job.thread_id, head.metadata)
            update = await self._update_of(job, graph, given.config)
            run.job = job.but(action=job.action.but(value=value, update=update))
            head = head._replace(id=job.head)
            facts = self._facts(graph, job.thread_id, head.metadata, job.action.checkpoint_id)
            report = None
            try:
                async with AsyncExitStack() as stack:
                    if job.action.kind != "stop":
                        given = await (await graph.configurer()).for_run(facts, stack)
                    config, context, secrets = given
                    saver = GuardedSaver(database, run, head, graph.serde, {*secrets})
                    saver.replaced_fields = checks.replaced_fields(graph.sample, job)
                    instance = await stack.enter_async_context(graph.open(config, context))
                    report = await execute(run, instance, saver, config, context, graph.needs.sync)
                    if isinstance(run.error, Exception):
                        raise run.error  # The factory then rolls back, as in the application.
            except Exception as error:
                if report is None:
                    raise
                if error is not run.error:
                    traceback = report.traceback or traceback_of(error)
                    return report.but(closing_error=one_line_of(error), traceback=traceback)
        return report

    async def cancel(self, thread_id: str) -> None:
        if thread_id in RUNS:
            RUNS[thread_id].cancel()

    async def rebuild(self, graph: str, where: dict[str, str], keys: list[str]) -> str:
        """Those channels of a checkpoint that only the graph's reducers can rebuild."""
        loaded = await self._graph(graph)
        state = await self._state(loaded, _strict(loaded), where)
        values = {key: state[key] for key in keys if key in state}
        return base64.b64encode(pack(values)).decode()

    async def find_handler(self, spec: str) -> None:
        if spec not in self._handlers:
            self._files.watch(spec)
            with import_guard.loading():
                self._handlers[spec] = await self._loader.find(spec)

    async def consult(self, spec: str, pause: Any, seconds: float) -> Any:
        ruling = await consult(self._handlers[spec], spec, Pause(**pause), seconds)
        return ruling and ruling.model_dump(mode="json")

    async def unlock(self, graph: str, type_: str, data: str) -> str | None:
        serde, stored = (await self._graph(graph)).serde, base64.b64decode(data)
        try:
            if isinstance(serde, EncryptedSerializer) and type_.startswith("msgpack+"):
                found = serde.cipher.decrypt(type_.partition("+")[2], stored)
            else:
                found = pack(serde.loads_typed((type_, stored)))
        except Exception:  # The value is another graph's, or has another key.
            return None
        return base64.b64encode(found).decode()

    async def seal(self, graph: str, value: Any) -> tuple[str, str]:
        type_, data = (await self._graph(graph)).serde.dumps_typed(value)
        return type_, base64.b64encode(data).decode()


def _strict(graph: Graph) -> Any:
    """The graph's serializer, made to import only what its own state declares."""
    is_encrypted = isinstance(graph.serde, EncryptedSerializer)
    if type(graph.serde.serde if is_encrypted else graph.serde) is not JsonPlusSerializer:
        return graph.serde
    schemas = list(getattr(getattr(graph.sample, "builder", None), "schemas", ()))
    allowed = private.build_serde_allowlist(schemas=schemas, channels=graph.sample.channels)
    strict = JsonPlusSerializer(allowed_msgpack_modules=allowed)
    return EncryptedSerializer(graph.serde.cipher, strict) if is_encrypted else strict
