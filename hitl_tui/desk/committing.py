"""Carries out a proposal: claim the thread, check, record, run, settle."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from typing import Any

from hitl_tui.batcher import Batcher
from hitl_tui.desk import outcome
from hitl_tui.desk.jobs import entry_for, job_for, payloads_shown
from hitl_tui.desk.presenting import ARCHIVED
from hitl_tui.desk.proposing import Proposing
from hitl_tui.desk.reading import GONE, pause_in
from hitl_tui.model.decisions import Action, Actor, Confirmations, Decision
from hitl_tui.model.errors import Refused, Stale
from hitl_tui.model.pauses import Pause
from hitl_tui.model.results import NOBODY, Entry, Event, ForkProposal, Listener, Proposal, Result
from hitl_tui.model.text import age
from hitl_tui.model.threads import StoredThread, Thread
from hitl_tui.runners.protocol import Job, Report
from hitl_tui.settings import Settings

Work = Callable[[Thread | None], Awaitable[Result]]


class Committing(Proposing):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.in_flight: set[asyncio.Future[Result]] = set()
        self._has_written = False
        # The decisions of a bulk share their reads: one before they run, and one after.
        before = partial(self.read, is_our_turn=True)
        self._read_before = Batcher[str, Thread | None](partial(_each, before))
        self._read_after = Batcher[str, StoredThread | None](partial(_each, self.source.threads))

    async def __aexit__(self, *error: object) -> None:
        """Lets the runs in flight finish, and settles them."""
        while self.in_flight:
            with suppress(asyncio.CancelledError):
                await asyncio.wait(self.in_flight)
        self.is_closed = True
        self.graphs.close()
        await self.source.close(self._has_written)
        await self.journal.close()

    async def commit(
        self,
        proposal: Proposal | ForkProposal,
        actor: Actor | None = None,
        confirmations: Confirmations | None = None,
        listener: Listener = NOBODY,
    ) -> Result:
        actor = actor or Actor(name=self.settings.who)
        if isinstance(proposal, ForkProposal):
            fork = partial(self._fork, proposal, actor.name, listener)
            return await self._in_turn(proposal.thread_id, proposal.graph, listener, fork)

        async def work(thread: Thread | None) -> Result:
            pause = pause_in(thread := _existing(thread), proposal.pause.id)
            checked = await self._checked(proposal, pause, actor)
            confirmed = confirmations or proposal.decision
            if checked.risk != proposal.risk:  # Nobody has accepted a risk that is new.
                confirmed = confirmed.but(force=False)
            return await self._send(checked, thread, actor.name, confirmed, listener)

        thread_id, graph = proposal.pause.thread_id, proposal.decision.graph
        return await self._in_turn(thread_id, graph, listener, work)

    async def decide(
        self, pause: Pause | str, decision: Decision, listener: Listener = NOBODY
    ) -> Result:
        id = pause if isinstance(pause, str) else pause.id
        thread_id = await self.thread_id_of(id) if isinstance(pause, str) else pause.thread_id

        async def work(thread: Thread | None) -> Result:
            proposal = await self._propose(pause_in(thread := _existing(thread), id), decision)
            if proposal.warning and (decision.force or not proposal.risk):
                listener.tell(Event(kind="remark", text=proposal.warning))
            return await self._send(proposal, thread, self.settings.who, decision, listener)

        return await self._in_turn(thread_id, decision.graph, listener, work)

    async def _in_turn(
        self, thread_id: str, graph: str | None, listener: Listener, work: Work
    ) -> Result:
        """Claims a thread, reads it afresh, and gives it to `work`."""

        async def explain_wait(who: str) -> None:
            text = f"Waiting for {who}, whose run on thread {thread_id} has not ended."
            for last in (await self.journal.entries(thread_id))[-1:]:
                if last.outcome is None and last.runner:
                    text += f" It began {age(last.at)} ago. If it hangs, end {last.runner}:"
                    text += " the pause is then unconfirmed."
            listener.tell(Event(kind="remark", text=text))

        async def claimed() -> Result:
            async with self.journal.claim(thread_id, self.settings.who, explain_wait):
                await self.freshness.ensure()
                await self.graphs.load([graph or ""])
                thread = await self._read_before(thread_id)
                return await work(thread and await self.graphs.load_and_classify(thread, graph))

        self.require_writable()
        task = asyncio.ensure_future(claimed())
        self.in_flight.add(task)
        task.add_done_callback(self.in_flight.discard)
        # A caller that gives up must not release the claim of a run that goes on.
        return await asyncio.shield(task)

    async def _checked(self, proposal: Proposal, pause: Pause, actor: Actor) -> Proposal:
        """The proposal itself, unless something that it rests on may have changed."""
        version, rules = self.judge.version, self.judge.rules
        if actor.version not in (None, version):
            raise Stale("The settings or the code have changed since this was decided.")
        # A reject rule may have come to match, through its deadline or a file that it looks at.
        may_override = proposal.decision.verb == "approve" and rules and rules.can_reject
        is_current = proposal.signature == self.signature(proposal, version)
        if is_current and not may_override and pause == proposal.pause.but(judgement=None):
            return proposal
        now = await self._propose(pause, proposal.decision)
        if now.action != proposal.action:
            raise Stale(f"This decision would now do something else. {now.sentence}")
        return now

    async def _send(
        self, proposal: Proposal, thread: Thread, by: str, confirmed: Confirmations, to: Listener
    ) -> Result:
        if proposal.risk and not confirmed.force:
            raise Refused(proposal.risk, "needs_force")
        pause, stored, ignore = proposal.pause, proposal.pause.stored, list(confirmed.ignore)
        # With no risk to accept, force means "ignore the payload fields that changed last time".
        if confirmed.force and not proposal.risk and (changed := await self.payload_change(pause)):
            ignore += [change.field for change in changed.changes]
        planner = self.planner(pause)
        values = planner.to_remember(proposal.decision, ignore) if confirmed.remember else {}
        answered = await self.answers_given(pause) if stored.answers or stored.within else []
        shown = payloads_shown(stored, answered, planner.ignore, ignore)
        job = job_for(proposal, thread).but(shown=shown, by=by)
        supersedes = (await self.open_entry(pause)).id if pause.kind == "unconfirmed" else None
        result = await self._run(job, entry_for(job, proposal, ignore), to, supersedes)
        if values and result.ok:
            from hitl_tui.settings.editing import remember  # tomlkit is slow to import.

            try:
                remember(self.settings, job.graph, planner.where, values)
            except Refused as error:
                return result.but(detail=f"It was not remembered. {error}")
        return result

    async def _fork(
        self, fork: ForkProposal, by: str, to: Listener, thread: Thread | None
    ) -> Result:
        pause_ids = thread and [pause.id for pause in thread.pauses]
        if not thread or (thread.head, pause_ids) != (fork.head, fork.pause_ids):
            raise Stale("The thread has moved on since it was shown. Nothing was run.")
        graph = await self.graphs.choose(thread.footprint, fork.graph)
        job = Job(graph=graph, thread_id=thread.id, action=fork.action, head=fork.head, by=by)
        return await self._run(job, entry_for(job), to)

    async def _run(
        self, job: Job, entry: Entry | None, listener: Listener, supersedes: int | None = None
    ) -> Result:
        """The thread must be claimed. Starting a run is no decision, so it has no entry."""
        self._has_written, id, job = True, 0, job.but(detail=listener.detail)
        runner, is_secret = self.graphs.runner_for(job.graph), self.graphs.infos[job.graph].encrypts
        async with runner.prepared(job, await self.journal.lease()) as prepared:
            if entry and is_secret:
                secret = entry.model_dump(include={"shown", "response_schema", "message", "action"})
                entry = entry.but(shown=None, response_schema=None, message="")
                sealed = await runner.seal(job.graph, secret)
                entry = entry.but(sealed=sealed, action=Action(kind=job.action.kind))
            if entry:
                id = await self.journal.record(entry.but(runner=prepared.process), supersedes)
            tell = NOBODY.tell if job.detail == "remarks" else listener.tell
            report = Report() if job.action.kind == "reopen" else await prepared.run(id, tell)
        try:
            return await self._settle(job, report, id, is_secret)
        except Refused as error:
            return outcome.unsettled(job, report, error)

    async def _settle(self, job: Job, report: Report, entry_id: int, is_secret: bool) -> Result:
        stored = await self._read_after(job.thread_id)
        left = stored.pauses if stored else ()
        result = outcome.result_of(job, report, left)
        if not is_secret and (notes := outcome.failure_notes(job, report, result, left)):
            await self.journal.note(*notes)
        if entry_id:
            await self.journal.settle(entry_id, result.but(detail="") if is_secret else result)
        with suppress(Refused):  # The outcome is settled, and stands.
            for thread in await self.present([stored], is_our_turn=True) if stored and left else ():
                thread = await self.graphs.load_and_classify(thread)
                return result.but(pauses=list(thread.pauses))
        return result

    async def start_run(self, job: Job, listener: Listener) -> Result:
        async def work(thread: Thread | None) -> Result:
            if thread and thread.status == "running":
                raise Refused(f"Thread {thread.id} is running.")
            if thread and thread.pauses:
                pause = thread.pauses[0]
                why = f"Thread {thread.id} is waiting at {pause.stored.where}, and new input would"
                raise Refused(f"{why} drop that. Decide {pause.id} first, or use another thread.")
            if thread and thread.footprint.graph not in (None, job.graph):
                raise Refused(f"Thread {thread.id} belongs to the graph {thread.footprint.graph}.")
            return await self._run(job.but(head=thread and thread.head), None, listener)

        self.require_writable()
        await self.graphs.load([job.graph])
        self.graphs.require_named(job.graph)
        await self.source.create()
        return await self._in_turn(job.thread_id, job.graph, listener, work)

    async def cancel(self, thread_id: str) -> None:
        for runner in filter(None, (self.backend.runner, *self.graphs.local.all)):
            await runner.cancel(thread_id)

    async def archive(self, pauses: Sequence[Pause], archived: bool = True) -> None:
        self.require_writable()
        note = f"{self.settings.who} {datetime.now(UTC).isoformat()}" if archived else None
        notes = [(p.thread_id, p.stored.fingerprint, ARCHIVED, note) for p in pauses]
        await self.journal.note(*notes)


async def _each(read: Callable[[list[str]], Awaitable[Sequence[Any]]], ids: list[str]) -> list[Any]:
    found = {thread.id: thread for thread in await read(ids)}
    return [found.get(id) for id in ids]


def _existing(thread: Thread | None) -> Thread:
    if thread is None:
        raise Stale(GONE)
    return thread
