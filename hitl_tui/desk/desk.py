"""Claim the thread, check, record, run, settle."""

import asyncio
import uuid
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from contextlib import AbstractAsyncContextManager, suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from typing import Any, Self, TypeVar

from hitl_tui.conventions.base import dicts
from hitl_tui.desk import standing
from hitl_tui.desk.following import follow_policy
from hitl_tui.desk.forks import last_question, plan_fork
from hitl_tui.desk.freshness import Freshness
from hitl_tui.desk.jobs import entry_for, job_for, payloads_shown
from hitl_tui.desk.judge import Judge
from hitl_tui.desk.plan import NeedsForce, Plan
from hitl_tui.desk.reading import GONE, Reading, pause_in
from hitl_tui.desk.remember import to_remember
from hitl_tui.model import Action, Decision, Entry, Pause, Refused, Result, Stale, Thread
from hitl_tui.policy.handlers import Handler
from hitl_tui.redact import masked_text
from hitl_tui.runner.client import Listener
from hitl_tui.runner.protocol import Job
from hitl_tui.settings import Settings
from hitl_tui.text import age
from hitl_tui.together import Together

T = TypeVar("T")


async def _each(
    read: Callable[[list[str]], Awaitable[list[Thread]]], ids: list[str]
) -> list[Thread | None]:
    found = {thread.id: thread for thread in await read(ids)}
    return [found.get(id) for id in ids]


def _last_calls(values: dict[str, Any]) -> list[str] | None:
    """The tools that the last model message in a state calls."""
    for messages in (values.get("messages"), *values.values()):
        for message in reversed(messages) if isinstance(messages, list) else ():
            if isinstance(message, dict) and isinstance(message.get("tool_calls"), list):
                return [str(call.get("name")) for call in dicts(message["tool_calls"])]
    return None


