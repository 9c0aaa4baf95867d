"""The journal in SQL tables. A backend supplies the connection, as a `SqlStore`."""

import asyncio
import json
import time
from collections.abc import AsyncIterator, Collection, Iterable
from contextlib import asynccontextmanager, suppress
from typing import Any

from hitl_tui.journal import Journal, Note, OnWait, ThreadRecords
from hitl_tui.journal.sql_store import SqlStore, Statement
from hitl_tui.model import Entry, Refused, Result, Stale

TURN = "(SELECT coalesce(max(turn), 0) + 1 FROM claims)"  # The next one.
POLL_SECONDS = 0.02
QUIET_SECONDS = 1.0  # A shorter wait for a claim is not worth a message.
CLAIM_LOST = "The journal's connection broke, and someone else took the thread. Nothing was sent."


def _parsed(rows: list[Any]) -> list[Entry]:
    return [
        Entry(**json.loads(entry), **json.loads(result or "{}"), id=id, outcome=outcome)
        for id, entry, outcome, result in rows
    ]


class SqlJournal(Journal):
    def __init__(self, store: SqlStore) -> None:
        self._db = store
        self._mine: dict[str, asyncio.Event] = {}
        self._leases: dict[str, str | None] = {}  # The lease of each thread that we have claimed.
        self._turn: int | None = None
        self._held: dict[str, str] = {}

    @property
    def name(self) -> str:
        return self._db.name

    async def lease(self) -> str:
        lease = await self._db.lease()
        if not self._leases:
            await self._db.end_lease()
        return lease

    @asynccontextmanager
    async def claim(self, thread_id: str, who: str, on_wait: OnWait = None) -> AsyncIterator[None]:
        while thread_id in self._mine:
            await self._mine[thread_id].wait()
        self._mine[thread_id], self._leases[thread_id] = asyncio.Event(), None
        try:
            lease = self._leases[thread_id] = await self._db.lease()
            await self._take(thread_id, lease, who, on_wait)
            yield
        except Exception:
            await self._release(thread_id)
            raise
        # Not if cancelled: we are being torn down, and our runner may still be at work.
        await self._release(thread_id)

    async def _release(self, thread_id: str) -> None:
        lease = self._leases.pop(thread_id)
        if not self._leases:  # This comes first, as it may free a pool's last connection.
            await self._db.end_lease()
        sql = f"UPDATE claims SET lease = NULL, turn = {TURN} WHERE thread_id = ? AND lease = ?"
        with suppress(Refused):  # If this fails, the claim ends when its lease does.
            if lease:
                await self._db.write((sql, (thread_id, lease)))
        self._mine.pop(thread_id).set()

    async def _take(self, thread_id: str, lease: str, who: str, on_wait: OnWait) -> None:
        sql = f"""INSERT INTO claims VALUES (?, ?, ?, {TURN}) ON CONFLICT (thread_id) DO UPDATE
            SET lease = excluded.lease, who = excluded.who, turn = excluded.turn
            WHERE claims.lease IS NULL OR claims.lease IN (excluded.lease, ?) RETURNING 1"""
        holder, began = None, time.monotonic()
        while not await self._db.write((sql, (thread_id, lease, who, holder))):
            holder, other = await self._holder(thread_id)
            while holder and await self._db.is_alive(holder):
                if on_wait and time.monotonic() - began > QUIET_SECONDS:
                    await on_wait(other)
                    on_wait = None
                await asyncio.sleep(POLL_SECONDS)
                holder, other = await self._holder(thread_id)

    async def _holder(self, thread_id: str) -> tuple[str | None, str]:
        """The lease that a thread is claimed under, and the operator's name."""
        rows = await self._db.read("SELECT lease, who FROM claims WHERE thread_id = ?", thread_id)
        return (rows[0][0], rows[0][1]) if rows else (None, "")

    async def _alive(self, leases: Iterable[str | None]) -> set[str]:
        return {lease for lease in set(leases) if lease and await self._db.is_alive(lease)}

    async def record(self, entry: Entry, supersedes: int | None = None) -> int:
        # A lost connection ends our lease, and someone else may then claim the thread. Whoever
        # claims it after this write finds the open entry, so no two both send a first decision.
        text = entry.model_dump_json(exclude={"id", "outcome", "detail", "ran"}, by_alias=True)
        claim = entry.thread_id, self._leases.get(entry.thread_id)
        is_ours = "EXISTS (SELECT 1 FROM claims WHERE thread_id = ? AND lease = ?)"
        add = f"""INSERT INTO entries (thread_id, pause_id, mark, entry)
            SELECT ?, ?, ?, ? WHERE {is_ours} RETURNING id"""
        close = f"UPDATE entries SET outcome = 'unconfirmed' WHERE id = ? AND {is_ours}"
        values = entry.thread_id, entry.pause_id, entry.fingerprint, text, *claim
        closing = [(close, (supersedes, *claim))] if supersedes else []
        rows = await self._db.write((add, values), *closing)
        if not rows:
            raise Stale(CLAIM_LOST)
        return int(rows[0][0])

    async def settle(self, entry_id: int, result: Result) -> None:
        outcome = None if result.outcome == "unconfirmed" else result.outcome
        text = json.dumps({"detail": result.detail, "ran": result.ran})
        sql = "UPDATE entries SET outcome = ?, result = ? WHERE id = ?"
        await self._db.write((sql, (outcome, text, entry_id)))

    async def note(self, *notes: Note) -> None:
        touch = f"""INSERT INTO claims VALUES (?, NULL, NULL, {TURN})
            ON CONFLICT (thread_id) DO UPDATE SET turn = excluded.turn"""
        remove = "DELETE FROM notes WHERE thread_id = ? AND mark = ? AND name = ?"
        add = """INSERT INTO notes VALUES (?, ?, ?, ?)
            ON CONFLICT (thread_id, mark, name) DO UPDATE SET value = excluded.value"""
        statements: list[Statement] = []
        for *key, text in notes:
            statements.append((remove, key) if text is None else (add, (*key, json.dumps(text))))
            statements.append((touch, key[:1]))
        await self._db.write(*statements)

    async def _rows_of(self, thread_ids: Collection[str]) -> tuple[list[Any], set[str]]:
        """The threads' claims, entries and notes, and those of the claims' leases that live."""
        where = f"WHERE thread_id IN ({self._db.listed})"
        # One statement, so that a claim and its entries are seen as of the same moment.
        sql = f"""SELECT thread_id, 'claim', lease, who, '', 0 FROM claims {where}
            UNION ALL SELECT thread_id, 'entry', mark, outcome,
                CASE WHEN outcome IS NULL THEN entry END, id FROM entries {where}
            UNION ALL SELECT thread_id, 'note', mark, name, value, 0 FROM notes {where}"""
        ended: set[str] = set()
        while True:
            rows = await self._db.read(sql, *[json.dumps(list(thread_ids))] * 3)
            leases = {row[2] for row in rows if row[1] == "claim" and row[2]} - ended
            alive = await self._alive(leases)
            if alive == leases:
                return rows, alive
            # Its holder may have settled and left since the read, which is not a crash.
            ended |= leases - alive

    async def records(self, thread_ids: Collection[str]) -> dict[str, ThreadRecords]:
        rows, alive = await self._rows_of(thread_ids)
        found: dict[str, ThreadRecords] = {}
        for thread_id, table, key, name, value, id in rows:
            records = found.get(thread_id) or found.setdefault(thread_id, ThreadRecords())
            if table == "claim":
                records.claimed_by = name if key in alive else None
            elif table == "note":
                records.notes[key, name] = json.loads(value)
            elif name is None:
                records.open += _parsed([(id, value, None, None)])
            elif name != "refused":  # A refused decision was never sent, so it is not counted.
                records.settled[key] += 1
        return found

    async def changes(self, surely: bool) -> set[str]:
        if not (self._db.may_have_changed() or surely):
            return set()
        if self._turn is None:
            rows = await self._db.read("SELECT max(turn) FROM claims")
            self._turn = (rows and rows[0][0]) or 0
            sql = "SELECT thread_id, lease FROM claims WHERE lease IS NOT NULL"
            self._held = dict(await self._db.read(sql))
        changed = set()
        sql = "SELECT thread_id, lease, turn FROM claims WHERE turn > ? ORDER BY turn"
        for thread_id, lease, turn in await self._db.read(sql, self._turn):
            self._turn = turn
            changed.add(thread_id)
            self._held[thread_id] = lease
        alive = await self._alive(self._held.values())
        changed |= {thread_id for thread_id, lease in self._held.items() if lease not in alive}
        self._held = {id: lease for id, lease in self._held.items() if lease in alive}
        return changed

    async def entries(self, thread_id: str | None = None, after: int = 0) -> list[Entry]:
        where, given = ("", []) if thread_id is None else (" AND thread_id = ?", [thread_id])
        sql = f"SELECT id, entry, outcome, result FROM entries WHERE id > ?{where} ORDER BY id"
        rows = await self._db.read(sql, after, *given)
        return await asyncio.to_thread(_parsed, rows) if rows else []

    async def size(self) -> int:
        return sum(number for (number,) in await self._db.read("SELECT count(*) FROM entries"))

    async def close(self) -> None:
        await self._db.close(has_claims=bool(self._mine))
