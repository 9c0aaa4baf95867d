"""What a child process is told of the project, when it starts."""

from typing import Any

from hitl_tui.model import Model


class GraphSpec(Model):
    path: str
    store: str | None = None
    context: dict[str, Any] | str | None = None
    configurable: dict[str, Any] = {}
    secrets: list[str] = []  # The keys of `configurable` that must not be stored with a thread.
    recursion_limit: int | None = None
    headers: dict[str, str] = {}
    resume: str = "state"


class Project(Model):
    root: str
    db: str
    driver: str | None  # See `Backend.drivers`.
    graph_class: str  # For a Python child: the `module:Class` that loads each graph.
    graphs: dict[str, GraphSpec]
    dependencies: list[str] = []
    store: dict[str, Any] | None = None
    checkpointer: dict[str, Any] | None = None
