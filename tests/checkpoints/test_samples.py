"""Files that other releases of LangGraph wrote, browsed with no graph code."""

import hashlib
import shutil
import subprocess
import sys

import pytest

from tests.helpers import SAMPLES, hitl, hitl_json

PYTHON = ["python-0.3.db", "python-0.6.db", "python-1.0.db", "python-1.3.db"]


def copy(name, folder):
    return shutil.copyfile(SAMPLES / name, folder / name)


def inbox(db):
    return [
        (p["thread_id"], p["kind"], p["path"], p["value"]) for p in hitl_json("list", "--db", db)
    ]


@pytest.mark.parametrize("name", PYTHON)
def test_python_files(name, tmp_path):
    db = copy(name, tmp_path)
    assert inbox(db) == [
        ("question", "question", "review", {"ask": "refund?"}),
        ("second-question", "question", "form", "age?"),
        ("parallel", "question", "legal", "legal?"),
        ("parallel", "question", "finance", "finance?"),
        ("subgraph", "question", "outer/inner", "deploy?"),
        ("breakpoint", "unfinished", "publish", None),
    ]
    extra = hitl_json("state", "question", "--db", db)["extra"]
    assert extra["messages"][0]["content"] == "Rembourse Zoë, 注文 42"
    assert (extra["due"], extra["amount"], extra["tags"]) == (
        "2027-01-04T09:30:00+00:00",
        "19.90",
        ["vip"],
    )
    steps = [(c["step"], c["ran"], c["next"]) for c in hitl_json("history", "finished", "--db", db)]
    assert steps == [(-1, [], ["__start__"]), (0, ["__start__"], ["review"]), (1, ["review"], [])]


def test_javascript_file(tmp_path):
    found = sorted(row[:3] for row in inbox(copy("javascript-1.7.db", tmp_path)))
    assert [(thread, path) for thread, kind, path in found if kind == "question"] == [
        ("dynamic", "review"),
        ("fanout", "w"),
        ("fanout", "w"),
        ("nested", "sub/inner"),
        ("parallel", "a"),
        ("parallel", "b"),
        ("schema", "review"),
        ("twice", "review"),
    ]
    assert found[0] == ("before", "unfinished", "pay")


@pytest.mark.parametrize("name", PYTHON)
def test_an_old_file_can_be_decided(name, tmp_path):
    db = copy(name, tmp_path)
    (tmp_path / "form.py").write_text(
        f"import sys; sys.path.append({str(SAMPLES)!r})\n"
        "from write_sample import asks, chain\n"
        "graph = chain(form=asks('name?', 'age?'))\n"
    )
    [pause] = hitl_json("list", "age?", "--db", db)
    hitl("answer", pause["id"], "36", "--db", db, "--graph", tmp_path / "form.py:graph")
    assert hitl_json("state", "second-question", "--db", db) == {"log": ["Ada", 36]}


def test_browsing_alters_nothing_and_imports_nothing(tmp_path):
    db = copy("python-0.6.db", tmp_path)
    before = hashlib.sha256(db.read_bytes()).digest()
    id = hitl_json("list", "--db", db)[0]["id"]
    for command in (
        ["show", id],
        ["threads"],
        ["history", "question"],
        ["state", "question"],
        ["log"],
    ):
        done = subprocess.run(
            [sys.executable, "-X", "importtime", "-m", "hitl_tui", *command, "--db", db],
            capture_output=True,
            text=True,
            check=True,
        )
        assert "langchain" not in done.stderr
        assert "langgraph" not in done.stderr
    assert hashlib.sha256(db.read_bytes()).digest() == before
    assert list(tmp_path.iterdir()) == [db]
