"""Files as editors save them, and paths and JSON as people type them."""

import json
import os
import shutil

import pytest

from hitl_tui import open_desk, settings
from hitl_tui.model import Refused
from hitl_tui.model.text import parse_json
from tests.helpers import SAMPLES, hitl, hitl_json
from tests.runners.test_loading import write


def save_on_windows(file, text):
    file.write_text(text, encoding="utf-8-sig", newline="\r\n")


def test_a_project_saved_on_windows_in_an_odd_folder_runs_from_a_subfolder(tmp_path):
    root = tmp_path / "my shop #1 é?%41"
    node = 'lambda state: {"answer": interrupt("Café?"), "item": os.environ["GREETING"]}'
    write(root, "mön graph.py", f"graph = make(node={node})")
    server = {"graphs": {"café": "./mön graph.py:graph"}, "env": ".env"}
    save_on_windows(root / "langgraph.json", json.dumps(server, indent=2, ensure_ascii=False))
    save_on_windows(root / ".env", 'GREETING="héllo"\n')
    save_on_windows(root / "hitl.toml", '# é\ndb = "dä ta#?.db"\noperator = "Zoë"\n')
    (inside := root / "sub").mkdir()
    save_on_windows(inside / "an answer.json", '{\n"name": "Zoë"\n}\n')

    [pause] = hitl_json("run", "café", "--input", "{}", "--thread", "t", cwd=inside)["pauses"]
    # A pipe on Windows cannot take a ✓.
    narrow = {"env": os.environ | {"PYTHONIOENCODING": "cp1252"}, "encoding": "cp1252"}
    hitl("approve", pause["id"], "--value", "@an answer.json", "--remember", cwd=inside, **narrow)

    assert hitl_json("state", "t", cwd=inside) == {"answer": {"name": "Zoë"}, "item": "héllo"}
    assert hitl_json("log", cwd=inside)[0]["by"] == "Zoë"
    saved = (root / "hitl.toml").read_bytes()
    assert b"approve" in saved and saved.count(b"\n") == saved.count(b"\r\n")


@pytest.mark.parametrize(
    "typed",
    [
        "a b#é?.db",
        "~/a b#é?.db",
        "sqlite:///a b#é?.db",
        "sqlite:///a b#é?.db?check_same_thread=false",
        "sqlite+aiosqlite:///{folder}/a b#é?.db",
    ],
)
def test_ways_to_name_a_database(typed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    assert open_desk(typed.format(folder=tmp_path)).info.database == str(tmp_path / "a b#é?.db")


def test_paths_that_cannot_be_meant(tmp_path):
    with pytest.raises(Refused, match="cannot be used as a path"):
        open_desk("~nobody-here/x.db")
    (tmp_path / "hitl.toml").write_text('db = "C:\\Users\\x.db"')
    with pytest.raises(Refused, match=r"line 1.*single quotes"):
        settings.load(config=str(tmp_path / "hitl.toml"))
    assert "'--db': it is empty" in hitl("list", "--db", "", status=2).stderr


def test_browsing_a_read_only_folder_leaves_it_as_it_was(tmp_path):
    db = shutil.copyfile(SAMPLES / "python-1.0.db", tmp_path / "shop.db")
    db.chmod(0o444), tmp_path.chmod(0o555)
    assert len(hitl_json("list", "--db", db)) == 6
    assert list(tmp_path.iterdir()) == [db]


@pytest.mark.parametrize(
    ("typed", "says"),
    [
        ('{"ok": True}', "write true, not True (line 1, column 8)"),
        ('{\n  "ok": true,\n}', "remove the comma"),
        ("{'ok': 1}", 'as in "yes" (line 1, column 2)'),
        ('{"ok": true} // sure', "JSON has no comments (line 1, column 14)"),
        ("```json\n1\n```", "remove the code fence"),
        (" ", "it is empty"),
        ("“yes”", "straight double quotes"),
    ],
)
def test_json_mistakes_are_pointed_at(typed, says):
    with pytest.raises(Refused) as refusal:
        parse_json(typed)
    assert says in str(refusal.value)
