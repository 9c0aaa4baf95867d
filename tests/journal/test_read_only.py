"""A database and its journal, for someone who may read them and write nothing."""

import asyncio
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from hitl_tui.backends.sqlite.lease import Lease
from tests.conftest import open_desk
from tests.helpers import Case
from tests.services import ROOT, need

# One process makes every look, since each start takes a while.
LOOK = """
import asyncio, json, sys
from hitl_tui import settings
from hitl_tui.local import LocalDesk
from hitl_tui.desk.doctor import examine
from hitl_tui.model import Decision, Refused
from hitl_tui.ui.app import HitlApp
from tests.helpers import Operator

async def look(db):
    async with LocalDesk(settings.load(db=db)) as desk:
        seen = {"inbox": [pause.kind for pause in await desk.pauses()]}
        seen["log"] = [entry.outcome for entry in await desk.log()]
        seen["state"] = (await desk.state("waiting")).values["a"]
        seen["doctor"] = {found.subject: found.level async for found in examine(desk)}
        app = HitlApp(desk)
        async with app.run_test() as pilot:
            await Operator(app, pilot).sees("● live", "later?")
        try:
            await desk.decide((await desk.pauses())[0], Decision(verb="reject"))
        except Refused as error:
            seen["deciding"] = str(error)
    return seen

print(json.dumps([asyncio.run(look(db)) for db in sys.argv[1:]]))
"""
STATES = ["closed", "with its log", "with a log but no index", "being decided"]


@pytest.fixture(scope="module")
async def copies(tmp_path_factory):
    """One thread waits, and on the other a decision is open, under a claim that was not released."""
    source, root = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("copies")
    async with open_desk(source, "", ["line"]) as desk:
        await Case(desk, "line", "waiting").app({"a": ["ask later?"]})
        thread = await Case(desk, "line").set("crash").app({"a": ["ask ok?", "die-if crash"]})
        assert (await thread.answer("ok?", 1)).outcome == "unconfirmed"
        async with desk.journal.claim(thread.id, "ann"):
            for state in STATES:  # by another process, as closing a file would end our locks on it
                subprocess.run(["cp", "-R", source, root / state], check=True)
    shutil.rmtree(root / "closed")
    shutil.copytree(source, root / "closed")
    for index in (root / "with a log but no index").rglob("*-shm"):
        index.unlink()
    assert [any((root / state).rglob("*-wal")) for state in STATES] == [False, True, True, True]
    lease = Lease(next((root / "being decided").rglob("lease-*")))
    yield root
    lease.end()


def files_in(folder):
    found = {path: path.stat() for path in folder.rglob("*")}
    return {path: (stat.st_mode, stat.st_size, stat.st_mtime_ns) for path, stat in found.items()}


def works(*command):
    return shutil.which(command[0]) and not subprocess.run(command, capture_output=True).returncode


@pytest.fixture(params=["Read-only file system", "Permission denied"])
def barrier(request, copies):
    """The cause that a refusal names, and the start of a command that runs behind it."""
    if request.param == "Read-only file system":
        mount = ["unshare", "-rm", "sh", "-c", 'mount --bind -o ro "$0" "$0" && exec "$@"', copies]
        if not works(*mount, "true"):
            pytest.skip("this system does not permit a private mount")
        yield request.param, mount
        return
    start = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    need(works(*start, "true"), "setpriv, to make root obey permissions")
    subprocess.run(["chmod", "-R", "a-w", copies], check=True)
    yield request.param, start
    subprocess.run(["chmod", "-R", "u+w", copies], check=True)


async def test_it_can_be_browsed_and_deciding_is_refused(copies, barrier):
    cause, start = barrier
    before, databases = files_in(copies), [copies / state / "checkpoints.db" for state in STATES]
    command = [*start, sys.executable, "-c", LOOK, *databases]
    looks = json.loads(await asyncio.to_thread(subprocess.check_output, command, cwd=ROOT))
    assert [(seen["inbox"], seen["log"]) for seen in looks] == [
        *[(["question", "unconfirmed"], ["unconfirmed"])] * 3,
        (["question"], ["running"]),
    ]
    for seen, db in zip(looks, databases, strict=True):
        assert seen["state"] == ["ask later?"]
        assert (seen["doctor"]["database"], seen["doctor"]["journal"]) == ("ok", "problem")
        assert seen["deciding"] == f"Cannot write the journal {db}.hitl/journal.db: {cause}."
    assert files_in(copies) == before


async def test_looking_alters_no_file_even_where_it_could(copies, own_desk, tmp_path):
    folder = Path(shutil.copytree(copies / "closed", tmp_path / "copy"))
    (folder / "checkpoints.db").chmod(0o600)  # deciding would narrow the journal's mode to this
    before, desk = files_in(folder), own_desk("", [], db=str(folder / "checkpoints.db"))
    assert (len(await desk.pauses()), len(await desk.log())) == (2, 1)
    assert files_in(folder) == before
