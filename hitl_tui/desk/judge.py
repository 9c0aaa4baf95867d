"""Asks the rules and handlers about pauses. It decides nothing itself."""

import asyncio
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta
from itertools import pairwise, takewhile
from typing import TYPE_CHECKING

from hitl_tui.conventions import calls_of
from hitl_tui.desk.reading import Reading
from hitl_tui.model import Entry, Judgement, Pause, Refused, Ruling, State, Task, Thread
from hitl_tui.policy.combine import combine
from hitl_tui.policy.handlers import Handler, consult, no_answer
from hitl_tui.settings import Settings

if TYPE_CHECKING:
    from hitl_tui.policy.rules import Rules

SINCE = "since"
CLOCK_SLACK = timedelta(seconds=5)
AUTOMATIC = ("rule: ", "handler: ")
Waiting = tuple[Thread, Pause]


class Judge:
    def __init__(self, desk: Reading) -> None:
        self.desk = desk
        self.handlers: list[Handler] = []  # passed in code
        self.rules: Rules | None = None
        self.version = 0  # rises when the settings or the code change
        self._checked = -1
        self.take_rules(desk.settings)

    def take_rules(self, settings: Settings) -> None:
        rules = None
        if settings.rules:
            from hitl_tui.policy.rules import Rules

            rules = Rules(settings.rules, settings.file, settings.root)
        self.rules = rules
        self.version += 1

    @property
    def has_policy(self) -> bool:
        return bool(self.rules or self.handlers or self.desk.settings.handlers)

    async def check(self) -> None:
        """Raise Refused if a handler that hitl.toml names does not import."""
        version = self.version
        if version != self._checked and not self.desk.settings.read_only:
            for spec in self.desk.settings.handlers:
                await self.desk.graphs.runner.ask("find_handler", spec=spec)
        self._checked = version

    async def judge(
        self,
        waiting: Sequence[Waiting],
        more: Sequence[Handler] | None = (),
        keep: bool = True,
        arrivals: Mapping[str, datetime] = {},
    ) -> None:
        """Sets each pause's `judgement`. With keep=False nothing at all is written.

        None for `more` leaves all handlers out. `arrivals` has, by mark, a time by our own clock
        at which a pause was not there yet.
        """
        version = self.version
        for _, pause in waiting:
            pause.judgement = Judgement(version=version)
        waiting = [(t, pause) for t, pause in waiting if _may_be_judged(pause)]
        if not (waiting and (self.has_policy or more)):
            return
        decided = await self.desk.journal.standings({pause.thread_id for _, pause in waiting})
        doubts: dict[str, list[str]] = {}
        now, notes = datetime.now(UTC), []
        for (thread, pause), rulings in zip(
            waiting, await self._rulings(waiting, more, doubts), strict=True
        ):
            doubt = "; ".join(dict.fromkeys(doubts.get(pause.id, ())))
            if not any(rulings):
                pause.judgement = Judgement(why=doubt, version=version)
                continue
            standing = decided.get(thread.id)
            entries = (
                await self.desk.journal.entries(thread.id) if standing and standing.settled else []
            )
            since = pause.paused_at
            if any(ruling.after for each in rulings for ruling in each):
                if noted := standing.notes.get((pause.mark, SINCE)) if standing else None:
                    since = datetime.fromisoformat(noted)
                elif _is_time_unknown(pause, entries, arrivals.get(pause.mark), now):
                    since = now
                    notes.append((thread.id, pause.mark, SINCE, now.isoformat()))
            pause.judgement = judgement = combine(pause, rulings, since, now)
            judgement.version = version
            if judgement.decision and (why := self._obstacle(thread, pause, entries)):
                judgement.decision, judgement.why = None, f"{judgement.by}: {why}"
            elif not judgement.decision:
                judgement.why = judgement.why or doubt
        if notes and keep and not self.desk.settings.read_only:
            await self.desk.journal.note(*notes)

    def _obstacle(self, thread: Thread, pause: Pause, entries: list[Entry]) -> str:
        assert pause.judgement and pause.judgement.decision
        if (turns := _in_a_row(entries)) >= self.desk.settings.most_in_a_row:
            return (
                f"this run was decided automatically {turns} times in a row, and may be in a loop."
            )
        try:
            if self.desk.graphs.can_load:
                self.desk.graphs.require(thread)
            return self.desk.planner(thread, pause).plan(pause.judgement.decision).needs_force
        except Refused as error:
            return str(error)

    async def _rulings(
        self,
        waiting: Sequence[Waiting],
        more: Sequence[Handler] | None,
        doubts: dict[str, list[str]],
    ) -> list[list[list[Ruling]]]:
        """For each pause, for each of its calls."""
        rules, found = self.rules, []
        states: Sequence[State | None] = [None] * len(waiting)
        if rules and rules.reads_state:
            states = await self.desk.states(waiting)
        for number, ((_, pause), state) in enumerate(zip(waiting, states, strict=True)):
            found.append(
                rules.rulings(pause, state, doubts.setdefault(pause.id, []))
                if rules
                else [[] for _ in calls_of(pause) or [0]]
            )
            if number % 50 == 49:
                await asyncio.sleep(0)
        if more is not None and (more or self.handlers or self.desk.settings.handlers):
            turns = asyncio.Semaphore(self.desk.settings.concurrency)
            given = await asyncio.gather(
                *(self._consult(pause, more, turns) for _, pause in waiting)
            )
            found = [
                [each + extra for each in calls] for calls, extra in zip(found, given, strict=True)
            ]
        return found

    async def _consult(
        self, pause: Pause, more: Sequence[Handler], turns: asyncio.Semaphore
    ) -> list[Ruling]:
        settings, found = self.desk.settings, []
        seconds = settings.handler_seconds
        async with turns:
            for handler in (*self.handlers, *more):
                found.append(
                    await consult(handler, getattr(handler, "__name__", "in code"), pause, seconds)
                )
            for spec in settings.handlers:
                try:
                    await self.desk.graphs.runner.ask("find_handler", spec=spec)
                    asking = self.desk.graphs.runner.ask(
                        "consult", spec=spec, pause=pause.model_dump(mode="json"), seconds=seconds
                    )
                    # A handler may block the runner's loop, and the runner's own timeout with it.
                    given = await asyncio.wait_for(asking, seconds + 5)
                    found.append(given and Ruling(**given))
                except (Refused, TimeoutError) as error:
                    found.append(no_answer(f"handler: {spec}", str(error) or "it hangs"))
        return [ruling for ruling in found if ruling]

    async def before_approval(self, waiting: Sequence[Waiting], with_handlers: bool) -> None:
        """Before a person approves: what is rejected, of these pauses and of their calls."""
        has_handlers = with_handlers and (self.handlers or self.desk.settings.handlers)
        stale = [
            (t, p) for t, p in waiting if not p.judgement or p.judgement.version != self.version
        ]
        if has_handlers or (self.rules and self.rules.can_reject):
            await self.judge(stale, () if with_handlers else None, keep=False)
        else:
            for _, pause in stale:
                pause.judgement = None

    async def replay(self) -> list[tuple[Entry, Judgement]]:
        """What the rules would have made of each pause that a person decided, at that moment."""
        entries = [
            e
            for e in await self.desk.log()
            if e.kind and not e.by.startswith(AUTOMATIC) and not e.sealed
        ]
        waiting = [_as_it_was(entry) for entry in entries if entry.decision != "retry"]
        entries = [entry for entry in entries if entry.decision != "retry"]
        rulings = await self._rulings(waiting, (), {})
        return [
            (entry, combine(pause, found, pause.paused_at, entry.at))
            for entry, (_, pause), found in zip(entries, waiting, rulings, strict=True)
        ]


