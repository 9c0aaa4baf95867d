"""What the project's environment must have. This imports nothing that it might lack."""

import importlib.util
import shlex
import sys
from importlib import metadata


class Unsupported(Exception):
    """The child cannot work in this environment."""


def unsupported(what: str) -> str:
    names = "langgraph", "langgraph-checkpoint", "langgraph-prebuilt", "langchain-core"
    versions = ", ".join(f"{name} {metadata.version(name)}" for name in names)
    advice = "Upgrade hitl-tui, or use a LangGraph release that it supports."
    return f"{what}, with {versions}. So hitl-tui decides nothing. {advice}"


def install_command(packages: str) -> str:
    """An environment that uv made has no pip."""
    python = shlex.quote(sys.executable)
    has_pip = importlib.util.find_spec("pip")
    tool = f"{python} -m pip install" if has_pip else f"uv pip install --python {python}"
    return f"{tool} {packages}"


def check() -> None:
    try:
        version = metadata.version("langgraph")
        if [int(part) for part in version.split(".")[:2]] < [1, 3]:
            why = f"{sys.executable} has LangGraph {version}, and deciding needs 1.3."
            raise Unsupported(f"{why} Upgrade the project's pins, or name another with --python.")
        metadata.version("langgraph-checkpoint-sqlite")
    except metadata.PackageNotFoundError as error:
        command = install_command("langgraph langgraph-checkpoint-sqlite")
        raise Unsupported(f"{sys.executable} has no {error.name}. Run: {command}") from None
