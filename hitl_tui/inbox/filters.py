"""The filter language of the app, `list`, `--all` and `log`."""

import re
from collections.abc import Callable, Collection, Mapping
from datetime import UTC, datetime, timedelta
from fnmatch import translate
from functools import lru_cache, partial
from itertools import compress, repeat
from operator import attrgetter, contains, ge, lt, not_
from typing import Any, TypeVar, get_args

from hitl_tui.model import Entry, Kind, Pause, Refused, Thread
from hitl_tui.model.text import compact_json, seconds_of

T = TypeVar("T")
Fields = Mapping[str, Callable[[T], Any]]
TERM = re.compile(r'([-!]?)(?:([\w.]+):)?(?:"([^"]*)"?|(\S*))')
CHOICES = {"kind": get_args(Kind), "is": ("archived",)}


class Item:
    """A pause, with what lists need of it worked out once."""

    __slots__ = ("id", "nodes", "order", "pause", "text", "tools")

    def __init__(self, pause: Pause) -> None:
        self.pause, self.id, where = pause, pause.id, pause.stored.where
        self.tools = tuple(call.name for call in pause.form.calls)
        self.nodes = (where, *(task.node for task in pause.stored.tasks))
        self.order = (pause.paused_at.timestamp(), pause.thread_id)
        payload = "" if pause.value is None else compact_json(pause.value)
        parts = (pause.id, pause.thread_id, pause.graph or "", where, pause.summary, payload)
        self.text = "\n".join(parts).casefold()


def _fields(*same: str, **paths: str) -> dict[str, Callable[[Any], Any]]:
    """Each term, with the getter of its value: a text, None, or a tuple of which one must match."""
    return {term: attrgetter(paths.get(term, term)) for term in (*same, *paths)}


PAUSE_FIELDS = _fields(graph="pause.graph", node="nodes", kind="pause.kind", tool="tools")
PAUSE_FIELDS |= _fields(
    thread="pause.thread_id", age="pause.paused_at", meta="pause.stored.metadata"
)
PAUSE_FIELDS["is"] = lambda item: "archived" if item.pause.archived else ()
THREAD_FIELDS = _fields("graph", "status", thread="id", age="updated_at")
ENTRY_FIELDS = _fields("graph", "node", "by", "decision", "outcome", thread="thread_id", age="at")


def is_only_words(query: str) -> bool:
    return not any(term[1] or term[2] or '"' in term[0] for term in TERM.finditer(query))


def select_items(items: list[Item], query: str, has_archived: bool = True) -> list[Item]:
    """Archived pauses are left out unless `is:archived` asks for them."""
    items = select(items, query, PAUSE_FIELDS, attrgetter("text"))
    if has_archived and not any(term[2] == "is" for term in TERM.finditer(query)):
        return [item for item in items if not item.pause.archived]
    return items


def select_entries(entries: list[Entry], query: str) -> list[Entry]:
    def text(e: Entry) -> str:
        parts = [e.pause_id, e.thread_id, e.graph, e.node, e.by, e.decision, e.outcome, e.message]
        return compact_json([*parts, e.shown, e.action.value]).casefold()

    return select(entries, query, ENTRY_FIELDS, text)


def select_threads(threads: list[Thread], query: str) -> list[Thread]:
    return select(
        threads, query, THREAD_FIELDS, lambda t: f"{t.id} {t.graph or ''} {t.status}".casefold()
    )


def select(rows: list[T], query: str, fields: Fields[T], text: Callable[[T], str]) -> list[T]:
    """The rows for which every term holds, in a new list."""
    found = rows
    for negated, field, quoted, bare in (term.groups() for term in TERM.finditer(query) if term[0]):
        value = bare if quoted is None else quoted
        name, _, key = (field or "").partition(".")
        # With map, the loop over 100,000 rows stays in C.
        if _is_term(field, value):
            _check_term(field, value, fields)
            holds = map(_test(name, key, value), map(fields[name], found))
        else:
            word = (f"{field}:{value}" if field else value).casefold()
            holds = map(contains, map(text, found), repeat(word))
        found = list(compress(found, map(not_, holds) if negated else holds))
    return found[:] if found is rows else found


def _is_term(field: str | None, value: str) -> bool:
    """Tells `graph:refund` from a time or a URL, which have a colon too."""
    return bool(field) and not (str(field)[0].isdigit() or value.startswith("//"))


def _check_term(field: str, value: str, fields: Collection[str]) -> None:
    """A mistyped term matches nothing, so its negation would take in everything."""
    name, _, key = field.partition(".")
    if name not in fields or bool(key) != (name == "meta"):
        known = " ".join("meta.KEY:" if each == "meta" else f"{each}:" for each in fields)
        how = "To search for this text, put it in double quotes."
        raise Refused(f"The filter has no term {field}:. It has {known}. {how}")
    if not value:
        raise Refused(f"In the filter, {field}: needs a value.")
    if name in CHOICES and not any(map(_matcher(value), CHOICES[name])):
        raise Refused(f"In the filter, {name}: is one of {', '.join(CHOICES[name])}.")


def _matcher(value: str) -> Callable[[str], object]:
    # Whole values, since `approve --all thread:order-1` must not take order-10 along.
    return re.compile(translate(value.replace("[", "[[]")), re.IGNORECASE).match


def _test(name: str, key: str, value: str) -> Callable[[Any], bool]:
    if name == "age":
        try:
            seconds = min(seconds_of(value.lstrip("<>")), 1e10)
        except ValueError as error:
            raise Refused(f"In the filter, {error}. Write age:>4h or age:<15m.") from None
        limit = datetime.now(UTC) - timedelta(seconds=seconds)
        return partial(lt if value.startswith("<") else ge, limit)
    matches = _matcher(value)
    if name == "meta":
        return lambda metadata: key in metadata and bool(matches(str(metadata[key])))
    return lru_cache(lambda v: any(map(matches, v if isinstance(v, tuple) else [v or ""])))
