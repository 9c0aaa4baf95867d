"""A state as a tree. Children are made when their parent opens, 200 at a time."""

import asyncio
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

from rich.text import Text
from textual.binding import Binding
from textual.widgets import Tree
from textual.widgets.tree import TreeNode

from hitl_tui.model.text import brief, count, one_line, visible
from hitl_tui.render.values import KEY, style_of, type_note

BUCKET, MOST_MATCHES = 200, 1000


class Branch(NamedTuple):
    """A value, or a range of its entries."""

    value: Any
    entries: list[tuple[str | None, Any]] | None = None


class StateTree(Tree[Branch]):
    BINDINGS = [
        Binding("j", "cursor_down", show=False),
        Binding("k", "cursor_up", show=False),
        Binding("l,right,left", "toggle_node", show=False),
    ]

    def __init__(self, **options: Any) -> None:
        super().__init__(Text(), **options)
        self.show_root, self.guide_depth = False, 2
        self._values: dict[str, Any] = {}
        self._missing: dict[str, str] = {}

    def show(self, values: dict[str, Any], missing: dict[str, str]) -> None:
        self._values, self._missing = values, missing
        self.clear()
        for name, why in missing.items():
            note = why if name == "*" else f"{name} is not shown. {why}"
            text = Text(one_line(note, 2000), "yellow")
            for line in text.wrap(self.app.console, self._room(self.root)):
                self.root.add_leaf(line)
        if not (values or missing):
            self.root.add_leaf(Text("The state is empty.", "dim"))
        self._add(self.root, list(values.items()))
        for node in self.root.children if len(values) < 6 else ():
            if node.allow_expand and node.data and len(node.data.value) < 12:
                node.expand()

    async def search(self, word: str) -> None:
        if not word:
            return self.show(self._values, self._missing)
        values = self._values
        matches = _matches(values, word.casefold(), "")
        found = await asyncio.to_thread(lambda: list(islice(matches, MOST_MATCHES + 1)))
        if values is not self._values:  # Another state has been shown meanwhile.
            return None
        self.clear()
        more = f"The first {MOST_MATCHES:,} matches" if len(found) > MOST_MATCHES else None
        self.root.add_leaf(Text(more or f"{len(found):,} found", "dim"))
        self._add(self.root, [*found[:MOST_MATCHES]])

    @property
    def selected(self) -> Any:
        node = self.cursor_node
        return node.data.value if node and node.data else self._values

    def _room(self, node: TreeNode[Branch]) -> int:
        depth = 0
        while node.parent:
            node, depth = node.parent, depth + 1
        return max((self.size.width or self.parent.size.width) - 2 * depth - 4, 20)  # type: ignore[union-attr]

    def _add(self, parent: TreeNode[Branch], entries: list[tuple[str | None, Any]]) -> None:
        size, room = 1, self._room(parent)
        while len(entries) > size * BUCKET:
            size *= BUCKET
        for start in range(0, len(entries), size):
            key, value = entries[start]
            if size > 1:
                part = entries[start : start + size]
                label = f"{key} … {part[-1][0]}" if key else f"{len(part):,} lines from {value}"
                parent.add(Text(one_line(label, room), "dim"), Branch([v for _, v in part], part))
            elif key is None:
                parent.add_leaf(Text(visible(value), "green"))
            else:
                label_text, is_whole = _label(key, value, room)
                parent.add(label_text, Branch(value), allow_expand=not is_whole)

    def on_tree_node_expanded(self, event: Tree.NodeExpanded[Branch]) -> None:
        node, part = event.node, event.node.data
        if part is None or node.children:
            return
        value, room = part.value, self._room(node)
        if part.entries is not None:
            self._add(node, part.entries)
        elif isinstance(value, str):
            lines = value.split("\n")
            pieces = (line[i : i + room] for line in lines for i in range(0, len(line) or 1, room))
            self._add(node, [(None, piece) for piece in pieces])
        else:
            self._add(node, list(_entries(value)))


def _label(key: str, value: Any, room: int) -> tuple[Text, bool]:
    """The label, and whether it shows the whole value."""
    label, note = Text.assemble((one_line(key, 200), KEY), "  "), type_note(value)
    if isinstance(value, list) and value:
        note += f"  {count(len(value), 'item')}"
    space = max(room - label.cell_len - len(note), 12)
    shown = brief(value, space)
    is_branch = isinstance(value, dict | list) and bool(value)
    label.append(shown, "dim" if is_branch else style_of(value)).append(note, "dim italic")
    return label, not (is_branch or (isinstance(value, str) and shown.endswith("…")))


def _entries(value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        yield from value.items()
    elif isinstance(value, list):
        yield from ((str(index), item) for index, item in enumerate(value))


def _matches(value: Any, word: str, path: str) -> Iterator[tuple[str, Any]]:
    for key, item in _entries(value):
        is_leaf = not isinstance(item, dict | list)
        if word in key.casefold() or (is_leaf and word in str(item).casefold()):
            yield path + key, item
        elif not is_leaf:
            yield from _matches(item, word, f"{path}{key}.")
