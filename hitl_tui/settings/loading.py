"""Gathers the settings from langgraph.json, hitl.toml and the command line."""

import json
import os
import re
import sys
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from hitl_tui.file_watch import file_stamp
from hitl_tui.model import Refused
from hitl_tui.model.redact import learn_secrets, without_password
from hitl_tui.model.text import parse_json, path_of
from hitl_tui.settings.tables import GraphSettings, OwnFile, ServerFile, Settings, read_text

OWN_FILE, SERVER_FILE = "hitl.toml", "langgraph.json"
GENERIC_NAMES = ("graph", "app", "builder", "workflow")


def load(
    *,
    db: str | None = None,
    server: str | None = None,
    graphs: Sequence[str] = (),
    config: str | None = None,
    python: str | None = None,
    read_only: bool = False,
) -> Settings:
    given = path_of(config).absolute() if config else None
    if given and not given.is_file():
        raise Refused(f"There is no settings file at {given}.")
    root = given.parent if given else _project_folder()
    own_file = given if given and not _is_json(given) else root / OWN_FILE
    server_file = given if given and _is_json(given) else root / SERVER_FILE
    files = root, own_file, server_file, Path.cwd()
    return _Given(*files, db, server, _named(graphs), python, read_only).read()


@dataclass(frozen=True)
class _Given:
    """Where the settings are, and what overrides them. They can be read again from this."""

    root: Path
    own_file: Path
    server_file: Path
    folder: Path  # where the command was given
    db: str | None
    server: str | None
    graphs: dict[str, str]
    python: str | None
    read_only: bool

    def read(self) -> Settings:
        stamps = {str(file): file_stamp(str(file)) for file in (self.own_file, self.server_file)}
        own, project = _parse(OwnFile, self.own_file), _parse(ServerFile, self.server_file)
        if isinstance(project.env, str):
            stamps[str(self.root / project.env)] = file_stamp(str(self.root / project.env))

        for name, spec in project.graphs.items():
            graph = own.graphs.setdefault(name, GraphSettings())
            graph.path = graph.path or spec
        for name, spec in self.graphs.items():
            own.graphs.setdefault(name, GraphSettings()).path = spec
        for graph in own.graphs.values():
            learn_secrets(graph.model_dump(include={"configurable", "context", "headers"}))
        learn_secrets(os.environ)
        if self.db and self.server:
            raise Refused("Give --db or --server, not both.")
        server = self.server or (None if self.db else own.server)
        if server and not server.startswith(("http://", "https://")):
            raise Refused("The server must be given as a URL, such as http://127.0.0.1:2024.")
        own.db = server or self.db or own.db
        if not server and own.db.startswith(("http://", "https://")):
            raise Refused("The database is an HTTP address. An Agent Server goes in --server.")
        own.python = _interpreter(
            self.python or own.python, self.folder if self.python else self.root
        )
        return Settings(
            **vars(own),
            root=self.root,
            file=self.own_file,
            project=project,
            db_folder=self.folder if self.db else self.root,
            read_only=self.read_only,
            stamps=stamps,
            read_again=self.read,
        )


def _project_folder() -> Path:
    here = Path.cwd()
    for folder in (here, *here.parents):
        if (folder / OWN_FILE).is_file() or (folder / SERVER_FILE).is_file():
            return folder
        # Settings name code to run, so they are not taken from outside the project.
        if (folder / ".git").exists() or not _is_ours(folder.parent):
            break
    return here


def _is_ours(folder: Path) -> bool:
    return os.name == "nt" or not folder.stat().st_mode & 0o002


def _is_json(path: Path) -> bool:
    return path.suffix.lower() == ".json"


M = TypeVar("M", bound=BaseModel)


def _parse(model: type[M], path: Path) -> M:
    if not path.exists():
        return model()
    text = read_text(path)
    try:
        data = parse_json(text, str(path)) if _is_json(path) else tomllib.loads(text)
        return model.model_validate(data)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        hint = " A path with backslashes goes in 'single quotes'." * ("\\" in text)
        raise Refused(f"{path} is not valid TOML: {error}.{hint}") from None
    except ValidationError as error:
        first = max(error.errors(), key=lambda found: found["type"] == "extra_forbidden")
        steps = (
            f" (number {step + 1})" if isinstance(step, int) else f".{step}"
            for step in first["loc"]
        )
        place = "".join(steps).removeprefix(".") or "the top level"
        cause = (
            "there is no such setting"
            if first["type"] == "extra_forbidden"
            else first["msg"].removeprefix("Value error, ")
        )
        raise Refused(f"{path}, at {place}: {cause}.") from None


def _named(options: Sequence[str]) -> dict[str, str]:
    named: dict[str, str] = {}
    for option in options:
        name, spec = option.split("=", 1) if "=" in option.partition("://")[0] else ("", option)
        if spec.startswith(("http://", "https://")):
            named[name or "agent"] = spec
            continue
        target, _, attribute = spec.rpartition(":")
        if not target or not attribute.replace(".", "").isidentifier():
            raise Refused(
                f"--graph {json.dumps(without_password(option))} must look like"
                " NAME=file.py:attr or NAME=package.module:attr."
            )
        stem = target.rpartition(".")[2]
        if re.search(r"\.(py|[cm]?[jt]sx?)$|/", target):
            file = path_of(target).absolute()
            spec, stem = f"{file}:{attribute}", file.stem
        name = name or (stem if attribute in GENERIC_NAMES else attribute)
        if named.setdefault(name, spec) != spec:
            raise Refused(f"Two graphs are named {name}. Name each: --graph NAME=SPEC.")
    return named


def _interpreter(given: str | None, folder: Path) -> str:
    if given:
        return str(folder / path_of(given)) if Path(given).name != given else given
    own = folder / ".venv" / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    return str(own) if own.exists() else sys.executable
