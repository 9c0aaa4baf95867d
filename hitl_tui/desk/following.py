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
        thread = await desk.thread(result.thread_id)
        await desk.judge.judge([(thread, p) for p in thread.pauses if p.id not in judged], handlers)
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
            step = await desk.decide(pause, decision, listener=listener, by=judgement.by)
            result = step.model_copy(update={"ran": result.ran + step.ran})
        except Refused as error:  # or a watcher with the same rules came first
            judgement.why = f"{judgement.by}: {error}"
    return result
