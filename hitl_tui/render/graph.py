"""A graph, with the path that a thread has taken through it."""

from collections.abc import Iterator
from functools import lru_cache

from rich.text import Text

from hitl_tui.model import Checkpoint, Pause
from hitl_tui.model.text import one_line
from hitl_tui.render.lines import KINDS, Line, node_names

Edge = tuple[str, str, bool]
MOST_EDGES = 40  # A larger drawing takes seconds, and no longer helps.


def path_taken(history: list[Checkpoint], head: str) -> list[str]:
    """The nodes that ran since the thread's last input."""
    by_id = {checkpoint.checkpoint_id: checkpoint for checkpoint in history}
    ran: list[str] = []
    checkpoint = by_id.pop(head, None)
    while checkpoint and checkpoint.source != "input":
        ran += reversed(dict.fromkeys(checkpoint.ran))
        checkpoint = by_id.pop(checkpoint.parent_id or "", None)
    return [node for node in reversed(ran) if node != "__start__"]


def trail(pause: Pause, ran: list[str]) -> Text:
    """`assess ✓ → review ●`, with the newest part last."""
    text = Text("… → " if len(ran) > 2 else "", "dim")
    for node in ran[-2:]:
        text.append(f"{one_line(node_names([node]), 24)} ")
        text.append("✓", "not dim green").append(" → ")
    here = node_names(pause.stored.path_to(task.node) for task in pause.stored.tasks)
    return text.append(f"{here} ●", f"not dim bold {KINDS[pause.kind][1]}")


def drawing(edges: list[Edge], ran: list[str], here: set[str], width: int) -> Iterator[Line]:
    def label(node: str) -> str:
        name = one_line(node_names([node]), 32)
        # Only what Mermaid cannot take for syntax.
        name = "".join(c if c.isalnum() or c in " _-.…" else "?" for c in name)
        return f"● {name}" if node in here else f"✓ {name}" if node in ran else name

    labels = {node: label(node) for edge in edges for node in edge[:2]}
    ids = {node: f"n{number}" for number, node in enumerate(labels)}
    source = ["graph TD", *(f'{ids[node]}("{text}")' for node, text in labels.items())]
    source += [f"{ids[a]} {'-.->' if is_routed else '-->'} {ids[b]}" for a, b, is_routed in edges]
    rows = _draw("\n".join(source)) if len(edges) <= MOST_EDGES else []
    if not rows or max(map(len, rows)) > width:
        rows = [f"{labels[a]} {'┄▸' if routed else '─▸'} {labels[b]}" for a, b, routed in edges]
    for row in rows:
        text = Text(row, "dim")
        text.highlight_regex(r"\w[\w .…-]*", "not dim")
        text.highlight_regex(r"✓ [\w .…?-]+", "not dim green")
        text.highlight_regex(r"● [\w .…?-]+", "not dim bold yellow")
        yield Line(text)


@lru_cache(maxsize=64)
def _draw(mermaid: str) -> list[str]:
    import termaid

    drawn = termaid.render(mermaid, padding_x=2, gap=2, max_label_width=40)
    return [row.rstrip() for row in drawn.strip("\n").split("\n")]
