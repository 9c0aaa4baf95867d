"""A thread's checkpoints, with their branches, subgraphs, questions and decisions."""

from collections.abc import Iterator
from typing import Any

from rich.text import Text

from hitl_tui.model import Checkpoint, Entry
from hitl_tui.model.text import local_time, one_line
from hitl_tui.render.lines import Line, facts, heading, node_names, say
from hitl_tui.render.results import outcome_text
from hitl_tui.render.values import outline


class Timeline:
    def __init__(self, history: list[Checkpoint], entries: list[Entry], head: str) -> None:
        self._by_id = {checkpoint.checkpoint_id: checkpoint for checkpoint in history}
        self._decided: dict[str, list[Entry]] = {}
        for entry in entries:
            at = entry.action.checkpoint_id if entry.decision == "fork" else entry.checkpoint_id
            self._decided.setdefault(at or entry.checkpoint_id, []).append(entry)
        self._live: set[str | None] = set()
        checkpoint = self._by_id.get(head)
        while checkpoint and checkpoint.checkpoint_id not in self._live:
            self._live.add(checkpoint.checkpoint_id)
            checkpoint = self.parent(checkpoint)
        self._branches: set[str] = set()  # Checkpoints whose parent is not the row above.
        last = None
        for checkpoint in history:
            if not checkpoint.ns:
                if last and checkpoint.parent_id != last:
                    self._branches.add(checkpoint.checkpoint_id)
                last = checkpoint.checkpoint_id
            elif last in self._live:
                self._live.add(checkpoint.checkpoint_id)

    def parent(self, checkpoint: Checkpoint) -> Checkpoint | None:
        return self._by_id.get(checkpoint.parent_id or "")

    def name(self, checkpoint: Checkpoint) -> str:
        inside = "/".join(part.partition(":")[0] for part in checkpoint.ns.split("|"))
        return f"step {checkpoint.step}" + (f" in {inside}" if inside else "")

    def row(self, checkpoint: Checkpoint) -> Text:
        id, parent = checkpoint.checkpoint_id, self.parent(checkpoint)
        is_live, depth = id in self._live, checkpoint.ns.count("|") + bool(checkpoint.ns)
        text = Text(style="" if is_live else "dim").append("│ " * depth, "dim")
        text.append("●" if is_live else "○", "blue").append(f"{checkpoint.step:>3} ", "dim")
        text.append(one_line(node_names(checkpoint.ran) or checkpoint.source, 24))
        if id in self._branches and parent:
            text.append(f"  ↳ from step {parent.step}", "magenta")
        if checkpoint.errors or checkpoint.problem:
            text.append("  ✗ failed" if checkpoint.errors else "  ✗ unreadable", "red")
        for entry in self._decided.get(id, ()):
            text.append(one_line(f"  {entry.decision} by {entry.by}"), "green")
        if checkpoint.asked:
            text.append(f"  ? {checkpoint.summary}", "yellow")
        return text

    def facts(self, checkpoint: Checkpoint, inputs: dict[str, Any]) -> Iterator[Line]:
        named = {"ran": ", ".join(checkpoint.ran) or f"nothing ({checkpoint.source})"}
        named |= {
            "next": ", ".join(checkpoint.next) or "nothing",
            "at": local_time(checkpoint.created_at, True),
        }
        if checkpoint.checkpoint_id not in self._live:
            named["branch"] = "abandoned by a fork"
        yield from facts(named)
        for error in checkpoint.errors:
            yield from say(error, "red")
        for value in checkpoint.asked:
            yield from heading("Asked", "bold yellow")
            yield from outline(value)
        for entry in self._decided.get(checkpoint.checkpoint_id, ()):
            yield from heading(f"{entry.decision.title()} by {one_line(entry.by)}", "bold green")
            sent = f"  {entry.sent}  {one_line(entry.message)}"
            yield Line(Text.assemble(outcome_text(entry.outcome), sent))
        for name, value in inputs.items():
            yield from heading(name.title())
            yield from outline(value)
