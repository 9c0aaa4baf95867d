"""The desk on this machine: the parts, put together as `interface.Desk`."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Self

from hitl_tui.automation import always, auto_continue
from hitl_tui.automation.loop import Loop
from hitl_tui.desk import doctor, drafts
from hitl_tui.desk.bulk import send_all
from hitl_tui.desk.committing import Committing
from hitl_tui.inbox.filters import Item, select_entries, select_items
from hitl_tui.inbox.inbox import arrivals
from hitl_tui.model import WAITING_FOR_RUNS, Notice, OnNews
from hitl_tui.model.decisions import Judgement
from hitl_tui.model.errors import Refused
from hitl_tui.model.pauses import Pause
from hitl_tui.model.reports import DeskInfo
from hitl_tui.model.results import NOBODY, Entry, Listener, OnResult, Proposal
from hitl_tui.policy.handlers import Handler
from hitl_tui.settings import Settings


class LocalDesk(Committing):
    examine, arrivals, start = doctor.examine, arrivals, auto_continue.start
    draft, state_draft, input_draft = drafts.of_answer, drafts.of_state, drafts.of_input
    update_draft = drafts.of_update
    value_for, check_arguments = drafts.value_for, drafts.check_arguments
    draft_rule, rule_matches = always.draft_rule, always.rule_matches
    matched_by, add_rule = always.matched_by, always.add_rule

    def __init__(self, settings: Settings, handlers: Sequence[Handler] = ()) -> None:
        super().__init__(settings)
        self.judge.handlers += handlers

    async def __aenter__(self) -> Self:
        self.is_closed = False
        await self.graphs.find_names()
        return self

    @property
    def info(self) -> DeskInfo:
        own = {"database": self.backend.name, "graphs": self.graphs.names}
        return DeskInfo(**vars(self.settings) | own, is_running=bool(self.in_flight))

    async def check(self, handlers: bool = True) -> None:
        await self.source.check()
        if handlers:
            await self.judge.check()

    def warm_up(self) -> None:
        self.graphs.warm_up()

    async def load_graphs(self, anew: bool = False) -> list[str]:
        if anew:
            self.freshness.reload_code()
        await self.graphs.load()
        return self.graphs.problems

    async def pauses(self, archived: bool = False, query: str = "") -> list[Pause]:
        select_items([], query)  # A mistake in the query shows before the scan.
        pauses = await self.all_pauses()
        if query:
            return [item.pause for item in select_items([*map(Item, pauses)], query, not archived)]
        return [pause for pause in pauses if archived or not pause.archived]

    async def find(self, pause_id: str, judged: bool = False) -> Pause:
        pause = await super().find(pause_id)
        return (await self.judge.judge([pause], keep=False))[0] if judged else pause

    async def log(self, thread_id: str | None = None, query: str = "") -> list[Entry]:
        return select_entries(await self.entries(thread_id), query)

    async def commit_all(
        self, proposals: Sequence[Proposal], report: OnResult, listener: Listener = NOBODY
    ) -> None:
        commit = partial(self.commit, listener=listener)
        await send_all(proposals, commit, report, self.settings.concurrency)

    def live(self, tell: OnNews) -> Loop:
        return Loop(self, tell, is_attended=True)

    async def automate(self, tell: OnNews, once: bool) -> str | None:
        self.require_writable()
        loop = Loop(self, tell, is_attended=False)
        if not (self.settings.notify.urls or self.judge.has_policy):
            raise Refused(f"{self.settings.file} has no rules, handlers or [notify] to apply.")
        await self._fill(loop)
        try:
            await (loop.run_once() if once else loop.run())
        finally:
            loop.outbox.begin_no_more()
            with suppress(OSError):  # The terminal may be gone.
                tell(Notice(text=WAITING_FOR_RUNS) if self.in_flight else None)
            await loop.outbox.close()
        return loop.problem

    async def dry_run(self) -> tuple[list[Pause], list[tuple[Entry, Judgement]]]:
        loop = Loop(self, lambda news: None, is_attended=True)
        await self._fill(loop)
        await loop.rules.step(keep=False)
        if loop.rules.problem:
            raise Refused(loop.rules.problem)
        return loop.inbox.pauses(), await self.judge.replay()

    async def _fill(self, loop: Loop) -> None:
        await self.check()
        await asyncio.gather(self.graphs.load(), loop.inbox.poll())
        await loop.inbox.poll()  # This one classifies the pauses, now that the graphs are known.
        if loop.inbox.problem:
            raise Refused(loop.inbox.problem)
