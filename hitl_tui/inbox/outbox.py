"""The decisions and runs begun from here. A decision can be taken back until it is sent."""

import asyncio
import itertools
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from hitl_tui.desk.bulk import send_all
from hitl_tui.desk.committing import Committing
from hitl_tui.desk.outcome import refusal
from hitl_tui.model import OnNews
from hitl_tui.model.decisions import Actor, Confirmations
from hitl_tui.model.errors import Refused
from hitl_tui.model.pauses import Pause
from hitl_tui.model.reports import Activity
from hitl_tui.model.results import Detail, Event, ForkProposal, Listener, Proposal, Result

MOST_OUTPUT = 200_000
MOST_KEPT = 500
Start = Callable[[str, Any, str, Listener], Awaitable[Result]]
Run = Callable[["_Work", Listener], Awaitable[None]]


@dataclass(eq=False)
class _Work:
    """The parts of an activity that change while it runs."""

    activity: Activity
    events: list[Event] = field(default_factory=list)
    results: list[tuple[Pause | None, Result]] = field(default_factory=list)
    go: asyncio.Event = field(default_factory=asyncio.Event)
    size: int = 0  # Of the events' texts.

    def snapshot(self) -> Activity:
        if self.activity.state != "running":
            return self.activity
        return self.activity.but(events=tuple(self.events), results=tuple(self.results))


