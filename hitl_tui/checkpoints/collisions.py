"""Finds the checkpoints from which both a run of ours and the application's went on."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple


class Child(NamedTuple):
    """A root checkpoint, and what its metadata says of who wrote it."""

    thread_id: str
    parent_id: str
    source: str | None
    is_stop: bool
    entry: Any  # the id of the journal entry whose run wrote it, if the run was ours


def contested(children: Iterable[Child]) -> set[tuple[str, str]]:
    """The (thread, checkpoint) pairs from which a run went on that had a rival at some step.

    `children` are oldest first. A fork or a state edit is no rival, but a stop is.
    """
    began_at: dict[tuple[str, Any], str] = {}
    by_parent: dict[tuple[str, str], list[Child]] = defaultdict(list)
    for child in children:
        began_at.setdefault((child.thread_id, child.entry), child.parent_id)
        if child.source == "loop" or child.is_stop:
            by_parent[child.thread_id, child.parent_id].append(child)
    found = set()
    for (thread, parent), rivals in by_parent.items():
        if len(rivals) > 1 and not all(rival.is_stop for rival in rivals):
            found.add((thread, parent))
            # The application may have joined in some steps after the decision.
            found |= {(thread, began_at[thread, rival.entry]) for rival in rivals if rival.entry}
    return found
