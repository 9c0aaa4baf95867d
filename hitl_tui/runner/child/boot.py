"""Starts the child in the project's interpreter, where hitl-tui need not be installed."""

import importlib.util
import shlex
import sys
from importlib import metadata
from pathlib import Path


def install(packages: str) -> str:
    """The command for this interpreter. An environment that uv made has no pip."""
    python = shlex.quote(sys.executable)
    has_pip = importlib.util.find_spec("pip")
    tool = f"{python} -m pip install" if has_pip else f"uv pip install --python {python}"
    return f"{tool} {packages}"


def boot() -> None:
    try:
        version = metadata.version("langgraph")
        if [int(part) for part in version.split(".")[:2]] < [1, 3]:
            sys.exit(
                f"{sys.executable} has LangGraph {version}, and deciding needs 1.3. Upgrade the"
                " project's pins, or name another environment with --python."
            )
        metadata.version("langgraph-checkpoint-sqlite")
    except metadata.PackageNotFoundError as error:
        command = install("langgraph langgraph-checkpoint-sqlite")
        sys.exit(f"{sys.executable} has no {error.name}. Run: {command}")

    # By path, because our site-packages on sys.path would shadow the project's own versions.
    spec = importlib.util.spec_from_file_location(
        "hitl_tui", Path(__file__).parents[2] / "__init__.py"
    )
    assert spec and spec.loader
    sys.modules["hitl_tui"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["hitl_tui"])

    from hitl_tui.runner.child.server import serve

    serve()


if __name__ == "__main__":
    boot()
