"""Adds to hitl.toml, and to the settings in use."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import tomlkit

from hitl_tui.model import Refused
from hitl_tui.settings.tables import NodeSettings, RuleSettings, Settings, read_text


def remember(settings: Settings, graph: str, node: str, values: dict[str, Any]) -> None:
    """A value of None removes its setting."""
    path = settings.graphs[graph].path
    with _editing(settings.file) as table:
        for depth, key in enumerate(("graphs", graph, "nodes", node)):
            if key not in table:
                inline = isinstance(table, tomlkit.items.InlineTable)
                table[key] = tomlkit.inline_table() if inline else tomlkit.table(depth < 3)
            table = table[key]
            # The graph was named with --graph alone, which the next command may lack.
            is_unnamed = depth == 1 and "path" not in table and graph not in settings.project.graphs
            if is_unnamed and path and "://" not in path:  # A URL may hold a secret.
                table["path"] = path.removeprefix(f"{settings.root}{os.sep}")
        for key, value in values.items():
            if isinstance(value, dict):
                value, fields = tomlkit.inline_table(), value
                value.update(fields)
            if value is None:
                table.pop(key, None)
            else:
                table[key] = value
    nodes = settings.graphs[graph].nodes
    nodes[node] = nodes.get(node, NodeSettings()).model_copy(update=values)


def add_rule(settings: Settings, rule: RuleSettings) -> None:
    fields = rule.model_dump(exclude_unset=True)
    is_literal = rule.when.isprintable() and "'" not in rule.when
    fields["when"] = tomlkit.string(rule.when, literal=is_literal)
    with _editing(settings.file) as document:
        document.setdefault("rules", tomlkit.aot()).append(fields)


@contextmanager
def _editing(path: Path) -> Iterator[Any]:
    """hitl.toml, with its comments and layout kept. It is replaced whole, or not at all."""
    try:
        document = tomlkit.parse(read_text(path) if path.exists() else "")
        yield document
        file = path.resolve()
        temporary = file.with_name(f".{file.name}.{os.getpid()}")
        temporary.touch(file.stat().st_mode & 0o777 if file.exists() else 0o666)
        ending = "\r\n" if file.exists() and b"\r\n" in file.read_bytes() else "\n"
        temporary.write_text(tomlkit.dumps(document), encoding="utf-8", newline=ending)
        temporary.replace(file)
    except (OSError, ValueError) as error:
        raise Refused(f"Cannot update {path}: {error}") from None
