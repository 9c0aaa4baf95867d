"""Everything that the desk can tell without deciding anything."""

import base64
import re
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from operator import attrgetter
from typing import TypeVar

from hitl_tui.backends.base import locate
from hitl_tui.checkpoints.decode import unpack
from hitl_tui.conventions import convention_for
from hitl_tui.desk import presenting
from hitl_tui.desk.candidates import candidates
from hitl_tui.desk.forks import no_checkpoint
from hitl_tui.desk.graphs import Graphs
from hitl_tui.desk.outcome import as_logged
from hitl_tui.desk.planner import Planner
from hitl_tui.desk.presenting import NO_RECORDS, TRACEBACK, present
from hitl_tui.model import Evidence, History
from hitl_tui.model.decisions import Action, Decision
from hitl_tui.model.errors import Refused, Stale
from hitl_tui.model.pauses import Footprint, Pause
from hitl_tui.model.redact import masked_text
from hitl_tui.model.results import NOTHING_SENT, Entry, PayloadChange, Proposal
from hitl_tui.model.threads import State, StoredThread, Thread
from hitl_tui.runners.protocol import GraphInfo, Runner
from hitl_tui.settings import GraphSettings, Settings

T = TypeVar("T")
Query = Callable[[Runner, str], Awaitable[T]]
GONE = "This pause is no longer waiting as it was shown: it was decided elsewhere, or has changed."
GONE += " Nothing was sent."


