"""The live inbox: one scan, and after that only the threads that change."""

import asyncio
import time
from bisect import bisect_left, insort
from collections.abc import Callable, Collection, Iterable
from operator import attrgetter

from hitl_tui.desk.filters import Item, is_only_words, select_items
from hitl_tui.desk.reading import Reading
from hitl_tui.model import Refused, Thread

POLL_SECONDS = 0.06
# Between any two nodes a running thread looks unfinished. It gets this long to move on.
GRACE_SECONDS = 2.0
BATCH = 500
_order = attrgetter("order")


class Inbox:
    def __init__(self, desk: Reading, changed: Callable[[], None] = lambda: None) -> None:
        self.desk, self.changed = desk, changed
        self.threads: dict[str, Thread] = {}
        self.items: list[Item] = []  # oldest first
        self.waiting = 0  # those that are not archived
        self.loading, self.was_loaded = True, False
        self.deciding: dict[str, str] = {}  # who has claimed which thread
        self.version = 0  # rises with every change
        self._arrivals = 0
        self.problem: str | None = None  # why it is not live
        self._items_of: dict[str, list[Item]] = {}
        self._found: dict[str, list[Item]] = {}  # by query, until the next change
        self._due: dict[str, float] = {}
        self._dirty: set[str] = set()
        self._graphs_seen = -1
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
            await self._classify([t for t in self.threads.values() if t.pauses])
            self._graphs_seen = version
        now = time.time()
        if due := [self.threads[id] for id, at in self._due.items() if at <= now]:
            await self._put(due, waited=True)

    async def _scan(self) -> None:
        self.loading, gone = True, set(self.threads)
        async for threads in self.desk.scan():
            gone.difference_update(thread.id for thread in threads)
            await self._put(threads)
        self.loading, self.was_loaded = False, True
        await self._put([], gone)

    async def _classify(self, threads: list[Thread]) -> None:
        changed = []
        for thread in threads:
            before = [(pause.graph, pause.kind) for pause in thread.pauses]
            self.desk.graphs.classify(thread)
            if before != [(pause.graph, pause.kind) for pause in thread.pauses]:
                changed.append(thread)
        for start in range(0, len(changed) or 1, 4 * BATCH):
            await self._put(changed[start : start + 4 * BATCH])

    async def _put(
        self, threads: list[Thread], gone: Collection[str] = (), waited: bool = False
    ) -> None:
        fresh: dict[str, list[Item]] = {}
        for number, thread in enumerate(thread for thread in threads if thread.pauses):
            fresh[thread.id] = [Item(pause) for pause in thread.pauses]
            if number % 100 == 99:
                await asyncio.sleep(0)  # lets a key press through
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
            young = [
                i
                for i in items
                if i.pause.kind == "unfinished" and i.order[0] > now - GRACE_SECONDS
            ]
            if young and not waited:
                self._due[id] = min(young[0].order[0], now) + GRACE_SECONDS
                items[:] = [item for item in items if item not in young]
        self._items_of |= fresh
        self._replace(old, [item for items in fresh.values() for item in items])
        self.version += 1
        self._found.clear()
        self.changed()

    def _replace(self, old: list[Item], new: list[Item]) -> None:
        self.waiting += sum(not i.pause.archived for i in new) - sum(
            not i.pause.archived for i in old
        )
        if not self.loading:
            self._arrivals += len({item.id for item in new} - {item.id for item in old})
        for item in old:
            self.items.pop(self.items.index(item, bisect_left(self.items, item.order, key=_order)))
        for item in new:
            insort(self.items, item, key=_order)

    def matching(self, query: str) -> list[Item]:
        """Each letter of a word searches only what the letters before it found."""
        has_archived = self.waiting < len(self.items)
        if not is_only_words(query):
            return select_items(self.items, query, has_archived)
        self._found = {q: found for q, found in self._found.items() if query.startswith(q)}
        if query not in self._found:
            among = self._found[max(self._found, key=len)] if self._found else self.items
            self._found[query] = select_items(among, query, has_archived)
        return self._found[query][:]

    def take_arrivals(self) -> int:
        """How many pauses have come since the last call."""
        arrivals, self._arrivals = self._arrivals, 0
        return arrivals

    def items_of(self, thread_id: str) -> Iterable[Item]:
        return self._items_of.get(thread_id, ())
