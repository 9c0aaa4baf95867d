"""Takes a run that has just begun as far as the rules and handlers decide it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from hitl_tui.model import Judgement, Refused, Result
from hitl_tui.policy.handlers import Handler
from hitl_tui.runner.client import Listener

if TYPE_CHECKING:
    from hitl_tui.desk.desk import Desk


async def follow_policy(
    desk: "Desk", result: Result, handlers: Sequence[Handler], listener: Listener | None
) -> Result:
    judged: dict[str, Judgement | None] = {}
    while result.ok and result.pauses:
        try:
            await desk.freshness.ensure()
            thread = await desk.thread(result.thread_id)
            await desk.graphs.load_and_classify(thread)
            judged = {id: j for id, j in judged.items() if j and j.version == desk.judge.version}
            new = [(thread, pause) for pause in thread.pauses if pause.id not in judged]
            await desk.judge.judge(new, handlers)
        except Refused as error:  # the run has happened, so this must not end as a refusal
            result.detail = f"The rules were not applied. {error}"
            break
        for pause in thread.pauses:
            pause.judgement = judged.setdefault(pause.id, pause.judgement)
        result.pauses = list(thread.pauses)
        due = [(p, p.judgement) for p in thread.pauses if p.judgement and p.judgement.decision]
        if not due:
            if not thread.pauses and thread.status != "running":
                result.outcome = "finished"
            break
        pause, judgement = due[0]
        decision, judgement.decision = judgement.decision, None
        assert decision
        try:
            step = await desk.decide(
                pause, decision, listener=listener, by=judgement.by, rules_version=judgement.version
            )
            result = step.model_copy(update={"ran": result.ran + step.ran})
        except Refused as error:  # or a watcher with the same rules came first
            judgement.why = f"{judgement.by}: {error}"
    return result
