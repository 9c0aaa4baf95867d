"""What hitl.toml and langgraph.json may hold."""

import getpass
import io
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, JsonValue

from hitl_tui.file_watch import file_stamp
from hitl_tui.model import Refused
from hitl_tui.model.redact import learn_secrets, secret_fields
from hitl_tui.model.text import seconds_of


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)


class NodeSettings(Table):
    # TOML has no null, so None means "not set".
    approve: JsonValue = None
    reject: JsonValue = None
    approve_update: dict[str, JsonValue] | None = None
    reject_update: dict[str, JsonValue] | None = Field(default=None, min_length=1)
    reject_stops: bool | None = None
    ignore: list[str] = []


class GraphSettings(NodeSettings):
    path: str | None = None
    store: str | None = None
    context: dict[str, Any] | str | None = None
    configurable: dict[str, Any] | str | None = None
    metadata: dict[str, Any] | None = None
    tags: list[str] | None = None
    interrupt_before: list[str] = []
    interrupt_after: list[str] = []
    recursion_limit: int | None = Field(default=None, ge=1)
    headers: dict[str, str] = {}
    resume: Literal["state", "message"] = "state"
    nodes: dict[str, NodeSettings] = {}

    @property
    def secrets(self) -> list[str]:
        """The keys of `configurable` and `metadata` that must not be stored with a thread."""
        tables = (table for table in (self.configurable, self.metadata) if isinstance(table, dict))
        return [key for table in tables for key in secret_fields(table)]


Seconds = Annotated[float, BeforeValidator(lambda given: seconds_of(str(given)))]


class RuleSettings(Table):
    name: str = Field(min_length=1)
    when: str
    action: Literal["approve", "reject", "ask"]
    message: str = ""
    value: JsonValue = None
    after: Seconds = 0


class NotifySettings(Table):
    urls: list[str] = []
    overdue: Seconds = 0


class OwnFile(Table):
    db: str = Field(default="checkpoints.db", repr=False)  # It may hold a password.
    server: str | None = None
    python: str | None = None
    operator: str | None = None
    undo_seconds: float = Field(default=3, ge=0, le=600)
    concurrency: int = Field(default=64, ge=1, le=256)
    bell: bool = False
    theme: str = "hitl-dark"
    keys: dict[str, str] = {}
    graphs: dict[str, GraphSettings] = {}
    rules: list[RuleSettings] = []
    handlers: list[str] = []
    handler_seconds: float = Field(default=10, gt=0)
    most_in_a_row: int = Field(default=25, ge=1)
    notify: NotifySettings = Field(default_factory=NotifySettings)


def _path_of(entry: Any) -> Any:
    return entry.get("path") if isinstance(entry, dict) else entry


class ServerFile(Table):
    model_config = ConfigDict(extra="ignore")

    graphs: dict[str, Annotated[str, BeforeValidator(_path_of)]] = {}
    dependencies: list[str] = []
    env: dict[str, Any] | str | None = None
    store: dict[str, Any] | None = None
    checkpointer: dict[str, Any] | None = None


class Settings(OwnFile):
    """Everything in one place. `db` is as it was typed, or is the server. Specs start at `root`."""

    root: Path
    file: Path  # The hitl.toml that is read, or would be written.
    db_folder: Path  # Where a relative `db` starts.
    project: ServerFile = Field(default_factory=ServerFile)
    read_only: bool = False
    stamps: dict[str, object] = Field(repr=False)  # Each file's size and time, when it was read.
    read_again: Callable[[], "Settings"] = Field(repr=False)

    @property
    def are_outdated(self) -> bool:
        return any(file_stamp(path) != stamp for path, stamp in self.stamps.items())

    @property
    def graph_names(self) -> list[str]:
        return [name for name, graph in self.graphs.items() if graph.path]

    @property
    def who(self) -> str:
        try:
            return self.operator or getpass.getuser()
        except (KeyError, OSError):  # In a container, the user may have no name.
            return "unnamed user"

    def environment(self) -> dict[str, str]:
        """The variables that `langgraph.json` sets for graphs."""
        env = self.project.env or {}
        given = _read_env_file(self.root / env) if isinstance(env, str) else env
        variables = {name: str(value) for name, value in given.items() if value is not None}
        learn_secrets(variables)
        for name, value in variables.items():
            if "=" in name or "\0" in name + value:
                raise Refused(
                    f"The `env` of langgraph.json cannot set {name.partition('=')[0]!r}: a variable"
                    " has no NUL character, and no = in its name. Is the file saved as UTF-8?"
                )
        return variables

    def runner_environment(self) -> dict[str, str]:
        """The whole environment of a process that runs graphs."""
        variables = self.environment()
        is_ascii = all((name + value).isascii() for name, value in variables.items())
        if not is_ascii and sys.getfilesystemencoding() != "utf-8":
            # The locale may have no é, so the variables go as UTF-8, and Python is told so.
            raw = {os.fsdecode(k.encode()): os.fsdecode(v.encode()) for k, v in variables.items()}
            variables = raw | {"PYTHONUTF8": "1"}
        return os.environ | variables


def _read_env_file(path: Path) -> dict[str, str | None]:
    from dotenv import dotenv_values

    if not path.exists():
        raise Refused(
            f"langgraph.json names the env file {path}, which does not exist. No graph is run"
            " without its environment. Create the file; it may be empty if the variables are set"
            " already."
        )
    return dotenv_values(stream=io.StringIO(read_text(path)))


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise Refused(f"Cannot read {path} as UTF-8 text: {error}") from None
