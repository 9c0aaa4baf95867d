"""psycopg is an extra, so the modules that need it are imported only when they are used."""

from pathlib import Path

from hitl_tui.backends.base import Backend
from hitl_tui.backends.postgres.address import postgres_url
from hitl_tui.checkpoints.source import Source, Unlocker
from hitl_tui.journal.sql import SqlJournal
from hitl_tui.settings import Settings


class Postgres(Backend):
    drivers = {"Python": "hitl_tui.backends.postgres.database:PostgresDatabase"}

    def __init__(self, address: str, settings: Settings) -> None:
        from hitl_tui.backends.postgres.journal import PostgresStore

        self.address = address
        self.journal = SqlJournal(PostgresStore(address, self.name))

    @staticmethod
    def address_of(given: str, folder: Path) -> str | None:
        return postgres_url(given)

    def source(self, unlock: Unlocker) -> Source:
        from hitl_tui.backends.postgres.source import PostgresSource

        return PostgresSource(self.address, self.name, unlock)
