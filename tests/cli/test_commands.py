import json
import os
import pty
import re
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from tests.helpers import HITL, SAMPLES, Case, hitl, hitl_json

EXAMPLES = Path(__file__).parents[2] / "graphs"
HOSTILE = "[/] [@click=app.quit]x[/] \x1b[2J\x1b]0;t\x07\x9b \u202egnp.exe\u200b\U000e0041\r"
UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u200b\u202e\U000e0041]")


@pytest.fixture
def project(tmp_path):
    return shutil.copytree(
        EXAMPLES,
        tmp_path / "my project",
        ignore=shutil.ignore_patterns("*.db*", "scratch", "typescript"),
    )


@pytest.fixture
def sample(tmp_path):
    return shutil.copyfile(SAMPLES / "python-1.3.db", tmp_path / "checkpoints.db")


def start(project, graph, value, *more):
    return hitl_json("run", graph, "--input", json.dumps(value), *more, cwd=project)["pauses"]


def test_a_refund_from_start_to_log(project):
    request = {"customer": "Zoë", "amount": 240, "reason": "broken"}
    [pause] = start(project, "refund", request, "--thread", "order-1")
    (project / "deeper").mkdir()
    assert hitl_json("list", cwd=project / "deeper") == [pause]
    assert (
        pause | {"graph": "refund", "kind": "question", "node": "review", "next": ["review"]}
        == pause
    )
    assert pause["decisions"] == ["approve", "reject", "answer"]
    shown = hitl_json("show", pause["id"], cwd=project)
    assert shown["sends"]["approve"]["value"] == {"approved": True, "amount": 240, "reason": ""}
    assert shown["state"]["status"] == "needs review"

    assert (
        "amount: 900"
        in hitl(
            "answer", pause["id"], '{"approved":true,"amount":900}', cwd=project, status=2
        ).stderr
    )
    (project / "answer.json").write_bytes(b'\xef\xbb\xbf{"approved": true,\r\n"amount": 200}\r\n')
    assert "ran review → pay" in hitl("answer", pause["id"], "@answer.json", cwd=project).stdout
    hitl("approve", pause["id"], cwd=project, status=3)
    assert (project / "scratch/refunds.txt").read_text() == "200 EUR to Zoë\n"

    history = hitl_json("history", "order-1", cwd=project)
    assert [step["ran"] for step in history] == [[], ["__start__"], ["assess"], ["review"], ["pay"]]
    assert (
        hitl_json("state", "order-1", "--at", history[2]["checkpoint_id"], cwd=project)["amount"]
        == 240
    )
    assert [entry["sent"] for entry in hitl_json("log", "decision:answer", cwd=project)] == [
        {"approved": True, "amount": 200}
    ]
    assert hitl_json("log", "decision:reject", cwd=project) == []

    forked = hitl(
        "fork",
        "order-1",
        history[2]["checkpoint_id"],
        "--update",
        '{"amount": 150}',
        cwd=project,
        input="",
    )
    assert "runs review again" in forked.stderr
    assert "Refund 150 EUR" in forked.stdout


def test_the_other_examples_in_bulk(project):
    start(project, "publish", {"topic": "Hello"})
    start(project, "agent", {"messages": ["Fix it"]})
    start(project, "mailer", {"to": "ada", "body": "Hi"})
    start(project, "release", {"version": "1.0"})
    [form] = start(project, "form", {"company": "Acme"})
    done = hitl("approve", "--all", cwd=project)
    assert "5 of 6 pauses done" in done.stdout
    assert "takes an answer" in done.stderr
    [second] = hitl_json("answer", form["id"], "-", input='"team"', cwd=project)["pauses"]
    hitl("answer", second["id"], "--text", "Ada", cwd=project)
    effects = {file.name: file.read_text() for file in (project / "scratch").iterdir()}
    assert (effects["releases.txt"], effects["accounts.txt"]) == ("1.0\n", "Acme: team, Ada\n")
    assert ("retries = 3" in effects["shop.ini"], effects["blog.md"][:7]) == (True, "# Hello")
    assert "Nothing is waiting in" in hitl("list", cwd=project).stdout
    assert "✗" not in hitl("doctor", cwd=project).stdout


async def test_approve_prints_evidence_and_remembers_the_value(own_desk):
    desk = own_desk()
    one, two = [await Case(desk, "line").app({"a": ["ask ok?"]}) for _ in range(2)]
    config, id = ("--config", desk.settings.file), (await one.pause()).id
    assert f"hitl-tui approve {id} --value JSON --remember --graph line=" in await one.cli(
        "approve", id, status=2
    )
    await one.cli("approve", id, "--value", '{"go": 1}', "--remember", *config)
    await two.cli("approve", (await two.pause()).id, *config)
    assert two.effects == [["ok?", {"go": 1}]]


