"""A configured graph, made ready to run: with its serializer, store, context and config."""

import copy
import inspect
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import Any

from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.graph import StateGraph
from langgraph.pregel import Pregel
from langgraph.store.base import BaseStore

from hitl_tui.checkpoints.decode import PLAIN_TYPES
from hitl_tui.model import Refused
from hitl_tui.runners.protocol import GraphInfo, Job, Project
from hitl_tui.runners.python import describe, private
from hitl_tui.runners.python.checks import check_input
from hitl_tui.runners.python.database import Database
from hitl_tui.runners.python.importing import Importer, build, explain
from hitl_tui.runners.python.loaded_files import noting_data
from hitl_tui.runners.python.needs import Needs, needs_of
from hitl_tui.runners.python.run_config import Configurer, RunConfig, config_of
from hitl_tui.runners.python.threads import on_main_thread

GUESSED = (
    ". It was given the run's config as {}. If it needs something else, name a function of your"
    " own that supplies it; that may be a context manager."
)


class Loader:
    def __init__(self, project: Project, database: Database) -> None:
        self.project, self._database = project, database
        self.importer = Importer(Path(project.root), project.dependencies)
        self._open_for_good = AsyncExitStack()
        self._made: dict[str, Any] = {}

    async def find(self, spec: str) -> Any:
        def find() -> Any:
            with noting_data():
                return self.importer.find(spec)

        return await on_main_thread(find)

    async def make(self, spec: str, kind: type) -> Any:
        if spec not in self._made:
            found = await self.find(spec)
            made = await build(found, kind, self._open_for_good)
            if made is None:
                raise Refused(f"{spec} is not a {kind.__name__}, nor a factory for one.")
            self._made[spec] = made
        return self._made[spec]

    async def serde(self) -> Any:
        """The serializer for graphs that have no saver of their own."""
        settings = self.project.checkpointer or {}
        if settings.get("path"):
            return (await self.make(settings["path"], BaseCheckpointSaver)).serde
        options = dict(settings.get("serde") or {})
        for key, allowed in options.items():
            if isinstance(allowed, list):
                options[key] = [tuple(entry) for entry in allowed]
        return JsonPlusSerializer(**options)

    async def store(self, spec: str | None) -> Any:
        settings = self.project.store
        if spec := spec or (settings or {}).get("path"):
            return await self.make(spec, BaseStore)
        if settings is not None and "" not in self._made:
            index = settings.get("index")
            if index and ".py:" in str(index.get("embed")):
                index = {**index, "embed": await self.find(index["embed"])}
            self._made[""] = self._database.default_store(index, settings.get("ttl"))
        return self._made.get("")


