"""Gathers the settings from langgraph.json, hitl.toml and the command line."""

import json
import os
import re
import sys
import tomllib
from collections.abc import Mapping, Sequence
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from hitl_tui.file_watch import file_stamp
from hitl_tui.model import Refused
from hitl_tui.model.redact import learn_secrets, without_password
from hitl_tui.model.text import parse_json, path_of
from hitl_tui.settings.tables import GraphSettings, OwnFile, ServerFile, Settings, read_text

OWN_FILE, SERVER_FILE = "hitl.toml", "langgraph.json"
PYTHON_IN_ENVIRONMENT, LANGGRAPH_IN_ENVIRONMENT = (
    ("Scripts/python.exe", "Lib/site-packages/langgraph")
    if os.name == "nt"
    else ("bin/python", "lib/python*/site-packages/langgraph")
)
GENERIC_NAMES = ("graph", "app", "builder", "workflow")


def load(
    *,
    db: str | PathLike[str] | None = None,
    server: str | None = None,
    graphs: Mapping[str, str] | Sequence[str] = (),
    config: str | PathLike[str] | None = None,
    python: str | None = None,
    read_only: bool = False,
) -> Settings:
    given = path_of(str(config)).absolute() if config else None
    if given and not given.is_file():
        raise Refused(f"There is no settings file at {given}.")
    root = given.parent if given else _project_folder()
    own_file = given if given and not _is_json(given) else root / OWN_FILE
    server_file = given if given and _is_json(given) else root / SERVER_FILE
    specs = [*map("=".join, graphs.items())] if isinstance(graphs, Mapping) else graphs or ()
    named, folder = _named(specs), Path.cwd()

    def read() -> Settings:
        stamps = {str(file): file_stamp(str(file)) for file in (own_file, server_file)}
        own, project = _parse(OwnFile, own_file), _parse(ServerFile, server_file)
        if isinstance(project.env, str):
            stamps[str(root / project.env)] = file_stamp(str(root / project.env))

        for name, spec in project.graphs.items():
            graph = own.graphs.setdefault(name, GraphSettings())
            graph.path = graph.path or spec
        for name, spec in named.items():
            own.graphs.setdefault(name, GraphSettings()).path = spec
        for graph in own.graphs.values():
            learn_secrets(
                graph.model_dump(include={"configurable", "context", "headers", "metadata"})
            )
        learn_secrets(os.environ)
        if db and server:
            raise Refused("Give --db or --server, not both.")
        url = server or (None if db else own.server)
        if url and not url.startswith(("http://", "https://")):
            raise Refused("The server must be given as a URL, such as http://127.0.0.1:2024.")
        own.db = url or str(db or own.db)
        if not url and own.db.startswith(("http://", "https://")):
            raise Refused("The database is an HTTP address. An Agent Server goes in --server.")
        own.python = _interpreter(python or own.python, folder if python else root)
        return Settings(
            **vars(own),
            root=root,
            file=own_file,
            project=project,
            db_folder=folder if db else root,
            read_only=read_only,
            stamps=stamps,
            read_again=read,
        )

    return read()


def _project_folder() -> Path:
    here = Path.cwd()
    for folder in (here, *here.parents):
        if (folder / OWN_FILE).is_file() or (folder / SERVER_FILE).is_file():
            return folder
        # Settings name code to run, so they are not taken from outside the project.
        is_open_to_all = os.name != "nt" and folder.parent.stat().st_mode & 0o002
        if (folder / ".git").exists() or is_open_to_all:
            break
    return here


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
        steps = (f" (number {s + 1})" if isinstance(s, int) else f".{s}" for s in first["loc"])
        place = "".join(steps).removeprefix(".") or "the top level"
        cause = first["msg"].removeprefix("Value error, ")
        cause = "there is no such setting" if first["type"] == "extra_forbidden" else cause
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
            shown = json.dumps(without_password(option))
            raise Refused(f"--graph {shown} must look like NAME=file.py:attr or NAME=module:attr.")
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
    above = (folder, *folder.parents)
    repository = next((n for n, each in enumerate(above) if (each / ".git").exists()), 0)
    others = [each / ".venv" for each in above[1 : repository + 1]]
    others += map(Path, filter(None, map(os.environ.get, ("VIRTUAL_ENV", "CONDA_PREFIX"))))
    # Those others may be there for another purpose, as conda's base environment is.
    with_langgraph = (env for env in others if any(env.glob(LANGGRAPH_IN_ENVIRONMENT)))
    pythons = (env / PYTHON_IN_ENVIRONMENT for env in chain([folder / ".venv"], with_langgraph))
    return str(next(filter(Path.exists, pythons), sys.executable))
