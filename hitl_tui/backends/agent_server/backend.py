"""The server's SDK is slow to import, so that waits for an address of this kind."""

import hashlib
from pathlib import Path

from platformdirs import user_state_path

from hitl_tui.backends.base import Backend
from hitl_tui.backends.sqlite.journal import SqliteStore
from hitl_tui.checkpoints.source import Source, Unlocker
from hitl_tui.journal.sql import SqlJournal
from hitl_tui.model import Refused
from hitl_tui.settings import Settings


class AgentServer(Backend):
    def __init__(self, address: str, settings: Settings) -> None:
        from hitl_tui.backends.agent_server.runner import ServerRunner
        from hitl_tui.backends.agent_server.source import ServerSource

        self.address = address
        # The server has no room for a journal, so each user keeps one in their state folder.
        key = hashlib.sha256(self.name.replace("localhost", "127.0.0.1").encode()).hexdigest()[:16]
        try:
            anchor = user_state_path("hitl-tui", ensure_exists=True) / f"server-{key}"
            anchor.touch(mode=0o600)
        except OSError as error:
            raise Refused(f"Cannot keep a journal for the server: {error}") from None
        self.journal = SqlJournal(SqliteStore(anchor))
        self._source = ServerSource(address, self.name)
        self.runner = ServerRunner(settings, self._source)

    @staticmethod
    def address_of(given: str, folder: Path) -> str | None:
        return given.rstrip("/") if given.startswith(("http://", "https://")) else None

    def source(self, unlock: Unlocker) -> Source:
        return self._source
