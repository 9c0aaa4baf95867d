"""The live inbox: one scan, and after that only the threads that change."""

import asyncio
import time
from bisect import bisect_left, insort
from collections.abc import AsyncIterator, Callable, Collection
from operator import attrgetter

from hitl_tui.desk.reading import Reading
from hitl_tui.inbox.filters import Item, is_only_words, select_entries, select_items, select_threads
from hitl_tui.model import Entry, Pause, Refused, Thread

POLL_SECONDS = 0.06
# Between any two nodes a running thread looks unfinished. It gets this long to move on.
GRACE_SECONDS = 2.0
BATCH = 500
_order, _pause = attrgetter("order"), attrgetter("pause")


class Inbox:
    def __init__(self, desk: Reading, changed: Callable[[], None] = lambda: None) -> None:
        self.desk, self.changed = desk, changed
        self.threads: dict[str, Thread] = {}
        self.items: list[Item] = []  # The oldest comes first.
        self.waiting = 0  # How many pauses there are, without the archived ones.
        self.loading, self.was_loaded = True, False
        self.deciding: dict[str, str] = {}  # Who has claimed which thread.
        self.version = 0  # It rises with every change.
        self._arrivals = 0
        self.problem: str | None = None  # Why the inbox is not live.
        self._items_of: dict[str, list[Item]] = {}
        self._found: dict[str, list[Item]] = {}  # Each query's result, until the next change.
        self._due: dict[str, float] = {}
        self._dirty: set[str] = set()
        self._graphs_seen = -1
        self._entries: list[Entry] = []
        self._lock = asyncio.Lock()

    @property
    def is_classified(self) -> bool:
        """Whether every pause has its graph and its final kind."""
        graphs = self.desk.graphs
        is_current = graphs.are_loaded and graphs.version == self._graphs_seen
        return not self.loading and (is_current or not graphs.can_load)

    async def watch(self) -> None:
        while True:
            await self.poll()
            await asyncio.sleep(0.5 if self.problem else POLL_SECONDS)

    async def poll(self, now: bool = False) -> None:
        async with self._lock:
            before = self.problem
            try:
                await self._poll(now)
                self.problem = None
            except Refused as error:
                self.problem = str(error)
            if self.problem != before:
                self.changed()

    async def _poll(self, surely: bool) -> None:
        self._dirty |= await self.desk.journal.changes(surely)
        written = None if self.loading else await self.desk.source.changes(self.threads, surely)
        if written is None:
            await self._scan()
        self._dirty |= written or set()
        while self._dirty:
            ids = list(self._dirty)[:BATCH]
            threads = await self.desk.read(ids)
            self._dirty.difference_update(ids)
            await self._put(threads, gone=set(ids) - {thread.id for thread in threads})

        graphs = self.desk.graphs
        if graphs.are_loaded and (version := graphs.version) != self._graphs_seen:
            await self._classify()
            self._graphs_seen = version
        now = time.time()
        if due := [self.threads[id] for id, at in self._due.items() if at <= now]:
            await self._put(due, waited=True)

    async def _scan(self) -> None:
        self.loading, gone = True, set(self.threads)
        async for stored in self.desk.source.scan():
            gone.difference_update(thread.id for thread in stored)
            await self._put(await self.desk.present(stored))
        self.loading, self.was_loaded = False, True
        await self._put([], gone)

    async def _classify(self) -> None:
        classify = self.desk.graphs.classify
        unsure = (t for t in self.threads.values() if t.pauses or not t.footprint.graph)
        changed = [new for old in unsure if (new := classify(old)) is not old]
        for start in range(0, len(changed) or 1, 4 * BATCH):
            await self._put(changed[start : start + 4 * BATCH])

    async def _put(
        self, threads: list[Thread], gone: Collection[str] = (), waited: bool = False
    ) -> None:
        fresh: dict[str, list[Item]] = {}
        for number, thread in enumerate(thread for thread in threads if thread.pauses):
            fresh[thread.id] = [Item(pause) for pause in thread.pauses]
            if number % 100 == 99:
                await asyncio.sleep(0)  # This lets a key press through.
        old: list[Item] = []
        for id in (*gone, *(thread.id for thread in threads)):
            old += self._items_of.pop(id, ())
            self._due.pop(id, None)
            self.deciding.pop(id, None)
        self.deciding |= {thread.id: thread.claimed_by for thread in threads if thread.claimed_by}
        for id in gone:
            self.threads.pop(id, None)
        self.threads |= {thread.id: thread for thread in threads}
        now = time.time()
        for id, items in fresh.items():
            unfinished = (item for item in items if item.pause.kind == "unfinished")
            young = [item for item in unfinished if item.order[0] > now - GRACE_SECONDS]
            if young and not waited:
                self._due[id] = min(young[0].order[0], now) + GRACE_SECONDS
                items[:] = [item for item in items if item not in young]
        self._items_of |= fresh
        self._replace(old, [item for items in fresh.values() for item in items])
        self.version += 1
        self._found.clear()
        self.changed()

    def _replace(self, old: list[Item], new: list[Item]) -> None:
        self.waiting += sum(not item.pause.archived for item in new)
        self.waiting -= sum(not item.pause.archived for item in old)
        if not self.loading:
            self._arrivals += len({item.id for item in new} - {item.id for item in old})
        for item in old:
            self.items.pop(self.items.index(item, bisect_left(self.items, item.order, key=_order)))
        for item in new:
            insort(self.items, item, key=_order)

    def pauses(self, query: str = "") -> list[Pause]:
        has_archived = self.waiting < len(self.items)
        if not is_only_words(query):
            return [*map(_pause, select_items(self.items, query, has_archived))]
        # Each letter of a word searches only what the letters before it found.
        self._found = {q: found for q, found in self._found.items() if query.startswith(q)}
        if query not in self._found:
            among = self._found[max(self._found, key=len)] if self._found else self.items
            self._found[query] = select_items(among, query, has_archived)
        return [*map(_pause, self._found[query])]

    def pauses_of(self, thread_id: str) -> list[Pause]:
        return [item.pause for item in self._items_of.get(thread_id, ())]

    def find_threads(self, query: str) -> list[Thread]:
        threads = select_threads(list(self.threads.values()), query)
        return sorted(threads, key=attrgetter("updated_at"), reverse=True)

    async def log(self, query: str) -> list[Entry]:
        # Only the newest entries can still change, so the others are not read again.
        settled = self._entries[:-200]
        self._entries = settled + await self.desk.entries(after=settled[-1].id if settled else 0)
        return select_entries(self._entries, query)[::-1]

    def take_arrivals(self) -> int:
        arrivals, self._arrivals = self._arrivals, 0
        return arrivals


async def arrivals(desk: Reading) -> AsyncIterator[Pause]:
    await desk.graphs.load()
    inbox, seen, version = Inbox(desk), set[str](), -1
    while True:
        await inbox.poll()
        if inbox.problem and not inbox.was_loaded:
            raise Refused(inbox.problem)
        if inbox.version != version:
            version, pauses = inbox.version, [item.pause for item in inbox.items]
            for pause in pauses:
                if pause.id not in seen and not pause.archived:
                    yield pause
            seen = {pause.id for pause in pauses}
        await asyncio.sleep(POLL_SECONDS)
