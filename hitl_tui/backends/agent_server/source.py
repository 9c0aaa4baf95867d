"""Reading an Agent Server through its SDK."""

import asyncio
import os
import time
from collections.abc import AsyncIterator, Collection, Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any
from uuid import UUID

import httpx
from langgraph_sdk import get_client

from hitl_tui.backends.agent_server.states import checkpoint_of, thread_of, updated_at
from hitl_tui.checkpoints.source import Source
from hitl_tui.model import Checkpoint, Refused, State, StoredThread, Thread
from hitl_tui.model.redact import masked_text

PAGE, AT_ONCE, POLL_SECONDS = 200, 16, 1.0
OVERLAP = timedelta(seconds=5)  # The server dates a thread a little before it commits it.
FIELDS: Any = ["thread_id", "updated_at", "metadata", "status"]
LANGSMITH_DOMAINS = (".langgraph.app", ".langchain.com")


@contextmanager
def explained(name: str) -> Iterator[None]:
    try:
        yield
    except httpx.HTTPStatusError as error:
        status = error.response.status_code
        hint = "Set LANGGRAPH_API_KEY to its key." if status in (401, 403) else str(error)
        raise Refused(f"{name} answered with status {status}. {masked_text(hint)}") from None
    except httpx.HTTPError as error:
        raise Refused(f"{name} cannot be reached ({type(error).__name__}).") from None
    except (ValueError, LookupError, TypeError) as error:
        cause = masked_text(repr(error))
        raise Refused(f"{name} does not answer as an Agent Server does ({cause}).") from None


class ServerSource(Source):
    def __init__(self, url: str, name: str) -> None:
        try:
            self.client, self.name = get_client(url=url, api_key=api_key_for(url)), name
        except httpx.InvalidURL:  # The error's text could quote a part of the password.
            advice = "Check its port, and percent-encode what is special in its password."
            raise Refused(f"{name} is not a valid URL. {advice}") from None
        self._search: Any = partial(self.client.threads.search, select=FIELDS)
        self._turns = asyncio.Semaphore(AT_ONCE)
        self._newest = datetime.fromtimestamp(0, UTC)
        self._looked_at = 0.0

    async def check(self) -> None:
        with explained(self.name):
            await self._search(limit=1)

    async def close(self, has_written: bool) -> None:
        await self.client.aclose()

    async def _pages(self, by: Any, order: Any) -> AsyncIterator[list[Any]]:
        offset = 0
        while True:
            with explained(self.name):
                page = await self._search(limit=PAGE, offset=offset, sort_by=by, sort_order=order)
            yield page
            if len(page) < PAGE:
                return
            offset += PAGE

    async def _thread(self, found: Any, with_head: bool = False) -> StoredThread:
        state = None
        if with_head or found["status"] in ("interrupted", "error"):
            async with self._turns:
                state = await self.client.threads.get_state(found["thread_id"], subgraphs=True)
        return thread_of(found, state)

    async def scan(self) -> AsyncIterator[list[StoredThread]]:
        self._newest = datetime.fromtimestamp(0, UTC)
        async for page in self._pages("updated_at", "desc"):
            self._newest = max(map(updated_at, page), default=self._newest)
            break
        # By age, since a thread that changes meanwhile must not slip from one page to another.
        async for page in self._pages("created_at", "asc"):
            with explained(self.name):
                threads = await asyncio.gather(*map(self._thread, page))
            yield threads

    async def changes(self, known: Mapping[str, Thread], surely: bool) -> set[str] | None:
        if time.monotonic() - self._looked_at < POLL_SECONDS and not surely:
            return set()
        times: dict[str, datetime] = {}
        async for page in self._pages("updated_at", "desc"):
            times |= {found["thread_id"]: updated_at(found) for found in page}
            if not page or min(times.values()) < self._newest - OVERLAP:
                break
        changed = {id for id, at in times.items() if id not in known or known[id].updated_at != at}
        with explained(self.name):
            total = await self.client.threads.count()
        if total != len(known.keys() | changed):
            changed |= known.keys() ^ set(await self.thread_ids())
        self._newest, self._looked_at = max([self._newest, *times.values()]), time.monotonic()
        return changed

    async def threads(self, ids: Collection[str]) -> list[StoredThread]:
        ids = [id for id in ids if is_uuid(id)]
        threads: list[StoredThread] = []
        with explained(self.name):
            for start in range(0, len(ids), PAGE):
                page = await self._search(ids=ids[start : start + PAGE], limit=PAGE)
                threads += await asyncio.gather(*(self._thread(t, with_head=True) for t in page))
        return threads

    async def thread_ids(self) -> list[str]:
        return [t["thread_id"] async for page in self._pages("created_at", "asc") for t in page]

    async def history(self, thread_id: str, subgraphs: bool, last: int = -1) -> list[Checkpoint]:
        states: list[Any] = []
        with explained(self.name):
            while await self.threads([thread_id]) if not states else last < 0:
                # The server hands this to LangGraph as it is, so it must be a config.
                before: Any = {"configurable": states[-1]["checkpoint"]} if states else None
                limit = PAGE if last < 0 else last
                page = await self.client.threads.get_history(thread_id, limit=limit, before=before)
                states += page
                if len(page) < PAGE:
                    break
            history: dict[str, Checkpoint] = {}
            for state in reversed(states):
                parent = history.get((state["parent_checkpoint"] or {}).get("checkpoint_id", ""))
                history[state["checkpoint"]["checkpoint_id"]] = checkpoint_of(state, parent)
        return list(history.values())

    async def states(self, places: list[tuple[str, str, bool]]) -> list[tuple[str, State] | None]:
        async def one(thread_id: str, id: str, is_head: bool) -> tuple[str, State] | None:
            async with self._turns:
                state = await self.client.threads.get_state(thread_id, subgraphs=True)
                found = state if is_head else _level(state, id)
                if found is None and is_uuid(id):
                    found = await self.client.threads.get_state(thread_id, checkpoint_id=id)
            if not (found and found["metadata"]):
                return None
            values = found["values"]
            return "", State(values if isinstance(values, dict) else {"value": values})

        with explained(self.name):
            return await asyncio.gather(*(one(*place) for place in places))


def _level(state: Any, checkpoint_id: str) -> Any:
    if (state["checkpoint"] or {}).get("checkpoint_id") == checkpoint_id:
        return state
    inner = (_level(task["state"], checkpoint_id) for task in state["tasks"] if task.get("state"))
    return next(filter(None, inner), None)


def is_uuid(text: str) -> bool:
    try:
        return bool(UUID(text))
    except ValueError:
        return False


def api_key_for(url: str) -> str | None:
    """The SDK's own choice would send any server a key that is only there for tracing."""
    names = ["LANGGRAPH_API_KEY"]
    if _is_langsmith(url):
        names += ["LANGSMITH_API_KEY", "LANGCHAIN_API_KEY"]
    keys = (os.environ.get(name, "").strip().strip("\"'") for name in names)
    return next(filter(None, keys), None)


def _is_langsmith(url: str) -> bool:
    parts = httpx.URL(url)  # The request uses this parser too, so both see the same host.
    return parts.scheme == "https" and parts.host.endswith(LANGSMITH_DOMAINS)