async def test_a_changed_payload_exits_3_with_the_difference_and_the_way_on(case):
    thread = await case("line").set("bill", {"at": 1}).app({"a": ["ask-file bill"]})
    said = await thread.set("bill", {"at": 2}).cli(
        "answer", (await thread.pause()).id, "-5", status=3
    )
    assert re.search(r"- 1\n.*\+ 2", said)
    assert "--ignore at --remember" in said
    await thread.set("bill", {"at": 3}).cli("answer", (await thread.pause()).id, "-5", "--force")
    assert thread.effects == [["bill", -5]]


async def test_a_failure_exits_1_with_its_traceback_and_prints_stay_off_stdout(case):
    thread = await case("line").set("down").app({"a": ["ask ok?", "print hello", "fail-if down"]})
    done = hitl(*thread.command("answer", (await thread.pause()).id, "1", "--json"), status=1)
    assert json.loads(done.stdout)["outcome"] == "failed"
    assert ("hello" in done.stderr, "raise ConnectionError" in done.stderr) == (True, True)
    assert "raise ConnectionError" in await thread.cli("show", (await thread.pause()).id)


async def test_bulk_forces_nothing_and_says_what_a_stop_ends(own_desk):
    desk = own_desk()
    unfinished = await Case(desk, "plain_sync").app({}, interrupt_before=["after"])
    await Case(desk, "plain_sync").app({"a": ["ask a?"], "b": ["ask b?"]})
    await unfinished.cli("reject", "--all", "--force", status=2)
    assert "which value means no" in await unfinished.cli("reject", "--all", status=2)
    said = await unfinished.cli("reject", "--all", "--stop", "-m", "no")
    assert ("ends its 1 other pause" in said, "2 of 3 pauses done" in said) == (True, True)
    assert [pause.thread_id for pause in await desk.pauses()] == [unfinished.id]


@pytest.mark.parametrize(
    ("terms", "threads"),
    [
        (["REFUND"], ["question"]),
        (["kind:unfinished"], ["breakpoint"]),
        (["node:inner"], ["subgraph"]),
        (["thread:question"], ["question"]),
        (["thread:*question", "!age?"], ["question"]),
        (["age:<1s"], []),
    ],
)
def test_filters(sample, terms, threads):
    assert [pause["thread_id"] for pause in hitl_json("--db", sample, "list", *terms)] == threads


def test_archiving_leaves_the_thread_alone(sample):
    before, id = sample.read_bytes(), hitl_json("list", "--db", sample)[0]["id"]
    hitl("archive", id, "--db", sample)
    assert len(hitl_json("list", "--db", sample)) == 5
    assert [pause["id"] for pause in hitl_json("list", "is:archived", "--db", sample)] == [id]
    hitl("archive", id, "--restore", "--db", sample)
    assert (len(hitl_json("list", "--db", sample)), sample.read_bytes()) == (6, before)


@pytest.mark.parametrize(
    ("files", "arguments", "cause"),
    [
        ({}, ["list", "--db", "nope.db"], "That folder has checkpoints.db"),
        ({}, ["--db", "nope.db"], "no database file"),
        (
            {"x.db": "just some text, and enough of it" * 9},
            ["list", "--db", "x.db"],
            "not a SQLite database",
        ),
        ({}, ["list", "--db", ":memory:"], "in-memory"),
        ({"hitl.toml": "db = "}, ["list"], "not valid TOML"),
        (
            {"hitl.toml": "[graphs.a]\naprove = 1"},
            ["list"],
            "graphs.a.aprove: there is no such setting",
        ),
        ({"langgraph.json": '{"graphs": {},}'}, ["list"], "remove the comma"),
        ({"langgraph.json": '{"graphs": {"a": 1}}'}, ["list"], "graphs.a"),
        ({}, ["list", "--graph", "agent.py"], "must look like"),
        ({}, ["list", "age:soon"], "not a length of time"),
        ({}, ["show", "nonsense"], "No pause has the id"),
        ({}, ["history", "nobody"], "There is no thread nobody"),
        ({}, ["state", "question", "--at", "x"], "has no checkpoint x"),
        ({}, ["run", "nothing", "--input", "{}"], "No graph is named nothing"),
        ({}, ["run", "g", "--input", "{'a': 1}"], "double quotes"),
        ({}, ["answer", "ID", '{"ok": True}'], "write true, not True (line 1, column 8)"),
        ({}, ["answer", "ID", '{"a": 1, "a": 2}'], "there twice"),
        ({}, ["answer", "ID", "NaN"], "no NaN"),
        ({}, ["answer", "ID", "9" * 30], "64 bits"),
        ({}, ["answer", "ID", "[" * 5000], "nested more than 100"),
        ({}, ["answer", "ID", "@nope.json"], "Cannot read nope.json"),
        ({}, ["answer", "ID", "1"], "needs the graph's code"),
        ({}, ["answer", "ID", "1", "--read-only"], "read-only"),
    ],
)
def test_bad_input_names_its_cause(sample, files, arguments, cause):
    for name, text in files.items():
        (sample.parent / name).write_text(text)
    if "ID" in arguments:
        arguments[1] = hitl_json("list", "--db", sample)[0]["id"]
    done = hitl(*arguments, cwd=sample.parent, status=2)
    assert (cause in done.stderr, done.stdout) == (True, ""), done.stderr
    assert not (sample.parent / "nope.db").exists()