class Outbox:
    def __init__(self, desk: Committing, start: Start, tell: OnNews, detail: Detail) -> None:
        self._desk, self._start, self._tell, self._detail = desk, start, tell, detail
        self.taken: set[str] = set()
        self.error: BaseException | None = None  # The loop ends with it, and sends no more.
        self._works: dict[int, _Work] = {}
        self._ids = itertools.count(1)
        self._tasks: set[asyncio.Future[None]] = set()
        self._free = asyncio.Event()
        self._free.set()

    @property
    def is_idle(self) -> bool:
        return not self._tasks

    def activities(self, state: str | None = None) -> list[Activity]:
        return [w.snapshot() for w in self._works.values() if state in (None, w.activity.state)]

    def send(
        self,
        title: str,
        proposals: Sequence[Proposal],
        confirmed: Confirmations | None = None,
        actors: Mapping[str, Actor] = {},
        report: Callable[[Pause, Result | None], None] = lambda pause, result: None,
    ) -> None:
        """Rules give `actors`, by the pause's id, and their decisions go with no undo."""
        for proposal in (each for each in proposals if each.pause.id in self.taken):
            report(proposal.pause, None)
        unsent = {p.pause.id: p for p in proposals if p.pause.id not in self.taken}
        if not unsent:
            return
        self.taken.update(unsent)
        proposals, is_bulk = tuple(unsent.values()), len(unsent) > 1

        async def run(work: _Work, listener: Listener) -> None:
            async def commit(proposal: Proposal) -> Result | None:
                if work.activity.is_cancelled:
                    return None
                to = Listener(listener.tell, "remarks") if is_bulk else listener
                return await self._desk.commit(
                    proposal, actors.get(proposal.pause.id), confirmed, to
                )

            def done(proposal: Proposal, result: Result) -> None:
                id = unsent.pop(proposal.pause.id).pause.id
                # The pause is listed again only if it may still wait. The inbox can lag behind.
                is_listed = any(waiting.id == id for waiting in result.pauses)
                if is_listed or result.outcome in ("refused", "stale", "unconfirmed"):
                    self.taken.discard(id)
                # Only the first of a thread's pauses is shown, and there may be hundreds.
                work.results.append((proposal.pause, result.but(pauses=result.pauses[:1])))
                report(proposal.pause, result)
                self._tell(None)

            try:
                await send_all(proposals, commit, done, self._desk.settings.concurrency)
            finally:
                self.taken -= unsent.keys()
                for proposal in unsent.values():
                    report(proposal.pause, None)

        wait = 0 if actors else self._desk.settings.undo_seconds
        thread_id = None if is_bulk else proposals[0].pause.thread_id
        sends_at = wait and time.monotonic() + wait
        self._begin(title, thread_id, run, proposals=proposals, sends_at=sends_at)

    def fork(self, title: str, fork: ForkProposal) -> None:
        self._run(title, fork.thread_id, partial(self._desk.commit, fork, None, None))

    def start(self, graph: str, value: Any, thread_id: str) -> None:
        self._run(f"Run {graph}", thread_id, partial(self._start, graph, value, thread_id))

    def _run(self, title: str, id: str, call: Callable[[Listener], Awaitable[Result]]) -> None:
        async def run(work: _Work, listener: Listener) -> None:
            try:
                work.results.append((None, await call(listener)))
            except Refused as error:
                work.results.append((None, refusal(error, id)))

        self._begin(title, id, run)

    def _begin(self, title: str, thread_id: str | None, run: Run, **more: Any) -> None:
        id = next(self._ids)
        activity = Activity(id=id, title=title, thread_id=thread_id, state="waiting", **more)
        work = self._works[id] = _Work(activity)

        async def wait_and_run() -> None:
            if (wait := activity.sends_at - time.monotonic()) > 0:
                with suppress(TimeoutError):
                    await asyncio.wait_for(work.go.wait(), wait)
            await self._free.wait()
            if work.activity.state == "waiting":
                self._change(work, state="running")
                try:
                    await run(work, Listener(partial(self._hear, work), self._detail))
                finally:
                    self._change(work, state="done")

        for old in self.activities("done")[:-MOST_KEPT]:
            del self._works[old.id]
        task = asyncio.ensure_future(wait_and_run())
        self._tasks.add(task)
        task.add_done_callback(self._end)
        self._tell(activity)

    def _end(self, task: asyncio.Future[None]) -> None:
        self._tasks.discard(task)
        self.error = self.error or (None if task.cancelled() else task.exception())

    def _change(self, work: _Work, **fields: Any) -> None:
        work.activity = work.snapshot().but(**fields)
        self._tell(work.activity)

    def _hear(self, work: _Work, event: Event) -> None:
        events = work.events
        if event.kind == "remark":
            return self._tell(event)
        work.size += len(event.text)
        if events and event.kind == events[-1].kind and event.kind in ("token", "printed"):
            event = event.but(text=events.pop().text + event.text)
        events.append(event)
        if work.size > 2 * MOST_OUTPUT:
            kept = "".join(e.text + "\n" * (e.kind != "printed") for e in events)[-MOST_OUTPUT:]
            events[:] = [Event(kind="printed", text=f"… earlier output dropped\n{kept}")]
            work.size = len(kept)
        self._tell(None)

    def undo(self, id: int | None = None) -> Activity | None:
        waiting = [a for a in self.activities("waiting") if id in (None, a.id)]
        if not waiting:
            return None
        work = self._works.pop(waiting[-1].id)
        work.go.set()
        self.taken -= {proposal.pause.id for proposal in work.activity.proposals}
        self._change(work, state="undone")
        return work.activity

    async def cancel(self, id: int) -> None:
        if not self.undo(id) and (work := self._works.get(id)):
            self._change(work, is_cancelled=True)
            if work.activity.thread_id is not None:
                await self._desk.cancel(work.activity.thread_id)

    def hold(self) -> None:
        self._free.clear()

    def release(self, at_once: bool) -> None:
        self._free.set()
        for work in self._works.values():
            if at_once and work.activity.state == "waiting":
                work.activity = work.activity.but(sends_at=0)
                work.go.set()

    def begin_no_more(self) -> None:
        for work in (w for w in self._works.values() if w.activity.state != "done"):
            work.activity = work.activity.but(is_cancelled=True)

    async def close(self) -> None:
        for activity in self.activities("waiting"):
            if activity.sends_at:
                self.undo(activity.id)
        self._free.set()
        while self._tasks:
            try:
                await asyncio.wait(self._tasks)
            except asyncio.CancelledError:  # The desk must not be closed under runs in flight.
                self.begin_no_more()
