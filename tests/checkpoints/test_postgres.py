"""What is particular to PostgreSQL."""

import asyncio
import subprocess
from pathlib import Path

import pytest
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.types import Command

from hitl_tui.inbox.inbox import Inbox
from tests.desk.test_inbox import shows
from tests.helpers import Case, chat, hitl, hitl_json, until
from tests.services import sql


@pytest.fixture
async def inbox(own_desk, postgres):
    inbox = Inbox(own_desk('operator = "ada"', db=postgres.new_database()))
    watching = asyncio.ensure_future(inbox.watch())
    await until(lambda: not inbox.loading)
    yield inbox
    assert not watching.done()
    watching.cancel()


async def test_the_inbox_is_live_and_heals_after_a_restart(inbox, postgres):
    thread = await Case(inbox.desk, "line").app({"a": ["ask 1?", "ask 2?"]})
    await shows(inbox, "1?")
    postgres.crash()
    await until(lambda: inbox.problem)
    assert "hunter2" not in inbox.problem
    postgres.start()
    await thread.app(Command(resume=1))
    await shows(inbox, "2?")
    with PostgresSaver.from_conn_string(thread.db) as saver:
        saver.delete_thread(thread.id)
    await shows(inbox)


async def test_a_decision_caught_by_a_restart_is_not_repeated(inbox, postgres):
    thread = await Case(inbox.desk, "line").set("gate").app({"a": ["ask ok?", "wait-while gate"]})
    deciding = asyncio.ensure_future(thread.answer("ok?", True))
    await until(lambda: thread.effects)
    postgres.crash()
    postgres.start()
    thread.clear("gate")
    assert (await deciding).outcome == "unconfirmed"
    assert (await thread.waiting(), len(thread.effects)) == ([("unconfirmed", "ok?")], 1)
    assert (await thread.decide("retry", force=True)).outcome == "finished"


async def test_others_see_who_is_deciding_and_nobody_sees_the_password(inbox, tmp_path):
    thread = await Case(inbox.desk, "line").set("gate").app({"a": ["ask ok?", "wait-while gate"]})
    (tmp_path / "bob.toml").write_text('operator = "bob"')
    tables = "SELECT table_name, column_name FROM information_schema.columns WHERE table_schema = 'public' ORDER BY 1, 2"
    before = sql(thread.db, tables)
    bob = await thread.spawn(
        "answer", (await thread.pause()).id, 1, "--config", tmp_path / "bob.toml"
    )
    await until(lambda: thread.effects and inbox.deciding == {thread.id: "bob"})
    ours = subprocess.run(
        ["ps", "-ww", "-o", "args=", "-p", str(bob.pid), "--ppid", str(bob.pid)],
        capture_output=True,
    )
    thread.clear("gate")
    assert (await bob.wait(), b"hitl_tui" in ours.stdout, b"hunter2" in ours.stdout) == (
        0,
        True,
        False,
    )
    assert "hunter2" not in await thread.cli("list") + await thread.cli("doctor") + str(
        sql(thread.db, "TABLE hitl_tui.entries")
    )
    assert (
        "hunter"
        not in hitl("list", "--db", "postgresql://app:hunter%zz@127.0.0.1:1/x", status=2).stderr
    )
    assert sql(thread.db, tables) == before


async def test_a_role_that_may_only_read_can_browse(inbox):
    thread = await Case(inbox.desk, "line").app({"a": ["ask 1?", "ask 2?"], "amount": 5})
    await thread.answer("1?", 1)
    role = f"r{Path(thread.db).name}"
    sql(
        thread.db,
        f"CREATE ROLE {role} LOGIN; GRANT SELECT ON ALL TABLES IN SCHEMA public TO {role}",
    )
    thread.db = thread.db.replace("app:", f"{role}:")
    [pause] = hitl_json("list", "--db", thread.db)
    assert hitl_json("show", pause["id"], "--db", thread.db)["state"]["a"] == ["ask 1?", "ask 2?"]
    assert "journal" in await thread.cli("answer", pause["id"], 2, status=2)


async def test_breakpoints_edits_routers_and_delta_state(postgres_desk):
    thread = await Case(postgres_desk, "paying").app({"amount": 900})
    await thread.decide("approve", await thread.pause(kind="breakpoint"), update={"amount": 90})
    assert thread.effects == [90]

    thread = await Case(postgres_desk, "routed").set("router").app({"a": ["ask ok?", "do pay"]})
    await thread.answer("ok?", 1)
    thread.clear("router")
    assert ((await thread.decide("retry")).outcome, thread.effects.count("pay")) == ("finished", 1)

    thread = await Case(postgres_desk, "deep").app(chat(["do pay"]))
    assert len((await postgres_desk.state(thread.id)).values["messages"]) == 2
    assert (await thread.decide("approve")).outcome == "finished"
