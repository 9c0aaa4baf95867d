"""Starts a run, and takes it as far as the rules and handlers decide it."""

import uuid
from collections.abc import Sequence
from typing import Any

from hitl_tui.desk.committing import Committing
from hitl_tui.desk.outcome import brought_up_to_date
from hitl_tui.model.decisions import Action, Actor, Judgement
from hitl_tui.model.errors import Refused
from hitl_tui.model.pauses import Pause
from hitl_tui.model.results import NOBODY, Listener, Proposal, Result
from hitl_tui.policy.handlers import Handler
from hitl_tui.runners.protocol import Job


async def by_rule(desk: Committing, pause: Pause) -> tuple[Proposal, Actor]:
    """The proposal and actor to commit, for a pause that rules or handlers have decided."""
    assert pause.judgement and pause.judgement.decision
    actor = Actor(name=pause.judgement.by, version=pause.judgement.version)
    return await desk.propose(pause, pause.judgement.decision, alone=False), actor


async def start(
    desk: Committing,
    graph: str,
    value: Any,
    thread_id: str | None = None,
    listener: Listener = NOBODY,
    *,
    handlers: Sequence[Handler] = (),
) -> Result:
    await desk.freshness.ensure()
    await desk.judge.check()
    action, thread_id = Action(kind="start", value=value), thread_id or str(uuid.uuid4())
    job = Job(graph=graph, thread_id=thread_id, action=action)
    result = await desk.start_run(job, listener)
    known: dict[str, Judgement] = {}
    while result.ok and result.pauses and (handlers or desk.judge.has_policy):
        try:
            await desk.freshness.ensure()
            thread = await desk.graphs.load_and_classify(await desk.thread(result.thread_id))
            known = {id: j for id, j in known.items() if j.version == desk.judge.version}
            new = await desk.judge.judge([p for p in thread.pauses if p.id not in known], handlers)
        except Refused as error:  # The run has happened, so this must not end as a refusal.
            return result.but(detail=f"The rules were not applied. {error}")
        known |= {pause.id: pause.judgement for pause in new if pause.judgement}
        pauses = [pause.but(judgement=known[pause.id]) for pause in thread.pauses]
        pause = next((pause for pause in pauses if known[pause.id].decision), None)
        if pause is None:
            return brought_up_to_date(result, thread, pauses)
        known[pause.id] = judgement = known[pause.id].but(decision=None)
        try:
            step = await desk.commit(*await by_rule(desk, pause), listener=listener)
            result = step.but(ran=result.ran + step.ran)
        except Refused as error:  # A `watch` with the same rules may have come first.
            known[pause.id] = judgement.but(why=f"{judgement.by}: {error}")
    return result
