"""Where threads are kept: each kind of place has its source, its journal and its runner."""

import hashlib
from pathlib import Path

from hitl_tui.journal.sqlite import SqliteStore
from hitl_tui.journal.store import Store
from hitl_tui.model import Refused
from hitl_tui.runner.runners import Runners
from hitl_tui.settings import Settings
from hitl_tui.sources.source import Source, Unlocker
from hitl_tui.sources.sqlite_source import SqliteSource


def open_place(settings: Settings, unlock: Unlocker) -> tuple[Source, Store, Runners]:
    if settings.db.startswith("postgres"):
        return _postgres(settings, unlock)
    if settings.db.startswith("http"):
        return _server(settings)
    path = Path(settings.db)
    return SqliteSource(path, unlock), SqliteStore(path), Runners(settings)


def _postgres(settings: Settings, unlock: Unlocker) -> tuple[Source, Store, Runners]:
    try:
        from psycopg import ProgrammingError, conninfo

        from hitl_tui.journal.postgres import PostgresStore
        from hitl_tui.sources.postgres_source import PostgresSource
    except ImportError:
        raise Refused(
            "PostgreSQL needs hitl-tui to be installed with its `postgres` extra."
        ) from None
    url, name = settings.address, settings.db
    try:
        conninfo.conninfo_to_dict(url)
    except ProgrammingError:  # its text would quote the password
        raise Refused(
            f"{name} is not a valid URL. Percent-encode what is special in its password."
        ) from None
    return PostgresSource(url, name, unlock), PostgresStore(url, name), Runners(settings)


def _server(settings: Settings) -> tuple[Source, Store, Runners]:
    from platformdirs import user_state_path

    from hitl_tui.server.runner import ServerRunner
    from hitl_tui.server.source import ServerSource

    # The server has no room for a journal, so it is this user's own, wherever they run from.
    name = hashlib.sha256(settings.db.replace("localhost", "127.0.0.1").encode()).hexdigest()[:16]
    try:
        anchor = user_state_path("hitl-tui", ensure_exists=True) / f"server-{name}"
        anchor.touch(mode=0o600)
    except OSError as error:
        raise Refused(f"Cannot keep a journal for the server: {error}") from None
    source = ServerSource(settings.address, settings.db)
    return source, SqliteStore(anchor), ServerRunner(settings, source)
