"""PostgreSQL behind a transaction pooler, and connections that are lost in a decision."""

import asyncio
from contextlib import closing

import psycopg
import pytest
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.types import Command

from hitl_tui.backends.postgres import client as postgres_client
from hitl_tui.backends.postgres.database import PostgresDatabase
from hitl_tui.inbox.inbox import Inbox
from hitl_tui.model import Refused, Stale
from tests.conftest import open_desk
from tests.desk.test_inbox import shows
from tests.helpers import Case, refused, until
from tests.services import Pooler, sql

GRAPHS = ["line", "routed", "subgraph_async"]
GATED = {"a": ["ask ok?", "wait-while gate"]}
HERE = "datname = current_database()"
LEASES = f"""FROM pg_locks JOIN pg_stat_activity USING (pid)
    WHERE {HERE} AND locktype = 'advisory' AND mode = 'ShareLock'"""


@pytest.fixture(scope="module")
def direct(postgres):
    """It has no tables, so that the first run makes them through the pooler."""
    url = postgres.new_database(has_tables=False)
    name = url.rpartition("/")[2]
    sql(url, f"ALTER DATABASE {name} SET default_transaction_isolation = 'repeatable read'")
    return url


@pytest.fixture(scope="module")
async def pooled(tmp_path_factory, pooler, direct):
    folder = tmp_path_factory.mktemp("pooled")
    async with open_desk(folder, "", GRAPHS, db=pooler.address_of(direct)) as desk:
        await Case(desk, "line").start()
        yield desk


@pytest.fixture
def thread_of(pooled, direct):
    def make(graph):
        thread = Case(pooled, graph)
        thread.db = direct  # the stock saver prepares statements, which this pooler cannot keep
        return thread

    return make


def leases(url):
    return sql(url, f"SELECT count(*) {LEASES}")[0][0]


async def drop_leases(url):
    sql(url, f"SELECT pg_terminate_backend(pid) {LEASES}")
    await until(lambda: not leases(url))


def is_idle(url):
    return not sql(url, f"SELECT FROM pg_stat_activity WHERE {HERE} AND state LIKE 'idle in%'")


async def test_browsing_and_deciding_leave_nothing_on_a_connection(thread_of, pooler, direct):
    threads = [await thread_of("subgraph_async").app({"a": ["ask ok?"]}) for _ in range(6)]
    results = await asyncio.gather(*(thread.answer("ok?", 1) for thread in threads))
    assert {result.outcome for result in results} == {"finished"}
    desk = threads[0].desk
    for _ in range(7):  # psycopg would prepare a statement on its sixth use
        assert await threads[0].log() == [("answer", "finished")]
    await desk.journal.lease()

    def read(saver):
        with pytest.raises(psycopg.errors.ReadOnlySqlTransaction), saver.conn.transaction():
            saver.delete_thread(threads[0].id)
        return saver.get_tuple({"configurable": {"thread_id": threads[0].id}})

    assert PostgresDatabase(desk.backend.address).read(None, read)
    assert is_idle(direct)
    assert pooler.left_behind(direct) == []


async def test_the_inbox_is_live(own_desk, postgres, pooler):
    direct = postgres.new_database()
    inbox = Inbox(own_desk("", [], db=pooler.address_of(direct)))
    watching = asyncio.ensure_future(inbox.watch())
    await until(lambda: not inbox.loading)
    thread = Case(inbox.desk, "line")
    thread.db = direct
    await thread.app({"a": ["ask 1?", "ask 2?"]})
    await shows(inbox, "1?")
    await thread.app(Command(resume=1))
    await shows(inbox, "2?")
    with PostgresSaver.from_conn_string(direct) as saver:
        saver.delete_thread(thread.id)
    await shows(inbox)
    watching.cancel()


async def test_a_claim_holds_no_snapshot_and_outlives_its_operator(thread_of, pooler, direct):
    thread = await thread_of("line").set("gate").app(GATED)
    pause, thread.db = await thread.pause(), pooler.address_of(direct)
    operator = await thread.spawn("answer", pause.id, 1)
    await until(lambda: thread.effects)
    assert sql(direct, f"SELECT backend_xid, backend_xmin {LEASES}") == [(None, None)] * 2
    operator.kill()
    await until(lambda: leases(direct) == 1)
    assert (await thread.log(), await thread.waiting()) == ([("answer", "running")], [])
    thread.clear("gate")
    await until(lambda: not leases(direct))
    await operator.wait()
    assert (await thread.desk.thread(thread.id)).status == "finished"


