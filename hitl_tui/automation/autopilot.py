"""Keeps the inbox judged: each pause once, and again when the rules change or a deadline passes."""

import time
from collections import Counter
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

from hitl_tui.desk.proposing import Proposing
from hitl_tui.inbox.inbox import Inbox
from hitl_tui.model import NOTHING_SENT, Judgement, Pause, Refused, Result

CHECK_SECONDS = 1.0  # An idle desk looks for changed settings and code this often.
FIRST_RETRY, LONGEST_RETRY = 2, 60  # Seconds to wait after a refusal or a failed load.
NEVER = datetime.max.replace(tzinfo=UTC)


class Autopilot:
    def __init__(self, desk: Proposing, inbox: Inbox, asks_about_backlog: bool = False) -> None:
        self.desk, self.inbox = desk, inbox
        self.judged: list[Pause] = []  # The pauses that the last step judged.
        self.problem: str | None = None  # Why the rules have stopped.
        # Pauses from before the start are held for the operator, as the database may be a copy.
        self.backlog: list[Pause] = []
        self._held: set[str] | None = None if asks_about_backlog else set()
        self._known: dict[tuple[str, str], Judgement] = {}
        self._fingerprints: set[str] = set()
        self._in_flight: set[str] = set()
        self._refusals: Counter[str] = Counter()
        self._seen: tuple[int, int] | None = None  # The inbox's version, and the rules'.
        self._next_review = NEVER
        self._looked_at: datetime | None = None
        self._checked_at, self._loaded_at = -CHECK_SECONDS, time.monotonic()
        self._patience = FIRST_RETRY

    async def step(self, keep: bool = True) -> list[Pause]:
        """The pauses whose decisions have become due. The caller sends them, and reports each."""
        self.judged, inbox = [], self.inbox
        if self._held is None and inbox.was_loaded:
            self._held = {item.pause.stored.fingerprint for item in inbox.items}
        is_time = time.monotonic() - self._checked_at > CHECK_SECONDS
        is_due = self._is_due() and not self.problem and self.desk.judge.has_policy
        if inbox.problem or not (is_time or is_due):
            return []
        self._checked_at = time.monotonic()
        try:
            await self._refresh()
            due = await self._judge(keep) if inbox.is_classified else []
        except Refused as error:
            self._stop(str(error))
            return []
        self.problem = None
        return due

    def _is_due(self) -> bool:
        has_changed = self._seen != (self.inbox.version, self.desk.judge.version)
        is_review = datetime.now(UTC) >= self._next_review
        return self.inbox.is_classified and (has_changed or is_review)

    async def _refresh(self) -> None:
        desk, version = self.desk, self.desk.judge.version
        await desk.freshness.ensure()
        if desk.judge.version != version:
            self.inbox.changed()  # A key may now send something else.
        if not desk.judge.has_policy:
            return
        # Failed loads are retried on a timer, since installing a package changes no watched file.
        if not (self.problem or desk.graphs.problems):
            self._loaded_at, self._patience = time.monotonic(), FIRST_RETRY
        elif time.monotonic() - self._loaded_at > self._patience:
            self._loaded_at = time.monotonic()
            self._patience = min(2 * self._patience, LONGEST_RETRY)
            desk.freshness.reload_code()
        await desk.graphs.load()
        await desk.judge.check()

    def _stop(self, why: str) -> None:
        """Leaves every pause to a person, so that notifications still go out."""
        self.problem, self.backlog, self._known, self._seen = why, [], {}, None
        for item in (item for item in self.inbox.items if item.id not in self._in_flight):
            item.pause = item.pause.but(judgement=Judgement())

    async def _judge(self, keep: bool) -> list[Pause]:
        inbox, judge, now = self.inbox, self.desk.judge, datetime.now(UTC)
        if not (judge.has_policy or self._known):  # With no rules, there is nothing to judge.
            return []
        looked_before, self._looked_at = self._looked_at, now
        if not self._is_due():
            return []
        version, items, due = judge.version, inbox.items[:], []
        for item in items:
            known = self._known.get(_key(item.pause))
            is_current = known and known.version == version and (known.review_at or NEVER) > now
            if not (is_current or (known and item.id in self._in_flight)):
                due.append(item)
            elif item.pause.judgement is not known:
                item.pause = item.pause.but(judgement=known)
        new = {item.pause.stored.fingerprint for item in due} - self._fingerprints
        arrivals = dict.fromkeys(new, looked_before) if looked_before else {}
        # This is set before the wait, so that a report which comes meanwhile can reset it.
        self._seen = inbox.version, version
        self.judged = await judge.judge([i.pause for i in due], keep=keep, arrivals=arrivals)
        for item, pause in zip(due, self.judged, strict=True):
            item.pause, self._known[_key(pause)] = pause, pause.judgement or Judgement()
        pauses = [item.pause for item in items]
        self._known = {key: self._known[key] for key in map(_key, pauses) if key in self._known}
        self._fingerprints = {pause.stored.fingerprint for pause in pauses}
        reviews = (j.review_at for (id, _), j in self._known.items() if id not in self._in_flight)
        self._next_review = min(filter(None, reviews), default=NEVER)
        held = self._held or set()
        self.backlog = [p for p in _decided(pauses) if p.stored.fingerprint in held]
        decided = [p for p in _decided(self.judged) if p.stored.fingerprint not in held]
        self._in_flight.update(pause.id for pause in decided)
        inbox.changed()
        return decided

    def release(self, pauses: Iterable[Pause]) -> None:
        for pause in pauses:
            if self._held and pause.stored.fingerprint in self._held:
                self._held.remove(pause.stored.fingerprint)
                self._known.pop(_key(pause), None)
        self._seen = None

    def report(self, pause: Pause, result: Result | None) -> None:
        """The result is None for a decision that was dropped, as when its bulk is cancelled."""
        self._in_flight.discard(pause.id)
        judgement = self._known.get(_key(pause))
        if judgement is None or (result and result.outcome not in NOTHING_SENT):
            self._refusals.pop(pause.id, None)
            return
        if result:
            self._refusals[pause.id] += 1
            seconds = min(FIRST_RETRY * 2 ** (self._refusals[pause.id] - 1), LONGEST_RETRY)
            review_at = datetime.now(UTC) + timedelta(seconds=seconds)
            judgement = judgement.but(why=f"{judgement.by}: {result.detail}", review_at=review_at)
        self._known[_key(pause)], self._seen = judgement.but(decision=None), None


def _key(pause: Pause) -> tuple[str, str]:
    return pause.id, f"{pause.kind} {pause.archived} {pause.doubt} {pause.graph}"


def _decided(pauses: list[Pause]) -> list[Pause]:
    return [pause for pause in pauses if pause.judgement and pause.judgement.decision]
