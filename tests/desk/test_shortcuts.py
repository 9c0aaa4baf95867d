"""What is done only for speed changes no result."""

import asyncio
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from langgraph.types import Command

from hitl_tui.backends.sqlite import rows
from hitl_tui.backends.sqlite.database import SqliteDatabase
from hitl_tui.batcher import Batcher
from hitl_tui.checkpoints import finished, source
from hitl_tui.inbox.filters import select_items
from hitl_tui.inbox.inbox import Inbox
from hitl_tui.model import Decision, Refused
from tests.helpers import SAMPLES, Case, chat


async def test_the_cache_of_finished_threads_is_never_wrong(own_desk, monkeypatch, tmp_path):
    monkeypatch.setattr(finished, "WORTH_KEEPING", 1)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    desk, decoded, snapshot = own_desk(graphs=[]), [], source.Snapshot
    monkeypatch.setattr(
        source, "Snapshot", lambda r, row: decoded.append(row.thread_id) or snapshot(r, row)
    )

    async def waiting():
        decoded.clear()
        return [pause.value for pause in await desk.pauses()]

    def sql(script):
        with closing(sqlite3.connect(desk.backend.address)) as db:
            db.executescript(script)

    a, b, c = [await Case(desk, "line", name).app({"a": ["do secret"]}) for name in "abc"]
    assert (await waiting(), decoded) == ([], ["a", "b", "c"])
    assert (await waiting(), decoded) == ([], [])
    [cache] = (tmp_path / "cache/hitl-tui").iterdir()
    assert len(cache.read_bytes()) == 3 * 8

    sql("DELETE FROM checkpoints WHERE thread_id = 'c'; DELETE FROM writes WHERE thread_id = 'c'")
    await c.app({"after": ["ask reused rows?"]})
    await a.app({"a": ["ask again?"]})
    assert (await waiting(), decoded) == (["reused rows?", "again?"], ["a", "c"])

    sql(f"DELETE FROM checkpoints WHERE checkpoint_id = '{(await desk.thread(b.id)).head}'; VACUUM")
    await a.app(Command(resume=1))
    assert await waiting() == [None, "reused rows?"]

    cache.write_bytes(b"torn")
    shutil.copyfile(SAMPLES / "python-1.0.db", desk.backend.address)
    assert len(await waiting()) == 6


@pytest.mark.parametrize(
    "graph",
    ["line", "plain_sync", "subgraph_sync", "send_sync", "functional_sync", "routed", "agent"],
)
async def test_a_timeline_is_the_same_without_its_states(case, graph, monkeypatch):
    thread = await case(graph).app(chat(["ask ok?"]) if graph == "agent" else {"a": ["ask ok?"]})
    await thread.decide("answer", value=1)
    histories = []
    for small in (0, 1 << 20):
        monkeypatch.setattr(rows, "_SMALL_BYTES", small)
        histories.append(await thread.desk.history(thread.id, subgraphs=True))
    assert histories[0] == histories[1]


async def test_a_narrowed_filter_finds_what_a_whole_one_does(own_desk):
    desk = own_desk(graphs=[])
    shutil.copyfile(SAMPLES / "python-1.0.db", desk.backend.address)
    inbox = Inbox(desk)
    await inbox.poll()

    def found(search, query):
        try:
            return search(query)
        except Refused as error:
            return str(error)

    def from_scratch(query):
        return [item.pause for item in select_items(inbox.items, query)]

    @given(st.lists(st.sampled_from([*'ae? !-"\b', "kind", ":", "question"]), max_size=8))
    def check(keys):
        query = ""
        for key in keys:
            query = query[:-1] if key == "\b" else query + key
            assert found(inbox.pauses, query) == found(from_scratch, query)

    check()


async def test_a_failure_in_a_bulk_is_its_own(desk):
    script = {"a": ["ask ok?", "fail-if down", "do pay"]}
    threads = [await Case(desk, "line").app(script) for _ in range(12)]
    threads[5].set("down")
    proposals = [
        await desk.propose(await t.pause(), Decision(verb="answer", value=t.id)) for t in threads
    ]
    outcomes = {}
    await desk.commit_all(
        proposals, lambda _, result: outcomes.update({result.thread_id: result.outcome})
    )
    for thread in threads:
        outcome, paid = ("failed", []) if thread is threads[5] else ("finished", ["pay"])
        assert (outcomes[thread.id], thread.effects) == (outcome, [["ok?", thread.id], *paid])
        assert await thread.log() == [("answer", outcome)]


@pytest.mark.parametrize(("on_conflict", "kept"), [("ABORT", [1, 2]), ("ROLLBACK", [2])])
async def test_a_shared_write_reports_success_only_if_it_is_stored(
    tmp_path, monkeypatch, on_conflict, kept
):
    monkeypatch.setattr("hitl_tui.backends.sqlite.database.SHARED_SECONDS", 60)
    with closing(sqlite3.connect(tmp_path / "x.db")) as db:
        db.execute(f"CREATE TABLE t (n UNIQUE ON CONFLICT {on_conflict})")
    database = SqliteDatabase(str(tmp_path / "x.db"))

    def insert(number):
        with database.saver(None).cursor() as cursor:
            cursor.execute("INSERT INTO t VALUES (?)", (number,))
        return number

    async with database.connected():
        calls = (database.call(insert, number) for number in (1, 1, 2))
        results = await asyncio.gather(*calls, return_exceptions=True)
        with closing(sqlite3.connect(database.address)) as db:
            stored = [number for (number,) in db.execute("SELECT n FROM t")]
    assert [result for result in results if isinstance(result, int)] == stored == kept
    assert not Path(f"{database.address}-wal").exists()


async def test_calls_that_wait_together_share_the_next_trip():
    trips, gate = [], asyncio.Event()

    async def work(items):
        trips.append(items)
        await gate.wait()
        return items

    batcher = Batcher(work)
    first = asyncio.ensure_future(batcher(1))
    while not trips:
        await asyncio.sleep(0)
    later = asyncio.gather(batcher(2), batcher(3))
    first.cancel()
    gate.set()
    assert (await later, trips) == ([2, 3], [[1], [2, 3]])


async def test_checks_that_queue_on_a_locked_file_wait_only_once(tmp_path, monkeypatch):
    monkeypatch.setattr("hitl_tui.backends.sqlite.database.SECONDS_BEFORE", 0.05)
    (tmp_path / "x.db").touch()
    database, statements = SqliteDatabase(str(tmp_path / "x.db")), []
    async with database.connected():
        await database.call(lambda: database.saver(None).conn.set_trace_callback(statements.append))
        with closing(sqlite3.connect(database.address)) as application:
            application.execute("BEGIN IMMEDIATE")
            checks = (database.call(database.check_writable, False) for _ in range(3))
            results = await asyncio.gather(*checks, return_exceptions=True)
    assert all("locked" in str(result) for result in results)
    assert statements.count("PRAGMA busy_timeout = 50.0") == 1
