"""Starts the child in the project's interpreter, where hitl-tui need not be installed."""

import importlib.util
import sys
from importlib import metadata
from pathlib import Path

INSTALL = "pip install -U 'langgraph>=1.3' langgraph-checkpoint-sqlite"


def boot() -> None:
    try:
        metadata.version("langgraph-checkpoint-sqlite")
        version = metadata.version("langgraph")
    except metadata.PackageNotFoundError as error:
        sys.exit(f"{sys.executable} has no {error.name}. Run this there: {INSTALL}")
    if [int(part) for part in version.split(".")[:2]] < [1, 3]:
        sys.exit(f"{sys.executable} has LangGraph {version}. Run this there: {INSTALL}")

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
