"""What a backend provides, and how the one for an address is found."""

from collections.abc import Mapping
from pathlib import Path
from typing import Protocol

from hitl_tui import plugins
from hitl_tui.checkpoints.source import Source, Unlocker
from hitl_tui.journal import Journal
from hitl_tui.model import Refused
from hitl_tui.model.redact import without_password
from hitl_tui.runners.protocol import RemoteRunner
from hitl_tui.settings import Settings


class Backend(Protocol):
    address: str
    journal: Journal
    # What each language's child process opens the database with. For Python, that is the
    # `module:Class` of a `Database`. A language that is left out cannot run graphs here.
    drivers: Mapping[str, str] = {}
    runner: RemoteRunner | None = None  # Set if the backend runs the graphs by itself.

    def __init__(self, address: str, settings: Settings) -> None:
        raise NotImplementedError("a backend needs a constructor that sets `address` and `journal`")

    @staticmethod
    def address_of(given: str, folder: Path) -> str | None:
        """The full form of an address that was typed in `folder`. None if it is another kind."""

    def source(self, unlock: Unlocker) -> Source: ...

    @property
    def name(self) -> str:
        return without_password(self.address) if "://" in self.address else self.address


def locate(settings: Settings) -> tuple[type[Backend], str]:
    """SQLite, which takes any text for a path, is the last by name, and so the last to be asked."""
    returns = {"address_of": str | None, "__init__": object, "source": object}
    for kind in plugins.load("hitl_tui.backends", Backend, **returns):
        if address := kind.address_of(settings.db, settings.db_folder):
            return kind, address
    scheme = settings.db.partition("://")[0]
    raise Refused(f"{scheme}:// is not supported. Give a SQLite file or a postgresql:// URL.")