def _may_be_judged(pause: Pause) -> bool:
    return pause.kind in ("question", "breakpoint", "failed") and not (
        pause.problem or pause.archived
    )


def _is_time_unknown(
    pause: Pause, entries: list[Entry], absent_at: datetime | None, now: datetime
) -> bool:
    """Whether a deadline must count from when the pause is first seen, and not from its rows."""
    # Rows give a node's later questions the time of its first.
    is_later = pause.answers or any(e.task_id and e.task_id == pause.task_id for e in entries)
    # The application's clock may differ from ours, or its node may have been slow to ask.
    is_early = absent_at and pause.paused_at < absent_at - CLOCK_SLACK
    return bool(is_later or is_early or pause.paused_at > now + CLOCK_SLACK)


def _in_a_row(entries: list[Entry]) -> int:
    """Automatic decisions since a person's, or the run's end. Parallel questions count once."""
    latest = takewhile(
        lambda e: e.by.startswith(AUTOMATIC) and e.outcome not in ("finished", "stopped"),
        reversed(entries),
    )
    turns = [entry for entry in latest if entry.outcome != "refused"][::-1]
    return bool(turns) + sum(later.others >= earlier.others for earlier, later in pairwise(turns))


def _as_it_was(entry: Entry) -> Waiting:
    assert entry.kind
    at = entry.inner_checkpoint_id or entry.checkpoint_id
    pause = Pause(
        id=entry.pause_id or "",
        thread_id=entry.thread_id,
        graph=entry.graph,
        kind=entry.kind,
        kind_in_rows=entry.kind,
        head=entry.checkpoint_id,
        checkpoint_id=at,
        tasks=[Task(node=(entry.node or "").rpartition("/")[2], key="", ns="", checkpoint_id=at)],
        paused_at=entry.paused_at or entry.at,
        value=entry.shown,
        response_schema=entry.response_schema,
    )
    return Thread(entry.thread_id, "", pause.paused_at, 0, entry.graph), pause