async def test_a_lease_outlasts_the_timeout_for_idle_transactions(own_desk, postgres):
    url = postgres.new_database()
    desk = own_desk("", [], db=f"{url}?options=-cidle_in_transaction_session_timeout%3D500")
    async with desk.journal.claim("thread", "ann"):
        await until(lambda: sql(url, f"SELECT {LEASES} AND now() - state_change > '0.7 s'"), 10)


async def test_a_run_that_loses_its_lease_is_not_repeated_unasked(thread_of, own_desk, direct):
    thread = await thread_of("line").set("gate").app(GATED)
    pause = await thread.pause()
    deciding = asyncio.ensure_future(thread.answer("ok?", 1))
    await until(lambda: thread.effects)
    await drop_leases(direct)
    thread.desk = own_desk("", GRAPHS, db=direct)
    with pytest.raises(Refused, match="unconfirmed"):
        await thread.decide("answer", pause, value=2)
    with refused("needs_force"):
        await thread.decide("retry")
    thread.clear("gate")
    assert ((await deciding).outcome, thread.effects) == ("finished", [["ok?", 1]])


async def test_a_claim_that_passed_to_another_records_nothing(
    thread_of, own_desk, direct, monkeypatch
):
    thread = await thread_of("line").app({"a": ["ask ok?"]})
    journal, other = thread.desk.journal, own_desk("", [], db=direct).journal
    record = journal.record

    async def record_late(*arguments):
        await drop_leases(direct)
        async with other.claim(thread.id, "ann"):
            return await record(*arguments)

    monkeypatch.setattr(journal, "record", record_late)
    with pytest.raises(Stale, match="someone else took the thread"):
        await thread.answer("ok?", 1)
    assert (thread.effects, await thread.log()) == ([], [])


async def test_a_lease_that_ended_never_comes_back(pooled, direct):
    async with pooled.journal.claim("thread", "ann"):
        first = await pooled.journal.lease()
    runner = PostgresDatabase(direct)
    runner.share_lease(first)
    with pytest.raises(Refused, match="claim"):
        async with runner.connected():
            pass
    async with pooled.journal.claim("thread", "ann"):
        assert await pooled.journal.lease() != first


async def test_a_full_pool_is_a_refusal_and_is_given_back(own_desk, postgres, monkeypatch):
    with closing(Pooler(postgres, size=1)) as small:
        desk = own_desk("", [], db=small.address_of(postgres.new_database()))
        assert await desk.pauses() == []
        with monkeypatch.context() as patch, pytest.raises(Refused, match="pool is full"):
            patch.setattr(postgres_client, "WAIT_SECONDS", 1)
            async with desk.journal.claim("thread", "ann"):
                pass
        assert await desk.log() == []


async def test_a_connection_lost_while_output_is_replaced_loses_nothing(thread_of, direct):
    thread = await thread_of("routed").set("router").app({"a": ["ask ok?", "do pay"]})
    await thread.answer("ok?", 1)
    thread.clear("router")
    output = f"SELECT task_id, channel FROM checkpoint_writes WHERE thread_id = '{thread.id}' AND idx >= 0"
    before = set(sql(direct, output))
    # The connection ends at the first insert that follows a delete.
    sql(
        direct,
        f"""CREATE SEQUENCE deletes;
        CREATE FUNCTION cut() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            IF TG_OP = 'DELETE' THEN PERFORM nextval('deletes');
            ELSIF (SELECT is_called FROM deletes) THEN PERFORM pg_terminate_backend(pg_backend_pid());
            END IF; RETURN NULL; END $$;
        CREATE TRIGGER deleted AFTER DELETE ON checkpoint_writes FOR EACH ROW EXECUTE FUNCTION cut();
        CREATE TRIGGER added AFTER INSERT ON checkpoint_writes FOR EACH ROW
            WHEN (NEW.thread_id = '{thread.id}') EXECUTE FUNCTION cut()""",
    )
    assert not (await thread.decide("retry")).ok
    assert sql(direct, "SELECT is_called FROM deletes") == [(True,)]
    sql(direct, "DROP FUNCTION cut CASCADE")
    assert set(sql(direct, output)) == before
    assert (await thread.decide("retry", force=True)).outcome == "finished"
    assert thread.effects.count("pay") == 1
