"""The database's address, repeated options, and the project's environment."""

import os
import subprocess
from pathlib import Path

import pytest
from click.testing import CliRunner
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from hitl_tui import open_desk
from hitl_tui.cli import cli
from hitl_tui.model import Refused
from tests.helpers import SAMPLES, Case, hitl, hitl_json, until
from tests.runners.test_loading import write


@pytest.mark.parametrize(
    "words",
    [
        "host=db port=5433 dbname=shop user=ann password=hunter2",
        r"password = 'hunter2 @:/?#%\'é' user=ann@corp dbname='my shop'",
        "host=/run/postgresql password=hunter2 options='-c search_path=app'",
        "host=a,::1 port=1,2 sslpassword=hunter2",
        "port=5433 service=shop",
    ],
)
def test_libpq_keywords_become_a_url_that_means_the_same(words):
    found = open_desk(words).backend
    assert conninfo_to_dict(found.address) == conninfo_to_dict(words)
    assert found.name.startswith("postgresql://") and "hunter2" not in found.name


def test_a_variable_in_the_keywords_is_taken_whole(monkeypatch):
    monkeypatch.setenv("SHOP_PASSWORD", "two 'words")
    address = open_desk("host=db password=${SHOP_PASSWORD}").backend.address
    assert conninfo_to_dict(address)["password"] == "two 'words"


@pytest.mark.parametrize(
    "typed",
    [
        "host=db pasword=hunter2",
        "host=db password=two hunter2",
        "host=db password='hunter2",
        "host=db;password=hunter2",
        "host=db user= password=hunter2",
        "Server=db;User Id=ann;Password=hunter2",
        "postgresql:/ann:hunter2@db/shop",
        "ann:hunter2@db/shop",
    ],
)
def test_a_mistyped_address_is_refused_without_its_password(typed):
    with pytest.raises(Refused, match=r"not valid|mistyped") as refusal:
        open_desk(typed)
    assert "hunter2" not in str(refusal.value)


def test_a_path_with_an_equals_sign_is_still_a_path():
    assert open_desk("year=2026/shop.db").info.database == str(Path("year=2026/shop.db").resolve())


async def test_deciding_through_keywords_shows_their_password_nowhere(postgres_desk):
    thread = (
        await Case(postgres_desk, "line").set("gate").app({"a": ["ask ok?", "wait-while gate"]})
    )
    id = (await thread.pause()).id
    thread.db = make_conninfo(**conninfo_to_dict(thread.db)).replace("password=", "password = ")
    shown = await thread.cli("approve", id, status=2)  # it suggests a command to paste
    assert "password = ********" in shown and "hunter2" not in shown

    operator = await thread.spawn("answer", id, "true")
    await until(lambda: thread.effects)
    listed = subprocess.check_output(["ps", "-ww", "-o", "args=", "-p", str(operator.pid)])
    thread.clear("gate")
    assert (await operator.wait(), b"hitl_tui" in listed, b"hunter2" in listed) == (0, True, False)


@pytest.mark.parametrize(
    ("typed", "says"),
    [
        ("list --db a.db --db=b.db", "--db is given more than once"),
        ("--db a.db --db b.db", "--db is given more than once"),
        ("--config a.toml demo --config b.toml", "--config is given more than once"),
        ("approve ab --value 5 --force --value 9000", "--value is given more than once"),
        ("reject ab -m no --message never", "--message is given more than once"),
        ("answer ab -5 --as one --as two", "--as is given more than once"),
        ("retry ab --json --events", "Give --events or --json, not both"),
        ("--db host=db password=hunter2 list", "No such command 'password=********"),
        ("doctor --db host=db password=hunter2", "extra argument (password=********"),
    ],
)
def test_a_command_line_that_says_two_things_is_refused(typed, says):
    done = CliRunner().invoke(cli, typed.split())
    assert done.exit_code == 2 and says in done.stderr


def test_an_option_may_repeat_its_value():
    db = ("--db", SAMPLES / "python-1.0.db")
    assert len(hitl_json(*db, "--read-only", "list", *db, "--read-only")) == 6


def test_no_graph_runs_without_its_env_file_and_accents_survive_an_ascii_locale(tmp_path):
    write(tmp_path, "app.py", 'graph = make(node=lambda state: {"item": os.environ["GREETING"]})')
    (tmp_path / "langgraph.json").write_text('{"graphs": {"g": "app.py:graph"}, "env": ".env"}')
    run = ("run", "g", "--input", "{}", "--thread", "t")
    assert ".env, which does not exist" in hitl(*run, cwd=tmp_path, status=2).stderr
    assert "✗ env" in hitl("doctor", cwd=tmp_path, status=2).stdout

    (tmp_path / ".env").write_text("GREETING=héllo ✓\n", encoding="utf-8")
    only_ascii = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    hitl(*run, cwd=tmp_path, env=only_ascii)
    assert hitl_json("state", "t", cwd=tmp_path) == {"item": "héllo ✓"}


def test_a_mistyped_command_gets_a_suggestion():
    assert "Did you mean 'watch'" in hitl("wacth", status=2).stderr
