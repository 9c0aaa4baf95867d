"""Asks the rules and handlers about pauses. It decides nothing itself."""

import asyncio
from asyncio import Semaphore
from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta
from itertools import pairwise, takewhile
from pathlib import Path
from typing import TYPE_CHECKING

from hitl_tui.desk.presenting import present
from hitl_tui.desk.reading import Reading
from hitl_tui.model import Rulings
from hitl_tui.model.decisions import Judgement, Ruling
from hitl_tui.model.errors import Refused
from hitl_tui.model.pauses import Footprint, Pause, StoredPause, Task
from hitl_tui.model.results import Entry
from hitl_tui.model.threads import State, StoredThread
from hitl_tui.policy.combine import combine
from hitl_tui.policy.handlers import Handler, consult, no_answer
from hitl_tui.settings import Settings
from hitl_tui.settings.tables import RuleSettings

if TYPE_CHECKING:
    from hitl_tui.policy.rules import Rules

Skipped = dict[str, list[str]]  # For each pause, why approve rules were passed over.
More = Sequence[Handler] | None  # Handlers to add. None leaves out every handler.
Times = Mapping[str, datetime] | None
SINCE = "since"
CLOCK_SLACK = timedelta(seconds=5)


class Judge:
    def __init__(self, desk: Reading) -> None:
        self.desk = desk
        self.handlers: list[Handler] = []  # Those that were passed to `open_desk`.
        self.rules: Rules | None = None
        self.version = 0  # It rises when the settings or the code change.
        self._checked = -1
        self.take_rules(desk.settings)

    def take_rules(self, settings: Settings) -> None:
        rules = settings.rules
        self.rules = compiled(rules, settings.file, settings.root) if rules else None
        self.version += 1

    @property
    def has_policy(self) -> bool:
        return bool(self.rules or self.handlers or self.desk.settings.handlers)

    async def check(self) -> None:
        """Raise Refused if a handler that hitl.toml names does not import."""
        version = self.version
        if version != self._checked and not self.desk.settings.read_only:
            for spec in self.desk.settings.handlers:
                await self.desk.graphs.local.python.find_handler(spec)
        self._checked = version

    async def judge(
        self, pauses: Sequence[Pause], more: More = (), keep: bool = True, arrivals: Times = None
    ) -> list[Pause]:
        """The same pauses, each with its judgement. With keep=False, nothing is written.

        `arrivals` gives, by fingerprint, the last time at which a new pause was not there yet.
        """
        version, has_policy = self.version, self.has_policy or more
        asked = [pause for pause in pauses if has_policy and _may_be_judged(pause)]
        records = await self.desk.journal.records({p.thread_id for p in asked}) if asked else {}
        skipped: Skipped = defaultdict(list)
        now, notes, found = datetime.now(UTC), [], {}
        for pause, rulings in zip(asked, await self._rulings(asked, more, skipped), strict=True):
            why_not = "; ".join(dict.fromkeys(skipped[pause.id]))
            if not any(rulings):
                found[pause.id] = Judgement(why=why_not, version=version)
                continue
            known, key = records.get(pause.thread_id), pause.stored.fingerprint
            was_decided = known and known.settled
            entries = await self.desk.journal.entries(pause.thread_id) if was_decided else []
            since = pause.paused_at
            if any(ruling.after for each in rulings for ruling in each):
                if noted := known and known.notes.get((key, SINCE)):
                    since = datetime.fromisoformat(noted)
                elif _is_time_unknown(pause.stored, entries, (arrivals or {}).get(key), now):
                    since = now
                    notes.append((pause.thread_id, key, SINCE, now.isoformat()))
            judged = combine(pause, rulings, since, now).but(version=version)
            if judged.decision and (why := self._obstacle(pause, judged, entries)):
                judged = judged.but(decision=None, why=f"{judged.by}: {why}")
            found[pause.id] = judged if judged.decision or judged.why else judged.but(why=why_not)
        if notes and keep and not self.desk.settings.read_only:
            await self.desk.journal.note(*notes)
        nothing = Judgement(version=version)
        return [pause.but(judgement=found.get(pause.id, nothing)) for pause in pauses]

    def _obstacle(self, pause: Pause, judgement: Judgement, entries: list[Entry]) -> str:
        """Why an automatic decision must be left to a person after all."""
        assert judgement.decision
        if (turns := _in_a_row(entries)) >= self.desk.settings.most_in_a_row:
            return f"this run was decided automatically {turns} times in a row, as if in a loop."
        try:
            if self.desk.graphs.can_load:
                self.desk.graphs.require(pause.footprint)
            return self.desk.preview(pause.but(judgement=judgement), judgement.decision).risk
        except Refused as error:
            return str(error)

    async def _rulings(
        self, pauses: Sequence[Pause], more: More, skipped: Skipped
    ) -> list[Rulings]:
        rules, found = self.rules, []
        states: Sequence[State | None] = [None] * len(pauses)
        if rules and rules.reads_state and pauses:
            states = await self.desk.states(pauses)
        for number, (pause, state) in enumerate(zip(pauses, states, strict=True)):
            none: Rulings = [[] for _ in pause.form.calls or [0]]
            found.append(rules.rulings(pause, state, skipped[pause.id]) if rules else none)
            if number % 50 == 49:
                await asyncio.sleep(0)
        if more is not None and (more or self.handlers or self.desk.settings.handlers):
            turns = Semaphore(self.desk.settings.concurrency)
            given = await asyncio.gather(*(self._consult(pause, more, turns) for pause in pauses))
            for calls, extra in zip(found, given, strict=True):
                calls[:] = [each + extra for each in calls]
        return found

    async def _consult(self, pause: Pause, more: More, turns: Semaphore) -> list[Ruling]:
        settings, found = self.desk.settings, []
        seconds = settings.handler_seconds
        async with turns:
            for handler in (*self.handlers, *(more or ())):
                name = getattr(handler, "__name__", "in code")
                found.append(await consult(handler, name, pause, seconds))
            for spec in settings.handlers:
                try:
                    found.append(await self.desk.graphs.local.python.consult(spec, pause, seconds))
                except (Refused, TimeoutError) as error:
                    found.append(no_answer(f"handler: {spec}", str(error) or "it hangs"))
        return [ruling for ruling in found if ruling]

    async def before_approval(self, pauses: Sequence[Pause], with_handlers: bool) -> list[Pause]:
        """Renews each judgement, which tells what rules a person's approval would override."""
        has_handlers = with_handlers and (self.handlers or self.desk.settings.handlers)
        old = [p for p in pauses if not p.judgement or p.judgement.version != self.version]
        if has_handlers or (self.rules and self.rules.can_reject):
            judged = await self.judge(old, () if with_handlers else None, keep=False)
        else:
            judged = [pause.but(judgement=None) for pause in old if pause.judgement]
        by_id = {pause.id: pause for pause in judged}
        return [by_id.get(pause.id, pause) for pause in pauses]

    async def replay(self) -> list[tuple[Entry, Judgement]]:
        """What the rules would have made of each pause that a person decided, at that moment."""
        entries = [e for e in await self.desk.entries() if e.kind and e.decision != "retry"]
        entries = [e for e in entries if not (_is_automatic(e) or e.sealed)]
        pauses = [*map(_as_it_was, entries)]
        rulings = await self._rulings(pauses, (), defaultdict(list))
        cases = zip(entries, pauses, rulings, strict=True)
        return [(e, combine(pause, found, pause.paused_at, e.at)) for e, pause, found in cases]


