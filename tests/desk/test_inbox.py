"""The live inbox stays true, whatever happens to the file."""

import asyncio
import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.types import Command

from hitl_tui.backends.sqlite import source
from hitl_tui.inbox.inbox import Inbox
from tests.helpers import SAMPLES, Case, until


@pytest.fixture
async def inbox(own_desk, monkeypatch):
    monkeypatch.setattr(source, "TAIL", 4)  # so that a few threads are already a long file
    inbox = Inbox(own_desk(graphs=[]))
    watching = asyncio.ensure_future(inbox.watch())
    await until(lambda: not inbox.loading)
    yield inbox
    assert not watching.done()
    watching.cancel()


async def shows(inbox, *values):
    await until(
        lambda: [item.pause.value for item in inbox.items] == list(values) and not inbox.problem
    )


async def ask(inbox, *names):
    return [await Case(inbox.desk, "line", name).app({"a": [f"ask {name}"]}) for name in names]


def delete(inbox, thread_id):
    with SqliteSaver.from_conn_string(inbox.desk.backend.address) as saver:
        saver.delete_thread(thread_id)


def sql(inbox, statement):
    with closing(sqlite3.connect(inbox.desk.backend.address, isolation_level=None)) as db:
        db.execute(statement)


async def test_pauses_come_and_go_by_themselves(inbox):
    thread = await Case(inbox.desk, "line").app({"a": ["ask 1?", "ask 2?"]})
    await shows(inbox, "1?")
    await thread.app(Command(resume=1))
    await shows(inbox, "2?")
    await thread.app(Command(resume=2))
    await shows(inbox)


async def test_a_change_reads_only_its_own_thread(inbox):
    await ask(inbox, "a", "b", "c")
    await shows(inbox, "a", "b", "c")
    old = inbox.threads["a"]
    await ask(inbox, "d")
    await shows(inbox, "a", "b", "c", "d")
    assert inbox.threads["a"] is old


async def test_deleted_threads_leave_and_reused_rowids_are_seen(inbox):
    await ask(inbox, "old", "a", "b", "c", "new")
    await shows(inbox, "old", "a", "b", "c", "new")
    delete(inbox, "old")
    await shows(inbox, "a", "b", "c", "new")
    async with inbox._lock:
        delete(inbox, "new")
        await ask(inbox, "newer")
    await shows(inbox, "a", "b", "c", "newer")


async def test_a_vacuum_hides_nothing(inbox):
    await ask(inbox, "a", "b", "c")
    await shows(inbox, "a", "b", "c")
    async with inbox._lock:
        delete(inbox, "a")
        sql(inbox, "VACUUM")
        await ask(inbox, "d")
    await shows(inbox, "b", "c", "d")


@pytest.mark.parametrize("replace", [shutil.move, shutil.copyfile])
async def test_a_replaced_file_is_read_anew(inbox, tmp_path, replace):
    await ask(inbox, "a")
    await shows(inbox, "a")
    replace(
        shutil.copyfile(SAMPLES / "python-1.0.db", tmp_path / "other"), inbox.desk.backend.address
    )
    await shows(inbox, {"ask": "refund?"}, "age?", "legal?", "finance?", "deploy?", None)


async def test_it_says_when_it_is_not_live_and_heals(inbox, tmp_path):
    await ask(inbox, "a")
    await shows(inbox, "a")
    db = Path(inbox.desk.backend.address)
    with closing(sqlite3.connect(db, isolation_level=None)) as application:
        application.execute("PRAGMA locking_mode = EXCLUSIVE")
        application.execute("BEGIN EXCLUSIVE")
        await until(lambda: "locked" in (inbox.problem or ""))
    await shows(inbox, "a")

    db.rename(tmp_path / "away")
    await until(lambda: "no database file" in (inbox.problem or ""))
    (tmp_path / "away").rename(db)
    await ask(inbox, "b")
    await shows(inbox, "a", "b")


async def test_watching_leaves_the_file_whole_when_the_application_exits(inbox):
    await ask(inbox, "a")
    await shows(inbox, "a")
    async with inbox._lock:
        await ask(inbox, "b")
    await shows(inbox, "a", "b")
    assert not Path(f"{inbox.desk.backend.address}-wal").exists()


async def test_another_operator_s_crash_shows_as_unconfirmed(inbox):
    thread = await Case(inbox.desk, "line").set("crash").app({"a": ["ask ok?", "die-if crash"]})
    await shows(inbox, "ok?")
    await thread.cli("answer", inbox.items[0].id, "true", status=1)
    await until(lambda: [item.pause.kind for item in inbox.items] == ["unconfirmed"])


async def test_a_look_that_is_made_again_loses_nothing(own_desk, monkeypatch):
    inbox = Inbox(own_desk(graphs=[]))
    await inbox.poll()
    await inbox.poll(now=True)
    await ask(inbox, "a")
    advance = source.Position.advance

    def advance_as_the_file_is_written(position, rows):
        monkeypatch.undo()
        os.utime(inbox.desk.backend.address, ns=(1, 1))
        return advance(position, rows)

    monkeypatch.setattr(source.Position, "advance", advance_as_the_file_is_written)
    await inbox.poll(now=True)
    assert [item.pause.value for item in inbox.items] == ["a"]
