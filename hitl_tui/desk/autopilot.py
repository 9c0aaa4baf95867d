"""Keeps the inbox judged: each pause once, and again only when one of its deadlines passes."""

from datetime import UTC, datetime, timedelta

from hitl_tui.desk.bulk import Order
from hitl_tui.desk.desk import Desk
from hitl_tui.desk.inbox import Inbox
from hitl_tui.model import Judgement, Pause, Result

RETRY = timedelta(seconds=60)  # after a refusal, which may have been a lock or broken code
NEVER = datetime.max.replace(tzinfo=UTC)


class Autopilot:
    def __init__(self, desk: Desk, inbox: Inbox) -> None:
        self.desk, self.inbox = desk, inbox
        self.judged: list[Pause] = []  # by the last step
        self.forget()

    def forget(self) -> None:
        """The rules or the code have changed."""
        self._known: dict[tuple[str, str], Judgement] = {}
        self._version, self._next_review = -1, NEVER

    async def step(self, keep: bool = True) -> list[Order]:
        """The decisions that have become due. The caller sends them."""
        inbox, now, self.judged = self.inbox, datetime.now(UTC), []
        if not inbox.is_classified or (inbox.version == self._version and now < self._next_review):
            return []
        self._version, known = inbox.version, {}
        for item in inbox.items:
            pause, key = item.pause, (item.id, f"{item.pause.kind} {item.pause.archived}")
            judgement = self._known.get(key)
            if judgement and (judgement.review_at or NEVER) > now:
                pause.judgement = known[key] = judgement
            else:
                self.judged.append(pause)
        await self.desk.judge.judge(
            [(inbox.threads[p.thread_id], p) for p in self.judged], keep=keep
        )
        orders = []
        for pause in self.judged:
            judgement = known[pause.id, f"{pause.kind} {pause.archived}"] = (
                pause.judgement or Judgement()
            )
            if judgement.decision:
                orders.append(Order(pause, judgement.decision, by=judgement.by))
        self._known = known
        self._next_review = min((j.review_at for j in known.values() if j.review_at), default=NEVER)
        return orders

    def report(self, order: Order, result: Result) -> None:
        judgement = order.pause.judgement
        if judgement and order.by and result.outcome == "refused":
            judgement.decision, judgement.why = None, f"{order.by}: {result.detail}"
            judgement.review_at = datetime.now(UTC) + RETRY
            self._next_review = min(self._next_review, judgement.review_at)