def compiled(rules: list[RuleSettings], file: Path | None, root: Path) -> "Rules":
    from hitl_tui.policy.rules import Rules  # CEL is slow to import.

    return Rules(rules, file, root)


def _is_automatic(entry: Entry) -> bool:
    return entry.by.startswith(("rule: ", "handler: "))


def _may_be_judged(pause: Pause) -> bool:
    is_hidden = pause.stored.problem or pause.archived
    return pause.kind in ("question", "breakpoint", "failed") and not is_hidden


def _is_time_unknown(
    pause: StoredPause, entries: list[Entry], absent_at: datetime | None, now: datetime
) -> bool:
    """Whether a deadline must count from when the pause is first seen, and not from its rows."""
    # Rows give a node's later questions the time of its first.
    is_later = pause.answers or any(e.task_id and e.task_id == pause.task_id for e in entries)
    # The application's clock may differ from ours, or its node may have been slow to ask.
    is_early = absent_at and pause.paused_at < absent_at - CLOCK_SLACK
    return bool(is_later or is_early or pause.paused_at > now + CLOCK_SLACK)


def _in_a_row(entries: list[Entry]) -> int:
    """Automatic decisions since a person's, or the run's end. Parallel questions count once."""
    ended = "finished", "stopped"
    latest = takewhile(lambda e: _is_automatic(e) and e.outcome not in ended, reversed(entries))
    turns = [entry for entry in latest if entry.outcome != "refused"][::-1]
    return bool(turns) + sum(later.others >= earlier.others for earlier, later in pairwise(turns))


def _as_it_was(entry: Entry) -> Pause:
    at = entry.inner_checkpoint_id or entry.checkpoint_id
    stored = StoredPause(
        fingerprint=entry.fingerprint,
        thread_id=entry.thread_id,
        kind=entry.kind,
        head=entry.checkpoint_id,
        checkpoint_id=at,
        tasks=[Task(node=(entry.node or "").rpartition("/")[2], key="", ns="", checkpoint_id=at)],
        paused_at=entry.paused_at or entry.at,
        value=entry.shown,
        response_schema=entry.response_schema,
    )
    thread = StoredThread(entry.thread_id, "", entry.at, 0, Footprint(), pauses=(stored,))
    return present(thread, entry.graph, None).pauses[0].but(kind=entry.kind)
