"""Keeps the inbox judged: each pause once, and again when the rules change or a deadline passes."""

import time
from collections import Counter
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

from hitl_tui.desk.bulk import Order
from hitl_tui.desk.desk import Desk
from hitl_tui.desk.inbox import Inbox
from hitl_tui.model import Judgement, Pause, Refused, Result

CHECK_SECONDS = 1.0  # how often an idle desk looks for changed files
FIRST_RETRY, LONGEST_RETRY = 2, 60  # in seconds, after a refusal or a failure to load
NEVER = datetime.max.replace(tzinfo=UTC)


class Autopilot:
    def __init__(self, desk: Desk, inbox: Inbox, asks_about_backlog: bool = False) -> None:
        self.desk, self.inbox = desk, inbox
        self.judged: list[Pause] = []  # by the last step
        self.problem: str | None = None  # why the rules have stopped
        # What rules would do with pauses that were waiting at the start. The file may be a copy.
        self.backlog: list[Order] = []
        self._backlog_marks: set[str] | None = None if asks_about_backlog else set()
        self._known: dict[tuple[str, str], Judgement] = {}
        self._marks: set[str] = set()
        self._in_flight: set[str] = set()
        self._refusals: Counter[str] = Counter()
        self._seen: tuple[int, int] | None = None  # the versions of the inbox and the rules
        self._next_review = NEVER
        self._looked_at: datetime | None = None
        self._checked_at, self._loaded_at = -CHECK_SECONDS, time.monotonic()
        self._patience = FIRST_RETRY

    async def step(self, keep: bool = True) -> list[Order]:
        """The decisions that have become due. The caller sends them, and reports each."""
        self.judged, inbox = [], self.inbox
        if self._backlog_marks is None and inbox.was_loaded:
            self._backlog_marks = {item.pause.mark for item in inbox.items}
        is_time = time.monotonic() - self._checked_at > CHECK_SECONDS
        is_due = self._is_due() and not self.problem and self.desk.judge.has_policy
        if inbox.problem or not (is_time or is_due):
            return []
        self._checked_at = time.monotonic()
        try:
            await self._refresh()
            orders = await self._judge(keep) if inbox.is_classified else []
        except Refused as error:
            self._stop(str(error))
            return []
        self.problem = None
        return orders

    def _is_due(self) -> bool:
        has_changed = self._seen != (self.inbox.version, self.desk.judge.version)
        is_review = datetime.now(UTC) >= self._next_review
        return self.inbox.is_classified and (has_changed or is_review)

    async def _refresh(self) -> None:
        desk = self.desk
        await desk.freshness.ensure()
        if not desk.judge.has_policy:
            return
        # What is lacking may be a package that is not there yet, and so cannot be watched.
        if not (self.problem or desk.graphs.problem):
            self._loaded_at, self._patience = time.monotonic(), FIRST_RETRY
        elif time.monotonic() - self._loaded_at > self._patience:
            self._loaded_at = time.monotonic()
            self._patience = min(2 * self._patience, LONGEST_RETRY)
            desk.freshness.reload_code()
        await desk.graphs.load()
        await desk.judge.check()

    def _stop(self, why: str) -> None:
        """Every pause is now for a person, so that people are still told of it."""
        self.problem, self.backlog, self._known, self._seen = why, [], {}, None
        for pause in (item.pause for item in self.inbox.items if item.id not in self._in_flight):
            pause.judgement = Judgement()

    async def _judge(self, keep: bool) -> list[Order]:
        inbox, judge, now = self.inbox, self.desk.judge, datetime.now(UTC)
        if not (judge.has_policy or self._known):  # a large inbox would take a second for nothing
            return []
        looked_before, self._looked_at = self._looked_at, now
        if not self._is_due():
            return []
        seen, known, due = (inbox.version, judge.version), {}, []
        pauses = [item.pause for item in inbox.items]
        for pause in pauses:
            judgement = self._known.get(_key(pause))
            is_current = judgement and judgement.version == judge.version
            if judgement and (
                pause.id in self._in_flight or (is_current and (judgement.review_at or NEVER) > now)
            ):
                pause.judgement = known[_key(pause)] = judgement
            else:
                due.append((inbox.threads[pause.thread_id], pause))
        arrivals = {p.mark for _, p in due} - self._marks if looked_before else set()
        await judge.judge(due, keep=keep, arrivals=dict.fromkeys(arrivals, looked_before or now))
        self.judged = [pause for _, pause in due]
        known |= {_key(pause): pause.judgement or Judgement() for pause in self.judged}
        self._known, self._seen, self._marks = known, seen, {pause.mark for pause in pauses}
        reviews = (j.review_at for (id, _), j in known.items() if id not in self._in_flight)
        self._next_review = min(filter(None, reviews), default=NEVER)

        held = self._backlog_marks or set()
        self.backlog = _orders([pause for pause in pauses if pause.mark in held])
        orders = _orders([pause for pause in self.judged if pause.mark not in held])
        self._in_flight.update(order.pause.id for order in orders)
        return orders

    def release(self, pauses: Iterable[Pause]) -> None:
        """The operator lets rules decide these pauses of the backlog, at the next step."""
        for pause in pauses:
            if self._backlog_marks and pause.mark in self._backlog_marks:
                self._backlog_marks.remove(pause.mark)
                self._known.pop(_key(pause), None)
        self._seen = None

    def report(self, order: Order, result: Result | None) -> None:
        """None stands for an order that was dropped, as when its bulk is cancelled."""
        pause = order.pause
        if not order.by:
            return
        self._in_flight.discard(pause.id)
        judgement = self._known.get(_key(pause))
        if judgement is None or (result and result.outcome not in ("refused", "stale")):
            self._refusals.pop(pause.id, None)
            return
        judgement.decision, self._seen = None, None
        if result:
            self._refusals[pause.id] += 1
            seconds = min(FIRST_RETRY * 2 ** (self._refusals[pause.id] - 1), LONGEST_RETRY)
            judgement.why = f"{order.by}: {result.detail}"
            judgement.review_at = datetime.now(UTC) + timedelta(seconds=seconds)


def _key(pause: Pause) -> tuple[str, str]:
    return pause.id, f"{pause.kind} {pause.archived} {pause.doubt}"


def _orders(pauses: list[Pause]) -> list[Order]:
    return [
        Order(pause, judged.decision, by=judged.by, rules_version=judged.version)
        for pause in pauses
        if (judged := pause.judgement) and judged.decision
    ]
