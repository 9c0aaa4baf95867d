"""The configured graphs, and which of them a thread belongs to."""

import asyncio
from collections.abc import Iterable
from contextlib import suppress

from hitl_tui.model import Pause, Refused, Shape, Thread
from hitl_tui.runner.runners import Runners
from hitl_tui.settings import GraphSettings, Settings


class Ambiguous(Refused):
    def __init__(self, names: list[str]) -> None:
        super().__init__(
            f"Several graphs fit this thread: {', '.join(names)}. Say which with --as GRAPH."
        )
        self.names = names


class Graphs:
    def __init__(self, settings: Settings, runner: Runners) -> None:
        self.settings = settings
        self.names = settings.graph_names
        self.runner = runner
        # After a reload, each stays until its new one has loaded, for the decisions in flight.
        self.shapes: dict[str, Shape] = {}
        self.version = 0  # rises whenever a graph has loaded
        self._loaded: set[str] = set()
        self._loads: dict[str, asyncio.Future[Shape]] = {}
        self._fits: dict[tuple[object, ...], list[str]] = {}
        self._warming: asyncio.Future[None] | None = None

    @property
    def can_load(self) -> bool:
        return bool(self.names) and not self.settings.read_only

    @property
    def are_loaded(self) -> bool:
        return self._loaded.issuperset(self.names)

    @property
    def problem(self) -> str | None:
        """Why the first graph that does not load fails."""
        for name in self.names:
            if name in self.shapes and (problem := self.shapes[name].problem):
                return f"The graph {name} does not load. {problem}"
        return None

    async def find_names(self) -> None:
        self.names = await self.runner.graph_names()
        for name in self.names:
            self.settings.graphs.setdefault(name, GraphSettings())

    def begin_loading(self, names: Iterable[str | None]) -> list[str]:
        """None stands for every graph. Returns those that have not loaded yet."""
        wanted = set(names) if self.can_load else set()
        due = [n for n in self.names if (n in wanted or None in wanted) and n not in self._loaded]
        for name in due:
            if name not in self._loads:
                self._loads[name] = asyncio.ensure_future(self.runner.shape(name))
        return due

    async def load(self, names: Iterable[str | None] = (None,)) -> None:
        names = set(names)
        while due := self.begin_loading(names):
            load = self._loads[due[0]]
            shape = await asyncio.shield(load)
            if self._loads.get(due[0]) is load:  # else the code was reloaded meanwhile
                self.shapes[due[0]] = shape
                self._loaded.add(due[0])
                self.version += 1
                self._fits.clear()

    async def load_for(self, threads: Iterable[Thread]) -> None:
        await self.load(thread.graph for thread in threads)

    def warm_up(self) -> None:
        """Start the runners, and have them prove their guards, ahead of the first decision."""

        async def prove() -> None:
            for name in self.names:
                with suppress(Refused):  # a decision will say so
                    await self.runner.ask("guards", graph=name)

        if self.can_load and (self._warming is None or self._warming.done()):
            self._warming = asyncio.ensure_future(prove())

    def reload(self) -> None:
        """Runs in flight finish on the old code."""
        self.runner.reload()
        self._loaded, self._loads, self._fits = set(), {}, {}

    def close(self) -> None:
        for pending in filter(None, (self._warming, *self._loads.values())):
            pending.cancel()
        self.reload()

    def fitting(self, thread: Thread) -> list[str]:
        key = thread.nodes, thread.channels, thread.is_javascript
        if not self.shapes.keys() >= set(self.names):  # one that is still to load may fit too
            return []
        if key not in self._fits:
            self._fits[key] = [n for n in self.names if not _lacks(self.shapes[n], thread)]
        return self._fits[key]

    def graph_of(self, thread: Thread) -> str | None:
        fits = [thread.graph] if thread.graph else self.fitting(thread)
        return fits[0] if len(fits) == 1 else None

    def classify(self, thread: Thread, graph: str | None = None) -> None:
        """Add what only the code can tell: each pause's graph, and the declared breakpoints."""
        graph = graph or self.graph_of(thread)
        shape = self.shapes.get(graph or "")
        for pause in thread.pauses:
            pause.graph = graph
            is_between_nodes = pause.kind in ("unfinished", "breakpoint") and not pause.interrupt_id
            if not (is_between_nodes or pause.cut_off_from):
                continue
            if shape and _is_declared(shape, pause):
                pause.kind = "breakpoint"
            else:
                pause.kind = "unconfirmed" if pause.cut_off_from else "unfinished"

    async def load_and_classify(self, thread: Thread, graph: str | None = None) -> None:
        await self.load([graph or thread.graph])
        self.classify(thread, graph)

    def require(self, thread: Thread, chosen: str | None = None) -> str:
        """The graph that can run this thread, or a refusal that says what is missing."""
        name = chosen or self.graph_of(thread)
        if name:
            if foreign := _foreign(self.shapes[self.require_named(name)], thread):
                raise Refused(f"{name} cannot resume this thread: {foreign}.")
            return name
        if fits := self.fitting(thread):
            raise Ambiguous(fits)
        if not self.names:
            raise Refused(
                "Deciding needs the graph's code. Name it with --graph NAME=file.py:attr, or in"
                " langgraph.json."
            )
        by_reason: dict[str | None, list[str]] = {}
        for name, shape in self.shapes.items():
            by_reason.setdefault(_lacks(shape, thread), []).append(name)
        reasons = "".join(f"\n  {', '.join(names)}: {why}" for why, names in by_reason.items())
        if all(shape.problem for shape in self.shapes.values()):
            raise Refused(f"No graph loads.{reasons}")
        raise Refused(
            "The code no longer fits this thread, or its graph is not configured: add it with"
            f" --graph NAME=file.py:attr.{reasons}"
        )

    def require_named(self, name: str) -> str:
        if name not in self.names:
            known = f" The graphs are {', '.join(self.names)}." if self.names else ""
            raise Refused(
                f"No graph is named {name}.{known} Add it with --graph {name}=file.py:attr, or"
                " for good in langgraph.json or hitl.toml."
            )
        if name not in self.shapes:
            why = "hitl-tui is read-only" if self.settings.read_only else "it was added just now"
            raise Refused(f"The graph {name} is not loaded: {why}.")
        if problem := self.shapes[name].problem:
            raise Refused(f"The graph {name} does not load. {problem}")
        return name

    async def unlock(self, type_: str, data: bytes) -> bytes | None:
        await self.load()
        for name, shape in [(n, s) for n, s in self.shapes.items() if n in self.names]:
            if not shape.problem and (found := await self.runner.unlock(name, type_, data)):
                return found
        return None


def _foreign(shape: Shape, thread: Thread) -> str | None:
    if thread.is_javascript != (shape.runtime == "JavaScript"):
        writer = "JavaScript" if thread.is_javascript else "Python"
        return f"it is {shape.runtime}, and the thread was written by {writer}"
    return None


def _lacks(shape: Shape, thread: Thread) -> str | None:
    if shape.problem:
        return f"it does not load. {shape.problem}"
    if foreign := _foreign(shape, thread):
        return foreign
    if missing := thread.nodes - shape.nodes:
        return f"it has no node {', '.join(sorted(missing))}"
    # The 2024 format has a channel for each node.
    if missing := thread.channels - shape.channels - shape.nodes:
        return f"its state has no {', '.join(sorted(missing))}"
    return None


def _is_declared(shape: Shape, pause: Pause) -> bool:
    return not pause.started and (
        "*" in shape.before  # a server says by itself that a thread is at a breakpoint
        or any(pause.path_to(task.node) in shape.before for task in pause.tasks)
        or any(pause.path_to(node) in shape.after for node in pause.after)
    )
