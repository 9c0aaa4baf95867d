"""Keeps a desk's settings, rules and code the same as those on disk."""

from hitl_tui.backends.base import locate
from hitl_tui.batcher import Batcher
from hitl_tui.desk.graphs import Graphs
from hitl_tui.desk.judge import Judge
from hitl_tui.model import Refused
from hitl_tui.settings import Settings


class Freshness:
    def __init__(self, settings: Settings, graphs: Graphs, judge: Judge) -> None:
        self._settings, self._graphs, self._judge = settings, graphs, judge
        self._check = Batcher(self._check_for_all)

    async def ensure(self) -> None:
        """Reloads whatever has changed. Raises Refused for as long as the settings do not load."""
        await self._check(None)

    def reload_code(self) -> None:
        """Runs in flight finish on the old code."""
        self._graphs.reload()
        self._judge.version += 1  # Handlers are code too, so their judgements are out of date.

    async def _check_for_all(self, askers: list[None]) -> list[None]:
        if self._settings.are_outdated:
            await self._read_settings()
        if any([await runner.has_code_changed() for runner in self._graphs.local.all]):
            self.reload_code()
        return askers

    async def _read_settings(self) -> None:
        settings, fresh = self._settings, self._settings.read_again()
        for path, stamp in settings.stamps.items():
            if stamp and path in fresh.stamps and not fresh.stamps[path]:
                raise Refused(f"{path} is gone. Put it back, or start hitl-tui again.")
        if locate(fresh) != locate(settings):
            raise Refused(f"{settings.file} now names another database. Start hitl-tui again.")
        fresh.environment()  # This refuses an unreadable .env before anything is changed.
        self._judge.take_rules(fresh)
        vars(settings).update(vars(fresh))  # Every part of the desk shares this one object.
        runners = self._graphs.local.all
        if self._graphs.problems or any(runner.have_settings_changed() for runner in runners):
            self.reload_code()
        await self._graphs.find_names()