class Desk(Reading):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.in_flight: set[asyncio.Future[Any]] = set()
        self.streams_tokens = False
        self.on_wait: Callable[[str], None] = lambda why: None  # told why a decision is held up
        self.judge = Judge(self)
        self.freshness = Freshness(settings, self.graphs, self.judge)
        self._has_written = False
        # The decisions of a bulk read their threads at once: with the journal, and without.
        self._read_claimed = Together(partial(_each, partial(self.read, is_our_turn=True)))
        self._read_rows = Together(partial(_each, self.source.threads))

    async def __aenter__(self) -> Self:
        await self.graphs.find_names()
        return self

    async def __aexit__(self, *_: object) -> None:
        """Lets the runs in flight finish, and settles them."""
        while self.in_flight:
            with suppress(asyncio.CancelledError):
                await asyncio.wait(self.in_flight)
        self.graphs.close()
        await self.source.close(self._has_written)
        await self.journal.close()

    def require_writable(self) -> None:
        if self.settings.read_only:
            raise Refused("hitl-tui is read-only: it was started with --read-only.")

    async def _to_the_end(self, work: Coroutine[Any, Any, T]) -> T:
        """A caller that gives up must not release the claim of a run that goes on."""
        if self.settings.read_only:
            work.close()
        self.require_writable()
        task = asyncio.ensure_future(work)
        self.in_flight.add(task)
        task.add_done_callback(self.in_flight.discard)
        return await asyncio.shield(task)

    async def decide(
        self,
        pause: Pause | str,
        decision: Decision,
        *,
        expected: Action | None = None,
        listener: Listener | None = None,
        by: str | None = None,
        rules_version: int | None = None,
        warn: Callable[[str], None] = lambda warning: None,
    ) -> Result:
        """Raises Refused if nothing was sent. `expected` is the action that the operator saw."""
        id = pause if isinstance(pause, str) else pause.id
        thread_id = await self.thread_id_of(id) if isinstance(pause, str) else pause.thread_id
        return await self._to_the_end(
            self._decide(thread_id, id, decision, expected, listener, by, rules_version, warn)
        )

    async def _decide(
        self,
        thread_id: str,
        pause_id: str,
        decision: Decision,
        expected: Action | None,
        listener: Listener | None,
        by: str | None,
        rules_version: int | None,
        warn: Callable[[str], None],
    ) -> Result:
        async with self._claim(thread_id):
            thread = await self._thread_in_turn(thread_id, decision.graph)
            if thread is None:
                raise Stale(GONE)
            pause = pause_in(thread, pause_id)
            if rules_version not in (None, self.judge.version):
                raise Stale("The settings or the code have changed since this was decided.")
            graph = self.graphs.require(thread, decision.graph)
            plan = await self.plan(thread, pause, decision)
            if expected is not None and plan.action != expected:
                does = plan.words or f"sends {plan.says}"
                raise Stale(f"This decision would now do something else: it {does}.")
            if plan.needs_force and not decision.force:
                raise NeedsForce(f"{plan.needs_force} To go on, add --force.")
            if plan.warning:
                warn(plan.warning)

            planner = self.planner(thread, pause)
            ignore = list(decision.ignore)
            # Force accepts one risk. With no other, it excuses the fields that differed last time.
            if decision.force and not plan.needs_force:
                ignore += [change.field for change in await self.changed(pause)]
            remembered = to_remember(decision, planner.node.ignore, ignore)
            answered = await self.answers_given(pause) if pause.answers or pause.within else []
            shown = payloads_shown(pause, answered, planner.ignore, ignore)
            job = job_for(graph, thread, pause, plan.action, shown)
            job.by = by or self.journal.who
            entry = entry_for(job, decision.verb, decision.message)
            entry.ignore, entry.others = ignore, planner.others
            result = await self._carry_out(job, entry, listener)
            if remembered and result.ok:
                from hitl_tui.settings.editing import remember  # tomlkit is slow to import

                try:
                    remember(self.settings, graph, pause.where, remembered)
                except Refused as error:
                    result.detail = f"It was not remembered. {error}"
            return result

    def _claim(self, thread_id: str) -> AbstractAsyncContextManager[None]:
        async def explain(who: str) -> None:
            text = f"Waiting for {who}, whose run on thread {thread_id} has not ended."
            entries = await self.journal.entries(thread_id)
            if entries and entries[-1].outcome is None and entries[-1].runner:
                text += (
                    f" It began {age(entries[-1].at)} ago. If it hangs, end {entries[-1].runner}:"
                    " the pause is then unconfirmed."
                )
            self.on_wait(text)

        return self.journal.claim(thread_id, explain)

    async def _thread_in_turn(self, thread_id: str, graph: str | None = None) -> Thread | None:
        await self.freshness.ensure()
        await self.graphs.load([graph or ""])
        thread = await self._read_claimed(thread_id)
        if thread:
            await self.graphs.load_and_classify(thread, graph)
        return thread

    async def plan(self, thread: Thread, pause: Pause, decision: Decision) -> Plan:
        if decision.verb == "approve":
            await self.judge.before_approval([(thread, pause)], with_handlers=False)
        planner = self.planner(thread, pause)
        plan = planner.plan(decision)
        if not plan.needs_force and (task := planner.unsaved_batch(plan)):
            tools = _last_calls((await self.state(thread, task.checkpoint_id)).values)
            return replace(plan, needs_force=planner.batch_risk(task, tools))
        if plan.action.kind == "fork":
            history = await self.history(thread.id, subgraphs=True)
            fork = plan_fork(thread, history, last_question(thread, history))
            return replace(fork, needs_force=plan.needs_force)
        is_repeat = pause.kind == "unconfirmed" and not pause.cut_off_from
        if is_repeat and decision.verb == "retry" and not decision.ask_again:
            entry = await self.unsealed(await self._open_entry(pause))
            if entry.edits != pause.edits:  # its state edit was stored, and must not apply twice
                entry.action.update = None
            words = plan.words if entry.action.kind != "resume" else ""
            return replace(plan, action=entry.action, words=words)
        return plan

    async def _open_entry(self, pause: Pause) -> Entry:
        for entry in reversed(await self.journal.entries(pause.thread_id)):
            if entry.outcome is None and (
                entry.mark == pause.mark or entry.id == pause.cut_off_from
            ):
                return entry
        raise Stale(GONE)

    async def _carry_out(self, job: Job, entry: Entry | None, listener: Listener | None) -> Result:
        """With the thread claimed. Starting a run is no decision, and has no entry."""
        job.watched, self._has_written = bool(listener), True
        job.tokens = job.watched and self.streams_tokens
        is_secret = self.graphs.shapes[job.graph].encrypts
        async with self.graphs.runner.prepared(job, await self.journal.lease()) as run:
            if entry:
                await self._record(job, entry, is_secret)
            result = (
                Result(outcome="paused") if job.action.kind == "reopen" else await run(listener)
            )
        result.thread_id = job.thread_id
        result.detail, result.traceback = masked_text(result.detail), masked_text(result.traceback)
        try:
            await self._settle(job, entry, result, is_secret)
        except Refused as error:  # it is too late to say "nothing was sent"
            result.outcome, result.detail = "unconfirmed", f"The decision was sent. {error}"
        return result

    async def _record(self, job: Job, entry: Entry, is_secret: bool) -> None:
        if is_secret:
            secret = entry.model_dump(include={"shown", "response_schema", "message", "action"})
            entry.sealed = await self.graphs.runner.ask("seal", graph=job.graph, value=secret)
            entry.shown = entry.response_schema = None
            entry.message, entry.action = "", Action(kind=job.action.kind)
        pause, entry.runner = job.pause, job.runner
        replaced = await self._open_entry(pause) if pause and pause.kind == "unconfirmed" else None
        entry.id = job.entry = await self.journal.record(entry, replaced.id if replaced else None)

    async def _settle(self, job: Job, entry: Entry | None, result: Result, is_secret: bool) -> None:
        thread = await self._read_rows(job.thread_id)
        left = thread.pauses if thread else ()
        pause = job.pause
        if pause and result.delivered and any(p.mark == pause.mark for p in left):
            # It ran and left no trace, unless it raised the same error or NodeInterrupt again.
            if (pause.kind_in_rows, result.outcome) == ("breakpoint", "finished"):
                result.outcome = "paused"
            elif result.outcome != "collided" and (pause.kind_in_rows, result.outcome) != (
                "failed",
                "failed",
            ):
                result.outcome = "unconfirmed"
                result.detail = result.detail or "The node ran, and its result was not stored."
        elif result.outcome == "finished" and left:
            result.outcome = "paused"
        if (result.step_failed or result.traceback) and not is_secret:
            is_whole_step = result.step_failed and len(left) == 1
            for failed in (p for p in left if p.kind == "failed" or is_whole_step):
                if not any(task.key in job.held for task in failed.tasks):
                    await self.journal.note(
                        (job.thread_id, failed.mark, standing.FAILURE, result.detail),
                        (job.thread_id, failed.mark, standing.TRACEBACK, result.traceback),
                    )
        if entry:
            await self.journal.settle(
                entry.id, result.model_copy(update={"detail": ""} if is_secret else {})
            )
        if thread and left:
            with suppress(Refused):  # the outcome is settled, and stands
                await self._complete([thread], is_our_turn=True)
                await self.graphs.load_and_classify(thread)
                result.pauses = list(thread.pauses)

    async def start(
        self,
        graph: str,
        value: Any,
        thread_id: str | None = None,
        listener: Listener | None = None,
        *,
        handlers: Sequence[Handler] = (),
    ) -> Result:
        """Runs until the graph ends, or pauses on something that rules and handlers leave open."""
        thread_id = thread_id or str(uuid.uuid4())
        await self.freshness.ensure()
        await self.judge.check()
        result = await self._to_the_end(self._start(graph, value, thread_id, listener))
        if handlers or self.judge.has_policy:
            return await follow_policy(self, result, handlers, listener)
        return result

    async def _start(
        self, graph: str, value: Any, thread_id: str, listener: Listener | None
    ) -> Result:
        await self.graphs.load([graph])
        self.graphs.require_named(graph)
        await self.source.create()
        async with self._claim(thread_id):
            thread = await self._thread_in_turn(thread_id, graph)
            if thread and thread.status == "running":
                raise Refused(f"Thread {thread_id} is running.")
            if thread and thread.pauses:
                pause = thread.pauses[0]
                raise Refused(
                    f"Thread {thread_id} is waiting at {pause.where}, and new input would"
                    f" drop that. Decide {pause.id} first, or use another thread."
                )
            if thread and thread.graph not in (None, graph):
                raise Refused(f"Thread {thread_id} belongs to the graph {thread.graph}.")
            action = Action(kind="start", value=value)
            job = Job(graph=graph, thread_id=thread_id, action=action, head=thread and thread.head)
            return await self._carry_out(job, None, listener)

    async def plan_fork(
        self, thread: Thread, checkpoint_id: str, update: dict[str, Any] | None
    ) -> Plan:
        plan = plan_fork(thread, await self.history(thread.id, subgraphs=True), checkpoint_id)
        plan.action.update = update
        return plan

    async def fork(
        self, seen: Thread, plan: Plan, graph: str | None = None, listener: Listener | None = None
    ) -> Result:
        """`seen` is the thread that the plan was made for; it must not have moved since."""
        return await self._to_the_end(self._fork(seen, plan, graph, listener))

    async def _fork(
        self, seen: Thread, plan: Plan, graph: str | None, listener: Listener | None
    ) -> Result:
        async with self._claim(seen.id):
            thread = await self._thread_in_turn(seen.id, graph)
            ids = [pause.id for pause in seen.pauses]
            if not thread or thread.head != seen.head or [p.id for p in thread.pauses] != ids:
                raise Stale("The thread has moved on since it was shown. Nothing was run.")
            graph = self.graphs.require(thread, graph)
            job = Job(graph=graph, thread_id=thread.id, action=plan.action, head=thread.head)
            job.by = self.journal.who
            return await self._carry_out(job, entry_for(job, "fork"), listener)

    async def archive(self, pauses: Sequence[Pause], archived: bool = True) -> None:
        """Hide pauses from the inbox, or bring them back. Their threads are not touched."""
        note = f"{self.settings.who} {datetime.now(UTC).isoformat()}" if archived else None
        notes = [(pause.thread_id, pause.mark, standing.ARCHIVED, note) for pause in pauses]
        await self._to_the_end(self.journal.note(*notes))

    async def cancel(self, thread_id: str) -> None:
        await self.graphs.runner.cancel(thread_id)
