"""Many decisions: threads side by side, and the pauses of one thread in turn."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from hitl_tui.desk.desk import Desk
from hitl_tui.model import Action, Decision, Pause, Refused, Result, Stale, Thread
from hitl_tui.runner.client import Listener


@dataclass
class Order:
    pause: Pause
    decision: Decision
    expected: Action | None = None
    by: str | None = None
    says: str = ""
    warning: str = ""
    rules_version: int | None = None  # of the rules or handlers that decided it


async def in_bulk(
    desk: Desk, threads: Mapping[str, Thread], pauses: Sequence[Pause], decision: Decision
) -> tuple[list[Order], list[tuple[Pause, Refused]]]:
    """The orders that may go together, and the pauses that are left waiting, with the reason."""
    desk.require_writable()
    await desk.freshness.ensure()
    await desk.judge.check()
    await desk.graphs.load_for(threads[p.thread_id] for p in pauses)
    if decision.verb == "approve":
        waiting = [(threads[pause.thread_id], pause) for pause in pauses]
        await desk.judge.before_approval(waiting, with_handlers=True)
    orders, skipped = [], []
    for number, pause in enumerate(pauses):
        if number % 100 == 99:
            await asyncio.sleep(0)  # lets the screen through
        try:
            thread = threads[pause.thread_id]
            pause.graph = desk.graphs.require(thread, decision.graph)
            plan = await desk.plan(thread, pause, decision)
            if plan.needs_force:
                raise Refused(f"{plan.needs_force} It can only be decided on its own.")
            orders.append(Order(pause, decision, plan.action, None, plan.says, plan.warning))
        except Refused as error:
            skipped.append((pause, error))
    return orders, skipped


def result_of(error: Refused, thread_id: str = "") -> Result:
    outcome = "stale" if isinstance(error, Stale) else "refused"
    return Result(outcome=outcome, detail=str(error), thread_id=thread_id)


async def send(desk: Desk, order: Order, listener: Listener | None = None) -> Result:
    try:
        return await desk.decide(
            order.pause,
            order.decision,
            expected=order.expected,
            listener=listener,
            by=order.by,
            rules_version=order.rules_version,
        )
    except Refused as error:
        return result_of(error, order.pause.thread_id)


async def send_all(
    desk: Desk,
    orders: Sequence[Order],
    report: Callable[[Order, Result], None],
    keep_going: Callable[[], bool] = lambda: True,
) -> None:
    by_thread: dict[str, list[Order]] = {}
    for order in orders:
        by_thread.setdefault(order.pause.thread_id, []).append(order)
    queue = iter(by_thread.values())

    async def work() -> None:
        for turns in queue:
            result = None
            for order in turns:
                if not keep_going():
                    return
                # A stop has ended the thread's other pauses, which is what rejecting them asks.
                if not (result and result.outcome == "stopped" and order.decision.verb == "reject"):
                    result = await send(desk, order)
                report(order, result)

    workers = [asyncio.ensure_future(work()) for _ in range(desk.settings.concurrency)]
    try:
        await asyncio.gather(*workers)
    finally:
        for worker in workers:  # if one cannot report, the others must not go on unseen
            worker.cancel()
