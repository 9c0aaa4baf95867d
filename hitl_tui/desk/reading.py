"""Everything that the desk can tell without deciding anything."""

import base64
import re
from collections.abc import AsyncIterator, Collection, Iterable, Sequence
from operator import attrgetter
from typing import Any

from hitl_tui.desk import standing
from hitl_tui.desk.forks import no_checkpoint
from hitl_tui.desk.graphs import Graphs
from hitl_tui.desk.places import open_place
from hitl_tui.desk.plan import Planner
from hitl_tui.diff import Change, changes
from hitl_tui.journal.journal import Journal
from hitl_tui.model import Action, Checkpoint, Entry, Pause, Refused, Shape, Stale, State, Thread
from hitl_tui.redact import masked_text
from hitl_tui.settings import GraphSettings, Settings
from hitl_tui.sources.decode import plain, unpack

GONE = (
    "This pause is no longer waiting as it was shown: it was decided elsewhere, or has changed."
    " Nothing was sent."
)


class Reading:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.source, store, runner = open_place(settings, lambda *value: self.graphs.unlock(*value))
        self.graphs: Graphs = Graphs(settings, runner)
        self.journal = Journal(store, settings.who)
        self._threads_by_part: dict[str, list[str]] = {}

    async def scan(self) -> AsyncIterator[list[Thread]]:
        """Every thread, in batches, with what is known of the graphs so far."""
        async for threads in self.source.scan():
            yield await self._complete(threads)

    async def read(self, ids: Collection[str], is_our_turn: bool = False) -> list[Thread]:
        return await self._complete(await self.source.threads(ids), is_our_turn)

    async def _complete(self, threads: list[Thread], is_our_turn: bool = False) -> list[Thread]:
        waiting = {thread.id: thread for thread in threads if thread.pauses}
        standings = await self.journal.standings(waiting) if waiting else {}
        # Rows read just before a decision settled would show its pause once more, as a new one.
        doubtful = [
            id
            for id, found in standings.items()
            if any(pause.mark in found.settled for pause in waiting[id].pauses)
        ]
        if doubtful and not is_our_turn:
            waiting |= {thread.id: thread for thread in await self.source.threads(doubtful)}
        for id, thread in waiting.items():
            standing.apply(thread, standings.get(id, standing.UNTOUCHED), is_our_turn)
            self.graphs.classify(thread)
        for id in doubtful:
            entries = await self.journal.entries(id)
            for pause in waiting[id].pauses:
                if pause.kind != "unconfirmed" and standing.was_delivered(pause, entries):
                    pause.doubt = "delivered before"
        return [waiting.get(thread.id, thread) for thread in threads]

    async def _gathered(self, batches: AsyncIterator[list[Thread]]) -> list[Thread]:
        """Loads graph code only if the rows leave something open, and then beside the scan."""
        threads: list[Thread] = []
        unsure: list[Thread] = []
        async for rows in batches:
            threads += (batch := await self._complete(rows))
            found = [t for t in batch if any(not (p.graph and p.started) for p in t.pauses)]
            self.graphs.begin_loading(thread.graph for thread in found)
            unsure += found
        await self.graphs.load_for(unsure)
        for thread in unsure:
            self.graphs.classify(thread)
        return threads

    async def threads(self) -> list[Thread]:
        threads = await self._gathered(self.source.scan())
        await self.graphs.load_for(thread for thread in threads if not thread.graph)
        return threads

    async def waiting(self) -> list[Thread]:
        return await self._gathered(self.source.waiting())

    async def pauses(self, archived: bool = False) -> list[Pause]:
        """The inbox, oldest first."""
        return [p for p in oldest_first(await self.waiting()) if archived or not p.archived]

    async def thread(self, thread_id: str) -> Thread:
        for thread in await self.read([thread_id]):
            return thread
        raise Refused(f"There is no thread {thread_id}. `hitl-tui threads` lists them.")

    async def thread_id_of(self, pause_id: str) -> str:
        """The thread that a pause is in, or was in."""
        part = pause_id[: standing.THREAD_PART]
        is_id = re.fullmatch(f"[0-9a-f]{{{standing.ID_LENGTH}}}", pause_id)
        if is_id and part not in self._threads_by_part:
            by_part: dict[str, list[str]] = {}
            for id in await self.source.thread_ids():
                by_part.setdefault(standing.thread_part(id), []).append(id)
            self._threads_by_part = by_part
        candidates = self._threads_by_part.get(part, []) if is_id else []
        if len(candidates) > 1:
            for thread in await self.read(candidates, is_our_turn=True):
                if any(pause.id == pause_id for pause in thread.pauses):
                    return thread.id
        for thread in await self.read([pause_id]) if not candidates else ():
            ids = ", ".join(pause.id for pause in thread.pauses[:5]) or "none"
            raise Refused(f"{pause_id} is a thread. Give the id of one of its pauses: {ids}.")
        if not candidates:
            raise Refused(f"No pause has the id {pause_id}. `hitl-tui list` shows what is waiting.")
        return candidates[0]

    async def find(self, pause_id: str) -> tuple[Thread, Pause]:
        thread = await self.thread(await self.thread_id_of(pause_id))
        await self.graphs.load_and_classify(thread)
        return thread, pause_in(thread, pause_id)

    def planner(self, thread: Thread, pause: Pause) -> Planner:
        name = pause.graph or ""
        graph = self.settings.graphs.get(name) or GraphSettings()
        return Planner(
            pause, len(thread.pauses) - 1, graph, self.graphs.shapes.get(name) or Shape()
        )

    async def history(self, thread_id: str, subgraphs: bool = False) -> list[Checkpoint]:
        history = await self.source.history(thread_id, subgraphs)
        if not history:
            await self.thread(thread_id)
        return history

    async def state(
        self, thread: Thread | str, checkpoint_id: str | None = None, ask_graph: bool = True
    ) -> State:
        thread = await self.thread(thread) if isinstance(thread, str) else thread
        checkpoint_id = checkpoint_id or thread.head
        [found] = await self.source.states(
            [(thread.id, checkpoint_id, checkpoint_id == thread.head)]
        )
        if found is None:
            raise no_checkpoint(thread.id, checkpoint_id)
        return await self._rebuilt(thread, checkpoint_id, *found) if ask_graph else found[1]

    async def states(self, waiting: Sequence[tuple[Thread, Pause]]) -> list[State]:
        """The state that each pause's node sees, from one reading of the database."""
        found = await self.source.states(
            [(t.id, p.checkpoint_id, p.checkpoint_id == t.head) for t, p in waiting]
        )
        gone = "", State({}, {"*": "The thread is gone."}, {})
        return [
            await self._rebuilt(t, p.checkpoint_id, *(each or gone))
            for (t, p), each in zip(waiting, found, strict=True)
        ]

    async def _rebuilt(self, thread: Thread, checkpoint_id: str, ns: str, state: State) -> State:
        keys = [key for key, why in state.missing.items() if why.startswith("Only its graph")]
        if keys and self.graphs.can_load:
            where = {"thread_id": thread.id, "checkpoint_ns": ns, "checkpoint_id": checkpoint_id}
            try:
                await self.graphs.load_for([thread])
                graph = self.graphs.require(thread)
                data = await self.graphs.runner.ask("state", graph=graph, where=where, keys=keys)
            except Refused as error:
                state.missing |= {key: f"{state.missing[key]} {error}" for key in keys}
            else:
                state.values |= plain(unpack("msgpack", base64.b64decode(data)))
                state.missing = {k: v for k, v in state.missing.items() if k not in state.values}
        return state

    async def evidence(self, pause: Pause) -> tuple[list[tuple[str, int]], str]:
        """What may tell a graph's "yes": the node's past answers, and its code."""
        node, graph = pause.node or "", pause.graph
        answers = await self.source.past_answers(
            node, pause.answers, lambda thread: self.graphs.graph_of(thread) == graph
        )
        return answers, await self.ask_graph("source", graph, where=pause.where) or ""

    async def ask_graph(self, op: str, graph: str | None, **args: Any) -> Any:
        """Something that only helps the display. None if the graph cannot tell."""
        try:
            await self.graphs.load([graph or ""])
            if graph in self.graphs.shapes:
                return await self.graphs.runner.ask(op, graph=graph, **args)
        except Refused:
            pass
        return None

    async def traceback(self, pause: Pause) -> str:
        """Known only for failures in runs of ours: a checkpoint keeps just the error's repr."""
        found = (await self.journal.standings([pause.thread_id])).get(pause.thread_id)
        return masked_text(found.notes.get((pause.mark, standing.TRACEBACK), "")) if found else ""

    async def answers_given(self, pause: Pause) -> list[Entry]:
        """Our answers to the tasks at the thread's head, oldest first."""
        entries = await self.journal.entries(pause.thread_id)
        entries = [
            e for e in entries if e.checkpoint_id == pause.head and e.action.kind == "resume"
        ]
        return [await self.unsealed(e) for e in entries if e.outcome not in ("refused", "stale")]

    async def changed(self, pause: Pause) -> list[Change]:
        """How this question differs from the one that was last answered in its place."""
        place = pause.task_id, pause.answers
        given = [e for e in await self.answers_given(pause) if (e.task_id, e.slot) == place]
        # The questions that one task relays all have the same place.
        if not given or (pause.is_relayed and given[-1].outcome != "changed"):
            return []
        return changes(given[-1].shown, pause.value) if pause.kind == "question" else []

    async def unsealed(self, entry: Entry) -> Entry:
        data = entry.sealed and await self.graphs.unlock(
            entry.sealed[0], base64.b64decode(entry.sealed[1])
        )
        if not data:
            return entry
        fields = unpack("msgpack", data)
        return entry.model_copy(
            update=fields | {"action": Action(**fields["action"]), "sealed": None}
        )

    async def log(self, thread_id: str | None = None, after: int = 0) -> list[Entry]:
        """The journal, oldest first, with what the rows add to each outcome."""
        entries = [
            await self.unsealed(e) for e in await self.journal.entries(thread_id, after=after)
        ]
        unsettled = {entry.thread_id for entry in entries if entry.outcome is None}
        standings = await self.journal.standings(unsettled)
        threads = await self.read(unsettled, is_our_turn=True)
        for thread in (
            t for t in threads if any(p.cut_off_from and not p.started for p in t.pauses)
        ):
            await self.graphs.load_and_classify(thread)
        in_doubt = [p for thread in threads for p in thread.pauses if p.kind == "unconfirmed"]
        doubted = {pause.cut_off_from or pause.mark for pause in in_doubt}
        twice = await self.source.run_twice([(e.thread_id, e.checkpoint_id) for e in entries])
        latest = {entry.thread_id: entry for entry in entries}
        for entry in entries:
            entry.detail = masked_text(entry.detail)  # older entries hold it as it was raised
            if entry.outcome is None:
                claimed = entry.thread_id in standings and standings[entry.thread_id].claimed
                is_doubted = entry.detail or {entry.id, entry.mark} & doubted
                entry.outcome = "unconfirmed" if is_doubted else "moved on"
                if claimed and latest[entry.thread_id] is entry:
                    entry.outcome = "running"
            has_run = (
                entry.outcome not in ("refused", "stale", "running") and entry.decision != "fork"
            )
            if has_run and (entry.thread_id, entry.checkpoint_id) in twice:
                entry.outcome = "collided"
                entry.detail = "The application resumed this thread from the same checkpoint."
        return entries


def oldest_first(threads: Iterable[Thread]) -> list[Pause]:
    return sorted((p for thread in threads for p in thread.pauses), key=attrgetter("paused_at"))


def pause_in(thread: Thread, pause_id: str) -> Pause:
    for pause in thread.pauses:
        if pause.id == pause_id:
            return pause
    raise Stale(GONE)