class Graph:
    """One named graph. A factory is called again for each run, as the Agent Server does."""

    sample: Any  # An instance of the graph that is only inspected, and never run.
    serde: Any
    needs: Needs

    def __init__(self, name: str, loader: Loader) -> None:
        self.name, self.loader = name, loader
        self.spec = loader.project.graphs[name]
        self._store: Any = None
        self._target: Any = None
        self._configurer: Configurer | None = None

    async def find(self) -> Any:
        return await self.loader.find(self.spec.path)

    def info(self) -> GraphInfo:
        return describe.info_of(self.sample).but(encrypts=self.encrypts)

    @property
    def encrypts(self) -> bool:
        """Any serializer that is not LangGraph's plain one may be there to hide the data."""
        return self.serde.dumps_typed("?")[0] not in PLAIN_TYPES

    def edges(self) -> list[tuple[str, str, bool]]:
        return [(e.source, e.target, e.conditional) for e in self.sample.get_graph().edges]

    def code_of(self, where: str) -> str:
        return describe.code_of(self.sample, where)

    def input_schema(self) -> Any:
        return describe.input_schema_of(self.sample)

    def input(self, value: Any) -> Any:
        check_input(self.sample, value)
        return value

    async def check(self, job: Job) -> None:
        """A subclass may refuse a job here, before it goes into the journal."""

    async def load(self) -> "Graph":
        self._target = await self.find()
        self._default_serde = await self.loader.serde()
        if self.spec.store:
            self._store = await self.loader.store(self.spec.store)
        async with self.open(self.bare_config("", {}).config, None, for_run=False) as graph:
            self.sample, self.needs = graph, needs_of(graph, self._target)
        if isinstance(self._target, StateGraph):
            self._target = self.sample
        self.serde = getattr(self.sample.checkpointer, "serde", self._default_serde)
        return self

    async def find_store(self) -> None:
        if self._store is None and self.sample.store is None:
            self._store = await self.loader.store(None)
            if self._store is None and self.needs.store:
                raise Refused(
                    f"{self.name} uses a store, and was compiled without one. If a server gave it"
                    ' one, add "store": {} to langgraph.json for a new, empty one. Else name yours'
                    f' in hitl.toml:\n  [graphs.{self.name}]\n  store = "MODULE:ATTR"'
                )

    @asynccontextmanager
    async def open(self, config: Any, context: Any, for_run: bool = True) -> AsyncIterator[Any]:
        runtime: Any = private.ReadRuntime(access_context="assistants.read", store=self._store)
        if for_run:
            parts = {"store": self._store, "context": context}
            runtime = private.ExecutionRuntime(access_context="threads.create_run", **parts)

        guessed: list[str] = []

        def arguments(factory: Any) -> dict[str, Any]:
            given = {}
            for name, parameter in inspect.signature(factory).parameters.items():
                kind = f"{name} {parameter.annotation}".lower()
                if name == "checkpointer":  # Each run replaces this saver with ours.
                    given[name] = InMemorySaver(serde=self._default_serde)
                elif name == "store":
                    given[name] = self._store
                elif "runtime" in kind:
                    given[name] = runtime
                elif parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
                    continue
                elif name == "config" or "runnableconfig" in kind:
                    given[name] = config
                elif parameter.default is parameter.empty:
                    given[name] = config
                    guessed.append(name)
            return given

        async with AsyncExitStack() as stack:
            try:
                graph = await build(self._target, (Pregel, StateGraph), stack, arguments)
                graph = graph.compile() if isinstance(graph, StateGraph) else graph
            except Exception as error:
                cause = explain(error) + GUESSED.format(" and ".join(guessed)) * bool(guessed)
                raise Refused(f"{self.spec.path} could not be built: {cause}") from None
            if graph is None:
                wanted = "a graph, a builder, an @entrypoint or a factory for one"
                raise Refused(f"{self.spec.path} is a {type(self._target).__name__}, not {wanted}.")
            graph = copy.copy(graph)  # graph.copy() would drop the serializer's allow-list.
            if self._store is not None:
                graph.store = self._store
            self._set_breakpoints(graph)
            yield graph

    def _set_breakpoints(self, graph: Any) -> None:
        """They replace the compiled ones, as those that are given to `invoke` do."""
        for setting in ("interrupt_before", "interrupt_after"):
            if nodes := getattr(self.spec, setting):
                for node in {*nodes} - {"*", *graph.nodes}:
                    raise Refused(f"It has no node {node}, which `{setting}` in hitl.toml names.")
                setattr(graph, f"{setting}_nodes", "*" if "*" in nodes else nodes)

    async def configurer(self) -> Configurer:
        """It is made on first use, since looking at a thread needs none of its functions."""
        if self._configurer is None:
            specs = [s for s in (self.spec.configurable, self.spec.context) if isinstance(s, str)]
            suppliers = {spec: await self.loader.find(spec) for spec in specs}
            self._configurer = Configurer(self.name, self.spec, self.sample, self.needs, suppliers)
        return self._configurer

    def bare_config(self, thread_id: str, metadata: dict[str, Any]) -> RunConfig:
        """A config for work that runs no node."""
        return config_of(self.name, self.spec, thread_id, metadata)
