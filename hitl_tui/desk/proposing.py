"""From a decision to a proposal: gathers what the planner needs to know. Nothing is written."""

import asyncio
import hmac
import secrets
from collections.abc import Sequence
from typing import Any

from hitl_tui.conventions.base import dicts
from hitl_tui.desk.forks import last_question, plan_fork
from hitl_tui.desk.freshness import Freshness
from hitl_tui.desk.judge import Judge
from hitl_tui.desk.outcome import refusal
from hitl_tui.desk.reading import GONE, Reading
from hitl_tui.model import Proposals
from hitl_tui.model.decisions import Decision
from hitl_tui.model.errors import Refused, Stale
from hitl_tui.model.pauses import Pause
from hitl_tui.model.results import Entry, ForkProposal, Plan, Proposal
from hitl_tui.model.threads import Thread
from hitl_tui.settings import Settings


class Proposing(Reading):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.judge = Judge(self)
        self.freshness = Freshness(settings, self.graphs, self.judge)
        self._key, self.is_closed = secrets.token_bytes(), False

    def require_writable(self) -> None:
        if self.is_closed:
            raise Refused("This desk is closed: its `async with` block has ended.")
        if self.settings.read_only:
            raise Refused("hitl-tui was opened read-only, so it decides nothing.")

    def signature(self, proposal: Proposal, version: int) -> str:
        """It changes with the settings, the code, the desk, and any change to the proposal."""
        parts = version, proposal.pause.id, proposal.decision, proposal.action, proposal.risk
        return hmac.digest(self._key, ascii(parts).encode(), "sha256").hex()

    async def propose(self, pause: Pause | str, decision: Decision, alone: bool = True) -> Proposal:
        """Only a person who decides one pause `alone` can confirm that its payload has changed."""
        self.require_writable()
        version = self.judge.version
        pause = await self.find(pause) if isinstance(pause, str) else pause
        proposal = await self._propose(pause, decision)
        is_answer = alone and proposal.action.kind == "resume"
        changed = await self.payload_change(pause) if is_answer else None
        return proposal.but(changed=changed, signature=self.signature(proposal, version))

    async def propose_all(self, pauses: Sequence[Pause], decision: Decision) -> Proposals:
        self.require_writable()
        await self.freshness.ensure()
        await self.judge.check()
        await self.graphs.load(pause.footprint.graph for pause in pauses)
        pauses = [self.graphs.classify_pause(pause, decision.graph) for pause in pauses]
        if decision.verb == "approve":
            pauses = await self.judge.before_approval(pauses, with_handlers=True)
        proposals, skipped = [], []
        for number, pause in enumerate(pauses):
            if number % 100 == 99:
                await asyncio.sleep(0)  # This lets the screen be drawn.
            try:
                proposal = await self.propose(pause, decision, alone=False)
                if proposal.risk:
                    raise Refused(f"{proposal.risk} It can only be decided on its own.")
                proposals.append(proposal)
            except Refused as error:
                skipped.append((pause, refusal(error, pause.thread_id)))
        return proposals, skipped

    async def _propose(self, pause: Pause, decision: Decision) -> Proposal:
        graph = await self.graphs.choose(pause.footprint, decision.graph)
        return await self.explain(self.graphs.classify_pause(pause, graph), decision)

    async def explain(self, pause: Pause, decision: Decision) -> Proposal:
        if decision.verb == "approve":
            [pause] = await self.judge.before_approval([pause], with_handlers=False)
        return Proposal(**vars(await self._plan(pause, decision)), pause=pause, decision=decision)

    async def _plan(self, pause: Pause, decision: Decision) -> Plan:
        """The planner's plan, completed where that takes the state, the history or the journal."""
        planner = self.planner(pause)
        plan = planner.plan(decision)
        if not plan.risk and (task := planner.unsaved_batch(plan)):
            state = await self.state(pause.thread_id, task.checkpoint_id)
            return plan.but(risk=planner.batch_risk(task, _last_calls(state.values)))
        if plan.action.kind == "fork":
            thread = await self.thread(pause.thread_id)
            history = await self.history(thread.id, subgraphs=True)
            fork = plan_fork(thread, history, last_question(thread, history), planner.info)
            return fork.but(risk=plan.risk)
        is_repeat = pause.kind == "unconfirmed" and not pause.cut_off_from
        if is_repeat and decision.verb == "retry" and not decision.ask_again:
            entry = await self.unsealed(await self.open_entry(pause))
            # If its state edit was stored, that must not be applied a second time.
            is_stored = entry.edits != pause.stored.edits
            action = entry.action.but(update=None) if is_stored else entry.action
            return plan.but(action=action, words=plan.words if action.kind != "resume" else "")
        return plan

    async def open_entry(self, pause: Pause) -> Entry:
        """The decision that left this pause unconfirmed."""
        for entry in reversed(await self.journal.entries(pause.thread_id)):
            is_its = entry.fingerprint == pause.stored.fingerprint or entry.id == pause.cut_off_from
            if entry.outcome is None and is_its:
                return entry
        raise Stale(GONE)

    async def propose_fork(
        self, thread: Thread, checkpoint_id: str, update: Any = None, graph: str | None = None
    ) -> ForkProposal:
        self.require_writable()
        graph = await self.graphs.choose(thread.footprint, graph)
        history = await self.history(thread.id, subgraphs=True)
        plan = plan_fork(thread, history, checkpoint_id, self.graphs.infos[graph], update)
        ids = [pause.id for pause in thread.pauses]
        seen = {"thread_id": thread.id, "head": thread.head, "pause_ids": ids}
        return ForkProposal(**vars(plan), **seen, graph=graph)


def _last_calls(values: dict[str, Any]) -> list[str] | None:
    """The tools that the last model message in a state calls."""
    for messages in (values.get("messages"), *values.values()):
        for message in reversed(messages) if isinstance(messages, list) else ():
            if isinstance(message, dict) and isinstance(message.get("tool_calls"), list):
                return [str(call.get("name")) for call in dicts(message["tool_calls"])]
    return None