class Reading:
    def __init__(self, settings: Settings) -> None:
        kind, address = locate(settings)
        self.settings, self.backend = settings, kind(address, settings)
        self.graphs = Graphs(settings, self.backend)
        self.source, self.journal = self.backend.source(self.graphs.unlock), self.backend.journal
        self._threads_by_part: dict[str, list[str]] = {}

    async def read(self, ids: Collection[str], is_our_turn: bool = False) -> list[Thread]:
        """Leaves out pauses that are being decided. Pass `is_our_turn` if we hold the claim."""
        return await self.present(await self.source.threads(ids), is_our_turn)

    async def present(self, threads: list[StoredThread], is_our_turn: bool = False) -> list[Thread]:
        """Adds the journal's records, and what is known of the graphs so far."""
        waiting = {thread.id: thread for thread in threads if thread.pauses}
        records = await self.journal.records(waiting) if waiting else {}
        # Rows that were read just before a decision settled would show its pause once more.
        pauses = (pause for id in records for pause in waiting[id].pauses)
        doubtful = {p.thread_id for p in pauses if p.fingerprint in records[p.thread_id].settled}
        if doubtful and not is_our_turn:
            again = {thread.id: thread for thread in await self.source.threads(doubtful)}
            threads = [again.get(thread.id, thread) for thread in threads]
        entries = {id: await self.journal.entries(id) for id in doubtful}
        presented = []
        for thread in threads:
            graph, info = self.graphs.graph_of(thread.footprint)
            known, past = records.get(thread.id, NO_RECORDS), entries.get(thread.id, ())
            known = replace(known, claimed_by=None) if is_our_turn else known
            presented.append(present(thread, graph, info, known, past))
        return presented

    async def _gathered(self, batches: AsyncIterator[list[StoredThread]]) -> list[Thread]:
        """Loads graph code only if the rows leave something open, and then beside the scan."""
        threads: list[Thread] = []
        needed: set[str | None] = set()
        async for batch in batches:
            threads += await self.present(batch)
            for thread in batch:
                if not (thread.footprint.graph and all(p.started for p in thread.pauses)):
                    needed.add(thread.footprint.graph)
            self.graphs.begin_loading(needed)
        await self.graphs.load(needed)
        return [self.graphs.classify(t) if t.footprint.graph in needed else t for t in threads]

    async def threads(self) -> list[Thread]:
        return await self._gathered(self.source.scan())

    async def all_pauses(self) -> list[Pause]:
        """Oldest first, the archived ones included."""
        threads = await self._gathered(self.source.waiting())
        return sorted((p for t in threads for p in t.pauses), key=attrgetter("stored.paused_at"))

    async def thread(self, thread_id: str) -> Thread:
        for thread in await self.read([thread_id]):
            return thread
        raise Refused(f"There is no thread {thread_id}.", "no_thread")

    async def thread_id_of(self, pause_id: str) -> str:
        """The thread that a pause is in, or was in."""
        part = pause_id[: presenting.THREAD_PART]
        is_id = re.fullmatch(f"[0-9a-f]{{{presenting.ID_LENGTH}}}", pause_id)
        if is_id and part not in self._threads_by_part:
            by_part: dict[str, list[str]] = {}
            for id in await self.source.thread_ids():
                by_part.setdefault(presenting.thread_part(id), []).append(id)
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
            raise Refused(f"No pause has the id {pause_id}.", "no_pause")
        return candidates[0]

    async def find(self, pause_id: str) -> Pause:
        thread = await self.thread(await self.thread_id_of(pause_id))
        return pause_in(await self.graphs.load_and_classify(thread), pause_id)

    def planner(self, pause: Pause) -> Planner:
        graph = self.settings.graphs.get(pause.graph or "") or GraphSettings()
        return Planner(pause, graph, self.graphs.infos.get(pause.graph or "") or GraphInfo())

    def preview(self, pause: Pause, decision: Decision) -> Proposal:
        return Proposal(**vars(self.planner(pause).plan(decision)), pause=pause, decision=decision)

    async def history(self, thread_id: str, subgraphs: bool = False, last: int = -1) -> History:
        history = await self.source.history(thread_id, subgraphs, last)
        if not history:
            await self.thread(thread_id)
        summaries = (convention_for(c.asked[0]).form().summary if c.asked else "" for c in history)
        return [c.but(summary=s) if s else c for c, s in zip(history, summaries, strict=True)]

    async def state(self, thread: Thread | str, checkpoint_id: str | None = None) -> State:
        thread = await self.thread(thread) if isinstance(thread, str) else thread
        id = checkpoint_id or thread.head
        [found] = await self.source.states([(thread.id, id, id == thread.head)])
        if found is None:
            raise no_checkpoint(thread.id, id)
        return await self._rebuilt(thread.id, thread.footprint, id, *found)

    async def states(self, pauses: Sequence[Pause]) -> list[State]:
        rows = [pause.stored for pause in pauses]
        places = [(p.thread_id, p.checkpoint_id, p.checkpoint_id == p.head) for p in rows]
        found = await self.source.states(places)
        gone = "", State({}, {"*": "The thread is gone."})
        return [
            await self._rebuilt(p.thread_id, p.footprint, p.stored.checkpoint_id, *(each or gone))
            for p, each in zip(pauses, found, strict=True)
        ]

    async def _rebuilt(
        self, id: str, footprint: Footprint, at: str, ns: str, state: State
    ) -> State:
        keys = list(state.rebuildable)
        if not (keys and self.graphs.can_load):
            return state
        where = {"thread_id": id, "checkpoint_ns": ns, "checkpoint_id": at}
        try:
            graph = await self.graphs.choose(footprint)
            runner = self.graphs.runner_for(graph)
            if not runner.abilities.rebuilds_state:
                raise Refused(f"The runner of {graph} cannot do that.")
            values = state.values | await runner.rebuild(graph, where, keys)
        except Refused as error:
            missing = state.missing | {key: f"{state.missing[key]} {error}" for key in keys}
            return State(state.values, missing, state.inputs)
        missing = {key: why for key, why in state.missing.items() if key not in values}
        return State(values, missing, state.inputs)

    async def evidence(self, pause: Pause) -> Evidence:
        def is_same_graph(footprint: Footprint) -> bool:
            return self.graphs.graph_of(footprint)[0] == pause.graph

        node, slot = pause.node or "", pause.stored.answers
        answers = await self.source.past_answers(node, slot, is_same_graph)
        code = await self.ask(pause.graph, lambda runner, g: runner.code_of(g, pause.stored.where))
        if pause.kind != "question":
            return Evidence(answers=None, code=code or "")
        found = candidates(pause.value, answers, code or "")
        return Evidence(answers=answers, code=code or "", candidates=found)

    async def edges(self, graph: str | None) -> list[tuple[str, str, bool]]:
        return await self.ask(graph, lambda runner, name: runner.edges(name)) or []

    async def ask(self, graph: str | None, query: Query[T]) -> T | None:
        """Asks the runner for something that is only displayed. None if it cannot tell."""
        with suppress(Refused):
            await self.graphs.load([graph or ""])
            if graph in self.graphs.infos:
                return await query(self.graphs.runner_for(graph), graph)
        return None

    async def traceback(self, pause: Pause) -> str:
        found = (await self.journal.records([pause.thread_id])).get(pause.thread_id)
        key = pause.stored.fingerprint, TRACEBACK
        return masked_text(found.notes.get(key, "")) if found else ""

    async def answers_given(self, pause: Pause) -> list[Entry]:
        """Our answers to the tasks at the thread's head, oldest first."""
        entries = await self.journal.entries(pause.thread_id)
        sent = (e for e in entries if e.action.kind == "resume" and e.outcome not in NOTHING_SENT)
        return [await self.unsealed(e) for e in sent if e.checkpoint_id == pause.stored.head]

    async def payload_change(self, pause: Pause) -> PayloadChange | None:
        place = pause.stored.task_id, pause.stored.answers
        given = [e for e in await self.answers_given(pause) if (e.task_id, e.slot) == place]
        # Relayed questions share one task and slot, so the last answer may be to another one.
        if not given or (pause.stored.is_relayed and given[-1].outcome != "changed"):
            return None
        change = PayloadChange(before=given[-1].shown, now=pause.value)
        return change if pause.kind == "question" and change.changes else None

    async def unsealed(self, entry: Entry) -> Entry:
        sealed = entry.sealed
        data = sealed and await self.graphs.unlock(sealed[0], base64.b64decode(sealed[1]))
        if not data:
            return entry
        fields = unpack("msgpack", data)
        return entry.but(**fields | {"action": Action(**fields["action"]), "sealed": None})

    async def entries(self, thread_id: str | None = None, after: int = 0) -> list[Entry]:
        """The journal, oldest first, with what the rows add to each outcome."""
        entries = [await self.unsealed(e) for e in await self.journal.entries(thread_id, after)]
        unsettled = {entry.thread_id for entry in entries if entry.outcome is None}
        records = await self.journal.records(unsettled)
        in_doubt: set[int | str] = set()
        for thread in await self.read(unsettled, is_our_turn=True):
            if any(pause.cut_off_from and not pause.stored.started for pause in thread.pauses):
                thread = await self.graphs.load_and_classify(thread)
            unconfirmed = (pause for pause in thread.pauses if pause.kind == "unconfirmed")
            in_doubt |= {pause.cut_off_from or pause.stored.fingerprint for pause in unconfirmed}
        twice = await self.source.run_twice([(e.thread_id, e.checkpoint_id) for e in entries])
        latest = {entry.thread_id: entry.id for entry in entries}
        running = {latest[id] for id, found in records.items() if found.claimed_by}
        return [as_logged(entry, running, in_doubt, twice) for entry in entries]


def pause_in(thread: Thread, pause_id: str) -> Pause:
    for pause in thread.pauses:
        if pause.id == pause_id:
            return pause
    raise Stale(GONE)
