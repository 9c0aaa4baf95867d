"""The configured graphs, and which of them a thread belongs to."""

import asyncio
from collections.abc import Iterable
from contextlib import suppress

from hitl_tui.backends.base import Backend
from hitl_tui.desk.presenting import pause_with_graph, thread_with_graph
from hitl_tui.model import Footprint, Pause, Refused, Thread
from hitl_tui.runners.child import LocalRunners
from hitl_tui.runners.protocol import GraphInfo, Runner
from hitl_tui.settings import GraphSettings, Settings

ADD_GRAPH = "Name the graph in hitl.toml or langgraph.json, or with --graph NAME=file.py:attr."


class Graphs:
    def __init__(self, settings: Settings, backend: Backend) -> None:
        self.settings, self.names = settings, settings.graph_names
        self.local = LocalRunners(settings, backend.address, backend.drivers)
        self._remote = backend.runner
        # After a reload, each stays until its new one has loaded, for the decisions in flight.
        self.infos: dict[str, GraphInfo] = {}
        self.version = 0  # It rises whenever a graph has loaded.
        self._loaded: set[str] = set()
        self._loads: dict[str, asyncio.Future[GraphInfo]] = {}
        self._fits: dict[Footprint, list[str]] = {}
        self._warming: asyncio.Future[None] | None = None

    @property
    def can_load(self) -> bool:
        return bool(self.names) and not self.settings.read_only

    @property
    def are_loaded(self) -> bool:
        return self._loaded.issuperset(self.names)

    @property
    def problems(self) -> list[str]:
        """Why each graph that does not load fails."""
        infos = ((name, self.infos.get(name)) for name in self.names)
        return [_broken(name, info) for name, info in infos if info and info.problem]

    def runner_for(self, graph: str) -> Runner:
        return self._remote or self.local.of(graph)

    async def find_names(self) -> None:
        self.names = await self._remote.graph_names() if self._remote else self.settings.graph_names
        for name in self.names:
            self.settings.graphs.setdefault(name, GraphSettings())

    def begin_loading(self, names: Iterable[str | None]) -> list[str]:
        """None stands for every graph. Returns those that have not loaded yet."""
        wanted = set(names) if self.can_load else set()
        due = [n for n in self.names if (n in wanted or None in wanted) and n not in self._loaded]
        for name in due:
            if name not in self._loads:
                self._loads[name] = asyncio.ensure_future(self._load(name))
        return due

    async def _load(self, name: str) -> GraphInfo:
        try:
            return await self.runner_for(name).load(name)
        except Refused as error:
            return GraphInfo(problem=str(error))

    async def load(self, names: Iterable[str | None] = (None,)) -> None:
        names = set(names)
        while due := self.begin_loading(names):
            load = self._loads[due[0]]
            info = await asyncio.shield(load)
            if self._loads.get(due[0]) is load:  # Otherwise the code was reloaded meanwhile.
                self.infos[due[0]] = info
                self._loaded.add(due[0])
                self.version += 1
                self._fits.clear()

    def warm_up(self) -> None:
        """Start the runners, and have them prove their guards, ahead of the first decision."""

        async def prove() -> None:
            for name in self.names:
                with suppress(Refused):  # The first decision will report the failure.
                    await self.runner_for(name).test_guards()

        if self.can_load and (self._warming is None or self._warming.done()):
            self._warming = asyncio.ensure_future(prove())

    def reload(self) -> None:
        """Runs in flight finish on the old code."""
        for runner in self.local.all:
            runner.reload()
        self._loaded, self._loads, self._fits = set(), {}, {}

    def close(self) -> None:
        for pending in filter(None, (self._warming, *self._loads.values())):
            pending.cancel()
        self.reload()

    def _fitting(self, footprint: Footprint) -> list[str]:
        if footprint not in self._fits:
            if not self.infos.keys() >= set(self.names):  # One that is still to load may fit too.
                return []
            self._fits[footprint] = [n for n in self.names if not _lacks(self.infos[n], footprint)]
        return self._fits[footprint]

    def graph_of(
        self, footprint: Footprint, chosen: str | None = None
    ) -> tuple[str | None, GraphInfo | None]:
        """The name of a thread's graph, and what is known of it so far."""
        name = chosen or footprint.graph
        if not name and len(fits := self._fitting(footprint)) == 1:
            name = fits[0]
        return name, self.infos.get(name or "")

    def classify(self, thread: Thread, chosen: str | None = None) -> Thread:
        """With what only the code can tell: its graph, and the breakpoints that this declares."""
        return thread_with_graph(thread, *self.graph_of(thread.footprint, chosen))

    def classify_pause(self, pause: Pause, chosen: str | None = None) -> Pause:
        return pause_with_graph(pause, *self.graph_of(pause.footprint, chosen))

    async def load_and_classify(self, thread: Thread, chosen: str | None = None) -> Thread:
        await self.load([chosen or thread.footprint.graph])
        return self.classify(thread, chosen)

    async def choose(self, footprint: Footprint, chosen: str | None = None) -> str:
        await self.load([chosen or footprint.graph])
        return self.require(footprint, chosen)

    def require(self, footprint: Footprint, chosen: str | None = None) -> str:
        """The graph that can run a thread, or a refusal that says what is missing."""
        if name := self.graph_of(footprint, chosen)[0]:
            if foreign := _foreign(self.infos[self.require_named(name)], footprint):
                raise Refused(f"{name} cannot resume this thread: {foreign}.")
            return name
        if fits := self._fitting(footprint):
            message = f"Several graphs fit this thread: {', '.join(fits)}."
            raise Refused(message, "needs_graph", names=fits)
        if not self.names:
            raise Refused(f"Deciding needs the graph's code. {ADD_GRAPH}")
        by_reason: dict[str | None, list[str]] = {}
        for name, info in self.infos.items():
            by_reason.setdefault(_lacks(info, footprint), []).append(name)
        reasons = "".join(f"\n  {', '.join(names)}: {why}" for why, names in by_reason.items())
        if all(info.problem for info in self.infos.values()):
            raise Refused(f"No graph loads.{reasons}")
        why = "The code no longer fits this thread, or its graph is not configured."
        raise Refused(f"{why} {ADD_GRAPH}{reasons}")

    def require_named(self, name: str) -> str:
        if name not in self.names:
            known = f" The graphs are {', '.join(self.names)}." if self.names else ""
            raise Refused(f"No graph is named {name}.{known} {ADD_GRAPH.replace('NAME', name)}")
        if name not in self.infos:
            why = "hitl-tui is read-only" if self.settings.read_only else "it was added just now"
            raise Refused(f"The graph {name} is not loaded: {why}.")
        if self.infos[name].problem:
            raise Refused(_broken(name, self.infos[name]))
        return name

    async def unlock(self, type_: str, data: bytes) -> bytes | None:
        await self.load()
        for name in [n for n, info in self.infos.items() if n in self.names and not info.problem]:
            if found := await self.runner_for(name).unlock(name, type_, data):
                return found
        return None


def _broken(name: str, info: GraphInfo) -> str:
    return f"The graph {name} does not load. {info.problem}"


def _foreign(info: GraphInfo, footprint: Footprint) -> str | None:
    if footprint.is_javascript == info.abilities.is_javascript:
        return None
    ours, theirs = ("Python", "JavaScript") if footprint.is_javascript else ("JavaScript", "Python")
    return f"it is {ours}, and the thread was written by {theirs}"


def _lacks(info: GraphInfo, footprint: Footprint) -> str | None:
    if info.problem:
        return f"it does not load. {info.problem}"
    if foreign := _foreign(info, footprint):
        return foreign
    if missing := footprint.nodes - info.nodes:
        return f"it has no node {', '.join(sorted(missing))}"
    # The 2024 format has a channel for each node.
    if missing := footprint.channels - info.channels - info.nodes:
        return f"its state has no {', '.join(sorted(missing))}"
    return None
