import asyncio
import getpass
import shutil
import sqlite3
import stat
from contextlib import closing
from pathlib import Path

import pytest

from hitl_tui.model import Refused
from tests.helpers import Case, hitl_json, until


async def test_an_entry_is_on_disk_before_the_graph_sees_the_decision(own_desk):
    thread = (
        await Case(own_desk(), "line").set("gate").app({"a": ["ask-bool ok?", "wait-while gate"]})
    )
    pause = await thread.pause()
    deciding = asyncio.ensure_future(thread.decide("reject", message="too much"))
    await until(lambda: thread.effects)
    [entry] = await asyncio.to_thread(hitl_json, "log", "--db", thread.db)
    thread.clear("gate")
    await deciding
    assert entry | {"at": None, "checkpoint_id": None} == entry | {
        "at": None,
        "checkpoint_id": None,
        "pause_id": pause.id,
        "thread_id": thread.id,
        "decision": "reject",
        "message": "too much",
        "shown": "ok?",
        "sent": False,
        "by": getpass.getuser(),
        "outcome": "running",
    }


async def test_it_names_the_configured_operator_and_adds_no_table(own_desk):
    thread = await Case(own_desk('operator = "Ada"'), "line").app({"a": ["ask ok?"]})
    await thread.decide("answer", value=1)
    assert [entry.by for entry in await thread.desk.log()] == ["Ada"]
    with closing(sqlite3.connect(thread.db)) as db:
        assert sorted(db.execute("SELECT name FROM sqlite_master WHERE type = 'table'")) == [
            ("checkpoints",),
            ("writes",),
        ]


@pytest.mark.parametrize(
    "damage", ["a file in its folder's place", "not a database", "a newer format", "a full disk"]
)
async def test_a_journal_that_cannot_be_written_means_nothing_is_sent(own_desk, damage):
    thread = await Case(own_desk(), "line").app({"a": ["ask ok?", "do pay"]})
    pause, path = await thread.pause(), Path(thread.desk.journal.name)
    if damage == "a file in its folder's place":
        path.parent.touch()
    elif damage == "not a database":
        path.parent.mkdir()
        path.write_text("something else entirely" * 20)
    else:
        await thread.desk.archive([pause], False)
        await thread.desk.journal.close()
        full = "CREATE TRIGGER t BEFORE INSERT ON entries BEGIN SELECT RAISE(FAIL, 'disk is full'); END"
        with closing(sqlite3.connect(path)) as db:
            db.execute(full if damage == "a full disk" else "PRAGMA user_version = 99")
    with pytest.raises(Refused, match="journal"):
        await thread.decide("answer", pause, value=True)
    assert thread.effects == []


@pytest.mark.parametrize("mode", [0o600, 0o660])
async def test_it_is_no_more_readable_than_the_database(own_desk, mode):
    thread = await Case(own_desk(), "line").app({"a": ["ask ok?"]})
    Path(thread.db).chmod(mode)
    await thread.decide("answer", value=1)
    folder = Path(thread.desk.journal.name).parent
    assert {stat.S_IMODE(file.stat().st_mode) for file in folder.iterdir()} == {mode}
    assert not folder.stat().st_mode & 0o007


async def test_every_name_of_a_file_leads_to_one_journal(own_desk, tmp_path):
    thread = await Case(own_desk(), "line").app({"a": ["ask ok?"]})
    await thread.decide("answer", value=1)
    (tmp_path / "link #1?.db").symlink_to(thread.db)
    assert len(hitl_json("log", "--db", f"sqlite:///{tmp_path}/link #1?.db")) == 1


def test_format_1_opens_whole(tmp_path):
    """The file was written by the first release."""
    (tmp_path / "app.db").touch()
    (tmp_path / "app.db.hitl").mkdir()
    shutil.copy(
        Path(__file__).parents[1] / "samples/journal-1.db", tmp_path / "app.db.hitl/journal.db"
    )
    entries = hitl_json("log", "--db", tmp_path / "app.db")
    assert [(e["by"], e["decision"], e["message"], e["sent"], e["outcome"]) for e in entries] == [
        ("ada", "approve", "", {"approved": True, "amount": 240, "reason": ""}, "finished"),
        ("ada", "reject", "not yet", None, "stopped"),
    ]
    assert entries[0]["shown"]["question"] == "Refund 240 EUR to Zoë?"
