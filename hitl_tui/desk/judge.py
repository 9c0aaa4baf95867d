"""Asks the rules and handlers about pauses. It decides nothing itself."""

import asyncio
from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import pairwise, takewhile
from typing import TYPE_CHECKING

from hitl_tui.conventions import calls_of
from hitl_tui.desk.reading import Reading
from hitl_tui.model import Entry, Judgement, Pause, Refused, Ruling, State, Task, Thread
from hitl_tui.policy.combine import combine
from hitl_tui.policy.handlers import Handler, consult

if TYPE_CHECKING:
    from hitl_tui.policy.rules import Rules

SINCE = "since"
AUTOMATIC = ("rule: ", "handler: ")
Waiting = tuple[Thread, Pause]


class Judge:
    def __init__(self, desk: Reading) -> None:
        self.desk = desk
        self.handlers: list[Handler] = []  # passed in code
        self.rules: Rules | None = None
        self.read_rules()

    def read_rules(self) -> None:
        settings = self.desk.settings
        if settings.rules:
            from hitl_tui.policy.rules import Rules

            self.rules = Rules(settings.rules, settings.file, settings.root)

    @property
    def has_policy(self) -> bool:
        return bool(self.rules or self.handlers or self.desk.settings.handlers)

    async def check(self) -> None:
        """Raise Refused if a handler that hitl.toml names does not import."""
        for spec in self.desk.settings.handlers if not self.desk.settings.read_only else ():
            await self.desk.graphs.runner.ask("find_handler", spec=spec)

    async def judge(
        self, waiting: Sequence[Waiting], more: Sequence[Handler] = (), keep: bool = True
    ) -> None:
        """Sets each pause's `judgement`. With keep=False nothing at all is written."""
        for _, pause in waiting:
            pause.judgement = Judgement()
        waiting = [(thread, pause) for thread, pause in waiting if _may_be_judged(pause)]
        decided = await self.desk.journal.standings({pause.thread_id for _, pause in waiting})
        now, notes = datetime.now(UTC), []
        for (thread, pause), rulings in zip(
            waiting, await self._rulings(waiting, more), strict=True
        ):
            if not any(rulings):
                continue
            standing = decided.get(thread.id)
            entries = (
                await self.desk.journal.entries(thread.id) if standing and standing.settled else []
            )
            since = pause.paused_at
            # Rows give a node's later questions the time of its first; count from when seen.
            is_later = pause.answers or any(
                e.task_id and e.task_id == pause.task_id for e in entries
            )
            if is_later and any(ruling.after for each in rulings for ruling in each):
                noted = standing.notes.get((pause.mark, SINCE)) if standing else None
                since = datetime.fromisoformat(noted) if noted else now
                notes += [] if noted else [(thread.id, pause.mark, SINCE, now.isoformat())]
            pause.judgement = judgement = combine(pause, rulings, since, now)
            if judgement.decision and (why := self._obstacle(thread, pause, entries)):
                judgement.decision, judgement.why = None, f"{judgement.by}: {why}"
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
        self, waiting: Sequence[Waiting], more: Sequence[Handler] | None
    ) -> list[list[list[Ruling]]]:
        """For each pause, for each of its calls. None for `more` leaves all handlers out."""
        rules, found = self.rules, []
        states: Sequence[State | None] = [None] * len(waiting)
        if rules and rules.reads_state:
            states = await self.desk.states(waiting)
        for number, ((_, pause), state) in enumerate(zip(waiting, states, strict=True)):
            found.append(
                rules.rulings(pause, state) if rules else [[] for _ in calls_of(pause) or [0]]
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
                    given = await asyncio.wait_for(
                        asking, seconds + 5
                    )  # it may block its whole loop
                    found.append(given and Ruling(**given))
                except (Refused, TimeoutError) as error:
                    found.append(
                        Ruling(
                            action="ask", by=f"handler: {spec}", message=str(error) or "it hangs"
                        )
                    )
        return [ruling for ruling in found if ruling]

    async def fill(self, waiting: Sequence[Waiting]) -> None:
        """Before a person approves a batch: what the rules say of each of its calls."""
        batches = [
            (t, p) for t, p in waiting if self.rules and not p.judgement and len(calls_of(p)) > 1
        ]
        for (_, pause), rulings in zip(batches, await self._rulings(batches, None), strict=True):
            pause.judgement = combine(pause, rulings, pause.paused_at, datetime.now(UTC))

    async def replay(self) -> list[tuple[Entry, Judgement]]:
        """What the rules would have made of each pause that a person decided, at that moment."""
        entries = [
            e
            for e in await self.desk.log()
            if e.kind and not e.by.startswith(AUTOMATIC) and not e.sealed
        ]
        waiting = [_as_it_was(entry) for entry in entries if entry.decision != "retry"]
        entries = [entry for entry in entries if entry.decision != "retry"]
        rulings = await self._rulings(waiting, ())
        return [
            (entry, combine(pause, found, pause.paused_at, entry.at))
            for entry, (_, pause), found in zip(entries, waiting, rulings, strict=True)
        ]


def _may_be_judged(pause: Pause) -> bool:
    return pause.kind in ("question", "breakpoint", "failed") and not (
        pause.problem or pause.archived
    )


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
