"""The filter language of the app, `list`, `--all` and `log`."""

import json
import re
from collections.abc import Callable, Mapping
from datetime import UTC, datetime, timedelta
from fnmatch import translate
from functools import lru_cache
from operator import attrgetter
from typing import Any, TypeVar

from hitl_tui.conventions import convention_of, summary
from hitl_tui.desk.reading import Reading
from hitl_tui.desk.standing import status_of
from hitl_tui.model import Entry, Pause, Refused, Thread
from hitl_tui.text import seconds_of

T = TypeVar("T")
TERM = re.compile(r'([-!]?)(?:([\w.]+):)?(?:"([^"]*)"?|(\S*))')


class Item:
    """A pause, with what lists need of it worked out once."""

    __slots__ = ("id", "order", "pause", "summary", "text", "tools")

    def __init__(self, pause: Pause) -> None:
        self.pause, self.id = pause, pause.id
        self.summary = summary(pause)
        self.tools = [call.name for call in convention_of(pause).calls]
        self.order = (pause.paused_at.timestamp(), pause.thread_id)
        payload = "" if pause.value is None else json.dumps(pause.value, ensure_ascii=False)
        parts = (pause.id, pause.thread_id, pause.graph or "", pause.where, self.summary, payload)
        self.text = "\n".join(parts).casefold()


PAUSE_FIELDS: dict[str, Callable[[Item], Any]] = {
    "graph": lambda item: [item.pause.graph or ""],
    "node": lambda item: [item.pause.where, *(task.node for task in item.pause.tasks)],
    "kind": lambda item: [item.pause.kind],
    "thread": lambda item: [item.pause.thread_id],
    "tool": lambda item: item.tools,
    "is": lambda item: ["archived"] if item.pause.archived else [],
    "age": lambda item: item.pause.paused_at,
    "meta": lambda item: item.pause.metadata,
}
ENTRY_FIELDS: dict[str, Callable[[Entry], Any]] = {
    "graph": lambda entry: [entry.graph or ""],
    "node": lambda entry: [entry.node or ""],
    "thread": lambda entry: [entry.thread_id],
    "by": lambda entry: [entry.by],
    "decision": lambda entry: [entry.decision],
    "outcome": lambda entry: [entry.outcome or ""],
    "age": lambda entry: entry.at,
}


def select_items(items: list[Item], query: str) -> list[Item]:
    """Archived pauses are left out unless `is:archived` asks for them."""
    if not any(term[2] == "is" for term in TERM.finditer(query)):
        items = [item for item in items if not item.pause.archived]
    return select(items, query, PAUSE_FIELDS, attrgetter("text"))


async def matching(desk: Reading, query: str) -> list[Pause]:
    select_items([], query)  # a mistake in it shows before the scan
    pauses = await desk.pauses(archived=bool(query))
    return (
        [item.pause for item in select_items(list(map(Item, pauses)), query)] if query else pauses
    )


def select_entries(entries: list[Entry], query: str) -> list[Entry]:
    def text(e: Entry) -> str:
        parts = [e.pause_id, e.thread_id, e.graph, e.node, e.by, e.decision, e.outcome, e.message]
        return json.dumps([*parts, e.shown, e.action.value], ensure_ascii=False).casefold()

    return select(entries, query, ENTRY_FIELDS, text)


def select_threads(threads: list[Thread], query: str, desk: Reading) -> list[Thread]:
    fields: dict[str, Callable[[Thread], Any]] = {
        "graph": lambda thread: [desk.graphs.graph_of(thread) or ""],
        "thread": lambda thread: [thread.id],
        "status": lambda thread: [status_of(thread)],
        "age": lambda thread: thread.updated_at,
    }
    return select(
        threads, query, fields, lambda t: f"{t.id} {t.graph or ''} {status_of(t)}".casefold()
    )


def select(
    rows: list[T], query: str, fields: Mapping[str, Callable[[T], Any]], text: Callable[[T], str]
) -> list[T]:
    """The rows for which every term holds."""
    for negated, field, quoted, bare in (term.groups() for term in TERM.finditer(query) if term[0]):
        value, wanted = bare if quoted is None else quoted, not negated
        name, _, key = (field or "").partition(".")
        if name in fields:
            get, test = fields[name], _test(name, key, value)
            rows = [row for row in rows if test(get(row)) is wanted]
        else:
            word = (f"{field}:{value}" if field else value).casefold()
            rows = [row for row in rows if (word in text(row)) is wanted]
    return rows


def _test(name: str, key: str, value: str) -> Callable[[Any], bool]:
    if name == "age":
        try:
            seconds = min(seconds_of(value.lstrip("<>")), 1e10)
        except ValueError as error:
            raise Refused(f"In the filter, {error}. Write age:>4h or age:<15m.") from None
        limit, younger = datetime.now(UTC) - timedelta(seconds=seconds), value.startswith("<")
        return lambda moment: (moment > limit) is younger
    # Whole values, since `approve --all thread:order-1` must not take order-10 along.
    matches = lru_cache(re.compile(translate(value.replace("[", "[[]")), re.IGNORECASE).match)
    if name == "meta":
        return lambda metadata: key in metadata and bool(matches(str(metadata[key])))
    return lambda values: any(map(matches, values))