def test_a_database_of_something_else_and_an_empty_one(tmp_path):
    with closing(sqlite3.connect(tmp_path / "shop.db")) as db:
        db.execute("CREATE TABLE orders (id)")
    assert "only orders" in hitl("list", "--db", tmp_path / "shop.db", status=2).stderr
    (tmp_path / "empty.db").touch()
    said = hitl("list", "--db", tmp_path / "empty.db").stdout
    assert (str(tmp_path) in said, "in-memory saver" in said) == (True, True)


def test_one_corrupt_row_hides_no_other(sample):
    with closing(sqlite3.connect(sample)) as db, db:
        db.execute(
            "UPDATE checkpoints SET checkpoint = x'c1' WHERE thread_id IN ('question', 'breakpoint')"
        )
    problems = {pause["thread_id"]: pause["problem"] for pause in hitl_json("list", "--db", sample)}
    assert sorted(thread for thread, problem in problems.items() if problem) == [
        "breakpoint",
        "question",
    ]
    assert len(problems) == 5


def on_a_terminal(arguments):
    ours, theirs = pty.openpty()
    environment = os.environ | {"NO_COLOR": "1", "TERM": "dumb", "COLUMNS": "400"}
    process = subprocess.Popen([*HITL, *arguments], stdout=theirs, stderr=theirs, env=environment)
    os.close(theirs)
    output = b""
    try:
        while data := os.read(ours, 65536):
            output += data
    except OSError:  # how Linux says that the other end has closed
        pass
    process.wait()
    os.close(ours)
    return output.decode().replace("\r\n", "\n")


async def test_hostile_text_is_shown_visibly_and_kept_exactly(own_desk):
    thread = Case(own_desk(), "line", HOSTILE)
    await thread.app({"a": [f"ask {HOSTILE}", f"print {HOSTILE}"]})
    id = (await thread.pause()).id
    assert hitl_json("list", "--db", thread.db)[0]["value"] == HOSTILE
    commands = [
        ["list"],
        ["list", "--json"],
        ["show", id],
        ["threads"],
        ["history", HOSTILE],
        ["state", HOSTILE],
    ]
    for command in (
        *commands,
        ["history", f"no {HOSTILE}"],
        ["answer", id, "--text", HOSTILE],
        ["log"],
    ):
        output = on_a_terminal(thread.command(*command))
        assert not UNSAFE.search(output), command
        assert "[@click=app.quit]x[/] \\u001b[2J" in output, command
    assert thread.effects == [[HOSTILE, HOSTILE]]


async def test_show_says_where_it_cuts_a_long_payload(case):
    thread = await case("line").set("rows", {"rows": [*range(3000)]}).app({"a": ["ask-file rows"]})
    id = (await thread.pause()).id
    shown = await thread.cli("show", id, "--read-only")
    assert "cut after 2,000 lines" in shown and "Decisions" in shown
    assert (
        len(json.loads(await thread.cli("show", id, "--read-only", "--json"))["value"]["rows"])
        == 3000
    )


def test_output_can_be_cut_short(sample):
    command = subprocess.Popen(
        [*HITL, "list", "--db", sample], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    )
    command.stdout.close()
    assert command.stderr.read() == b""
    command.wait()


def test_version_help_and_completion():
    assert re.fullmatch(r"hitl-tui \d+\.\d+\.\d+\n", hitl("--version").stdout)
    assert "Exit status" in hitl("--help").stdout
    assert "complete" in hitl("completion", "bash").stdout
    asking = {"_HITL_TUI_COMPLETE": "bash_complete", "COMP_WORDS": "hitl-tui re", "COMP_CWORD": "1"}
    assert hitl(env=os.environ | asking).stdout.split() == ["plain,reject", "plain,retry"]
