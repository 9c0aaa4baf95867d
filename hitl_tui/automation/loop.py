"""The loop of both the app and `watch`: it keeps the inbox live, applies rules, and notifies."""

import asyncio
from functools import partial

from hitl_tui.automation.auto_continue import by_rule, start
from hitl_tui.automation.autopilot import Autopilot
from hitl_tui.automation.notify import People, masked_summary
from hitl_tui.desk.committing import Committing
from hitl_tui.desk.outcome import refusal
from hitl_tui.inbox.inbox import POLL_SECONDS, Inbox
from hitl_tui.inbox.outbox import Outbox
from hitl_tui.model import Detail, Notice, OnNews, Pause, Refused, Result
from hitl_tui.model.text import count


class Loop:
    def __init__(self, desk: Committing, tell: OnNews, is_attended: bool) -> None:
        """If a person attends, they are asked about the backlog, and nobody is notified."""
        self._desk, self._tell = desk, tell
        self.inbox = Inbox(desk, lambda: tell(None))
        detail: Detail = "tokens" if is_attended else "remarks"
        self.outbox = Outbox(desk, partial(start, desk), tell, detail)
        self.rules = Autopilot(desk, self.inbox, asks_about_backlog=is_attended)
        self._people = None if is_attended else People(desk, lambda text: tell(Notice(text=text)))
        self._told: set[str] = set()

    @property
    def problem(self) -> str | None:
        if self.inbox.problem:
            return f"Not live: {self.inbox.problem}"
        if self.rules.problem:
            return f"Rules have stopped: {self.rules.problem}"
        return next(iter(self._desk.graphs.problems), None) if self._desk.judge.has_policy else None

    async def run(self) -> None:
        """Until it is cancelled. The inbox has a task of its own, as a handler may be slow."""
        tasks = [*map(asyncio.ensure_future, (self.inbox.watch(), self._keep_stepping()))]
        try:
            await asyncio.gather(*tasks)
        finally:
            for task in tasks:
                task.cancel()
            if self._people:
                self._people.stop()

    async def _keep_stepping(self) -> None:
        while not self._desk.settings.read_only:
            await self.step()
            if self._people:
                self._people.keep_telling(self._for_people)
            await asyncio.sleep(POLL_SECONDS if self._desk.judge.has_policy else 0.5)

    async def run_once(self) -> None:
        """Applies the rules until no decision is due, and then notifies."""
        while True:
            was_idle = self.outbox.is_idle
            await self.inbox.poll(now=True)
            await self.step()
            is_done = self.inbox.problem or self.rules.problem or self.inbox.is_classified
            if was_idle and self.outbox.is_idle and is_done:
                break
            await asyncio.sleep(POLL_SECONDS)
        if self._people:
            await self._people.tell(self._for_people)

    async def step(self) -> None:
        if self.outbox.error:
            raise self.outbox.error
        if self.outbox.taken and self.outbox.is_idle:  # The inbox has dropped the others.
            self.outbox.taken &= {item.id for item in self.inbox.items}
        due = await self.rules.step()
        for pause in (p for p in self.rules.judged if p.judgement and p.judgement.why):
            self._tell(Notice(text=masked_summary(pause), pause=pause))
        proposals, actors = [], {}
        for pause in due:
            try:
                proposal, actors[pause.id] = await by_rule(self._desk, pause)
                proposals.append(proposal)
            except Refused as error:  # The settings have changed since the pause was judged.
                self._report(pause, refusal(error, pause.thread_id))
        what = due[0].summary if len(due) == 1 else count(len(due), "pause")
        self.outbox.send(f"By rule: {what}", proposals, actors=actors, report=self._report)
        problem = self.problem
        if problem and problem not in self._told:  # Each is said once, even if they alternate.
            self._told.add(problem)
            self._tell(Notice(text=problem))
        elif self._told and not problem:
            self._told.clear()
            self._tell(Notice(text="Live again."))

    def _report(self, pause: Pause, result: Result | None) -> None:
        self.rules.report(pause, result)
        if result:
            self._tell(Notice(text=masked_summary(pause), pause=pause, result=result))

    def _for_people(self) -> list[Pause]:
        pauses = self.inbox.pauses()
        if self.inbox.is_classified and not self._desk.judge.has_policy:
            return pauses
        return [pause for pause in pauses if pause.judgement and not pause.judgement.decision]
