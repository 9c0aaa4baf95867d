import re
from pathlib import Path

from hitl_tui.backends.base import Backend
from hitl_tui.backends.sqlite.journal import SqliteStore
from hitl_tui.backends.sqlite.source import SqliteSource
from hitl_tui.checkpoints.source import Source, Unlocker
from hitl_tui.journal.sql import SqlJournal
from hitl_tui.model import Refused
from hitl_tui.model.text import path_of
from hitl_tui.settings import Settings


class Sqlite(Backend):
    drivers = {"Python": "hitl_tui.backends.sqlite.database:SqliteDatabase", "JavaScript": "sqlite"}

    def __init__(self, address: str, settings: Settings) -> None:
        self.address, self.journal = address, SqlJournal(SqliteStore(Path(address)))

    @staticmethod
    def address_of(given: str, folder: Path) -> str | None:
        scheme, is_url, rest = given.partition("://")
        if is_url and scheme.partition("+")[0] != "sqlite":
            return None
        if not is_url and re.search(r":[^/\\]+@", given):  # As a path, it would be shown in full.
            raise Refused("This looks like a mistyped URL. Write postgresql://USER:PASS@HOST/NAME.")
        # The query of a URL holds its driver's options.
        path = re.sub(r"\?\w+=.*", "", rest.removeprefix("/")) if is_url else given
        if path in ("", ":memory:"):
            raise Refused("An in-memory database cannot be shared. Give the path of a SQLite file.")
        # It is resolved, so that every way to name the file leads to the same journal.
        return str((folder / path_of(path)).resolve())

    def source(self, unlock: Unlocker) -> Source:
        return SqliteSource(Path(self.address), unlock)
