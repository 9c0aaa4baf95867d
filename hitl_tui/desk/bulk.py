"""Many decisions: threads side by side, and the pauses of one thread in turn."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence

from hitl_tui.desk.outcome import refusal
from hitl_tui.model import OnResult, Proposal, Refused, Result

Commit = Callable[[Proposal], Awaitable[Result | None]]  # None says that the bulk was cancelled.


async def send_all(
    proposals: Sequence[Proposal], commit: Commit, report: OnResult, most: int
) -> None:
    by_thread: dict[str, list[Proposal]] = {}
    for proposal in proposals:
        by_thread.setdefault(proposal.pause.thread_id, []).append(proposal)
    queue = iter(by_thread.values())

    async def work() -> None:
        for turns in queue:
            result = None
            for each in turns:
                # A stop has ended the thread's other pauses, which is what rejecting them asks.
                if not (result and result.outcome == "stopped" and each.decision.verb == "reject"):
                    try:
                        result = await commit(each)
                    except Refused as error:
                        result = refusal(error, each.pause.thread_id)
                if result is None:
                    return
                report(each, result)

    workers = [asyncio.ensure_future(work()) for _ in range(min(most, len(by_thread)))]
    try:
        await asyncio.gather(*workers)
    finally:
        for worker in workers:  # If one cannot report, the others must not go on unseen.
            worker.cancel()
