"""Graphs load in every form, and keep what they were compiled with."""

import json
import sqlite3
import subprocess
import sys
import textwrap
from contextlib import closing

import pytest

from hitl_tui import settings
from hitl_tui.desk.outcome import refusal
from hitl_tui.local import LocalDesk
from hitl_tui.model import Decision, Refused
from tests.fixtures import zoo
from tests.helpers import Case, hitl, hitl_json, refused

BASE = """
import contextlib, os, sqlite3
from dataclasses import dataclass
from typing import Any, TypedDict
from langgraph.checkpoint.serde.encrypted import EncryptedSerializer
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph
from langgraph.types import interrupt

class State(TypedDict, total=False):
    item: Any
    answer: Any

def make(name="review", node=lambda state: {"answer": interrupt(state.get("item"), response_schema=bool)}):
    return StateGraph(State).add_node(name, node).add_edge(START, name)

def saver(serde=None):
    return SqliteSaver(sqlite3.connect("checkpoints.db", check_same_thread=False), serde=serde)

CONFIG = {"configurable": {"thread_id": "t"}}
"""


def write(folder, name, code=""):
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    (folder / name).write_text(BASE + textwrap.dedent(code))


def application(folder, name, **options):
    subprocess.run([sys.executable, name], cwd=folder, check=True, **options)


def desk_in(folder, server=None, toml=""):
    (folder / "langgraph.json").write_text(json.dumps(server or {}))
    (folder / "hitl.toml").write_text(toml)
    return LocalDesk(settings.load(config=str(folder / "langgraph.json")))


async def test_every_form_of_graph_runs_and_resumes(tmp_path):
    write(
        tmp_path,
        "forms.py",
        """
        from langgraph.func import entrypoint
        from langgraph_sdk.runtime import ServerRuntime
        builder = make()
        compiled = make().compile()
        def plain(): return make()
        async def awaited(config): return make().compile() if "configurable" in config else None
        def both(config, rt: ServerRuntime): return make() if rt.access_context else None
        def given(checkpointer): return make().compile(checkpointer=checkpointer)
        @contextlib.contextmanager
        def entered(config): yield make().compile()
        @contextlib.asynccontextmanager
        async def async_entered(config): yield make().compile()
        @entrypoint()
        def functional(state): return interrupt("ok?", response_schema=bool)
        """,
    )
    write(tmp_path, "src/shop/base.py")
    (tmp_path / "src/shop/__init__.py").touch()
    (tmp_path / "src/shop/graph.py").write_text("from .base import make\ngraph = make()")
    write(
        tmp_path, "libs/extra/helper.py", "graph = make()\nassert os.environ['GREETING'] == 'héllo'"
    )
    write(tmp_path, "my flows/email.py", "graph = make()")
    (tmp_path / ".env").write_bytes("\ufeffGREETING=héllo\r\n".encode())
    forms = [
        "builder",
        "compiled",
        "plain",
        "awaited",
        "both",
        "given",
        "entered",
        "async_entered",
        "functional",
    ]
    graphs = {name: f"./forms.py:{name}" for name in forms} | {
        "by_file": {"path": "./src/shop/graph.py:graph", "description": "in a package"},
        "by_module": "shop.graph:graph",
        "dependency": "helper:graph",
        "awkward": "./my flows/email.py:graph",
    }
    server = {"graphs": graphs, "dependencies": [".", "./libs/extra", "requests"], "env": ".env"}
    async with desk_in(tmp_path, server) as desk:
        for name in graphs:
            [pause] = (await desk.start(name, {})).pauses
            assert pause.graph == name
            assert (await desk.decide(pause, Decision(verb="approve"))).outcome == "finished"


async def test_a_graph_that_does_not_load_takes_no_other_down(tmp_path):
    causes = {
        "missing": ("import no_such_package", "No module named 'no_such_package'"),
        "typo": ("def broken(:", "SyntaxError"),
        "exits": ("raise SystemExit(3)", "SystemExit"),
        "crashes": ("os._exit(9)", "exited with status 9"),
        "asks": ("input()", "asks for input"),
        "unnamed": ("other = make()", "has no attribute graph. It has other"),
        "wrong": ("graph = 5", "is a int, not a graph"),
    }
    for name, (code, _) in causes.items():
        write(tmp_path, f"{name}.py", code)
    write(tmp_path, "good.py", "print('loading'); os.system('echo raw'); graph = make()")
    graphs = {name: f"{name}.py:graph" for name in ("good", *causes, "nowhere")}
    async with desk_in(tmp_path, {"graphs": graphs}) as desk:
        await desk.graphs.load()
        for name, (_, cause) in causes.items():
            assert cause in desk.graphs.infos[name].problem
        assert "There is no file" in desk.graphs.infos["nowhere"].problem
        assert (await desk.start("good", {})).outcome == "paused"


async def test_a_thread_belongs_to_the_only_graph_that_fits(tmp_path):
    write(
        tmp_path,
        "app.py",
        "one, two, other = make(), make(), make('check')\nif __name__ == '__main__':\n make().compile(saver()).invoke({}, CONFIG)",
    )
    application(tmp_path, "app.py")
    async with desk_in(tmp_path, {"graphs": {n: f"app.py:{n}" for n in ("one", "other")}}) as desk:
        assert [pause.graph for pause in await desk.pauses()] == ["one"]
    async with desk_in(tmp_path, {"graphs": {n: f"app.py:{n}" for n in ("one", "two")}}) as desk:
        [pause] = await desk.pauses()
        with refused("needs_graph"):
            await desk.decide(pause, Decision(verb="approve"))
        await desk.decide(pause, Decision(verb="approve", graph="two"))
        assert (await desk.thread("t")).graph == "two"


@pytest.mark.parametrize(
    "outer",
    [
        "make({})",
        "make('outer', make({}).compile())",
        "make('outer', lambda s: make({}).compile().invoke(s))",
    ],
)
async def test_a_renamed_node_is_still_listed_and_cannot_be_approved(tmp_path, outer):
    write(tmp_path, "app.py", f"graph = {outer.format(repr('review'))}")
    async with desk_in(tmp_path, {"graphs": {"g": "app.py:graph"}}) as desk:
        [pause] = (await desk.start("g", {})).pauses
        write(tmp_path, "app.py", f"graph = {outer.format(repr('renamed'))}")
        desk.graphs.reload()
        try:
            result = await desk.decide(pause, Decision(verb="approve"))
        except Refused as error:  # A node that is missing from the top level is found earlier.
            result = refusal(error, pause.thread_id)
        assert (result.outcome, "no longer fits" in result.detail) == ("refused", True)
        assert [waiting.id for waiting in await desk.pauses()] == [pause.id]
        assert (await desk.decide(pause, Decision(verb="reject", stop=True))).outcome == "stopped"


async def test_configurable_is_restored_and_secrets_stay_hidden(own_desk):
    desk = own_desk(
        '[graphs.with_config]\nconfigurable = { region = "eu", api_key = "sk-ours" }\nmetadata = { token = "sk-ours" }'
    )
    thread = await Case(desk, "with_config").app({}, {"user": "ada", "api_key": "sk-theirs"})
    shown = await thread.cli("show", (await thread.pause()).id, "--json")
    assert ("sk-theirs" in shown, "ada" in shown) == (False, True)
    await thread.decide("answer", value=True)
    assert thread.effects == [{"user": "ada", "region": "eu", "api_key": "sk-ours"}]
    with closing(sqlite3.connect(thread.db)) as db:
        assert not any(
            b"sk-ours" in row[0] for row in db.execute("SELECT metadata FROM checkpoints")
        )


@pytest.mark.parametrize(
    ("graph", "setting", "effect"),
    [
        ("with_context", 'context = { user = "ada" }', "ada"),
        ("with_store", f'store = "{zoo.__file__}:store"', {"plan": "team"}),
    ],
)
async def test_a_missing_store_or_context_is_reported_first(own_desk, graph, setting, effect):
    thread = await Case(own_desk(), graph).app({}, store=zoo.store, context={"user": "ada"})
    with pytest.raises(Refused, match=f"\\[graphs.{graph}\\]"):
        await thread.decide("answer", value=True)
    assert await thread.log() == []
    thread.desk = own_desk(f"[graphs.{graph}]\n{setting}")
    await thread.decide("answer", value=True)
    assert thread.effects == [effect]


async def test_the_store_and_checkpointer_keys_of_langgraph_json(tmp_path):
    write(
        tmp_path,
        "app.py",
        """
        def node(state, runtime):
            runtime.store.put(("notes",), state["item"], {"text": state["item"]})
            return {"answer": [hit.key for hit in runtime.store.search(("notes",), limit=9)]}
        graph = make(node=node)
        @contextlib.asynccontextmanager
        async def checkpointer():
            yield saver(EncryptedSerializer.from_pycryptodome_aes(key=b"k" * 16))
        """,
    )
    server = {
        "graphs": {"g": "app.py:graph"},
        "store": {"ttl": {"default_ttl": 60}},
        "checkpointer": {"path": "./app.py:checkpointer"},
    }
    for item in ("aaaaaaaaaaaa", "bbb"):  # in two runners, as the store must last
        async with desk_in(tmp_path, server) as desk:
            thread = await desk.thread((await desk.start("g", {"item": item})).thread_id)
            assert "aaaaaaaaaaaa" in (await desk.state(thread)).values["answer"]
    assert b"aaaaaaaaaaaa" not in (tmp_path / "checkpoints.db").read_bytes()


def test_dataclasses_survive_under_the_graph_s_own_serializer(tmp_path):
    code = """
        @dataclass
        class Order:
            total: int
        def node(state):
            interrupt("ok?", response_schema=bool)
            return {"answer": state["item"].total}
        bare = make(node=node)
        graph = bare.compile(saver(JsonPlusSerializer(allowed_msgpack_modules=True)))
        if __name__ == "__main__":
            graph.invoke({"item": Order(5)}, CONFIG)
        """
    write(tmp_path, "app.py", code)
    application(tmp_path, "app.py")
    (tmp_path / "langgraph.json").write_text('{"env": {"LANGGRAPH_STRICT_MSGPACK": "true"}}')
    id = hitl_json("list", cwd=tmp_path)[0]["id"]
    refused = hitl("approve", id, "--graph", "app.py:bare", cwd=tmp_path, status=2)
    assert "would be lost" in refused.stderr
    hitl("approve", id, "--graph", "app.py:graph", cwd=tmp_path)
    assert hitl_json("state", "t", cwd=tmp_path) == {"item": {"total": 5}, "answer": 5}


def test_encrypted_checkpoints_need_their_graph_and_stay_encrypted(tmp_path):
    code = """
        graph = make().compile(saver(EncryptedSerializer.from_pycryptodome_aes(key=b"k" * 16)))
        if __name__ == "__main__":
            graph.invoke({"item": "top secret"}, CONFIG)
        """
    write(tmp_path, "app.py", code)
    application(tmp_path, "app.py")
    [locked] = hitl_json("list", cwd=tmp_path)
    assert (locked["kind"], locked["node"], locked["decisions"]) == ("question", "review", [])
    assert "locked" in locked["problem"]
    assert "locked" in hitl("state", "t", cwd=tmp_path, status=2).stderr

    graph = ("--graph", "app.py:graph")
    [pause] = hitl_json("list", *graph, cwd=tmp_path)
    assert pause["value"] == "top secret"
    hitl("reject", pause["id"], "-m", "also secret", *graph, cwd=tmp_path)
    assert not any(b" secret" in file.read_bytes() for file in tmp_path.glob("checkpoints.db*/*"))
    assert hitl_json("log", cwd=tmp_path)[0]["encrypted"]
    [entry] = hitl_json("log", *graph, cwd=tmp_path)
    assert (entry["shown"], entry["sent"], entry["message"]) == ("top secret", False, "also secret")


def test_an_unclosed_connection_does_not_hold_up_the_exit(tmp_path):
    code = """
        import aiosqlite
        async def graph():
            global connection
            connection = await aiosqlite.connect(":memory:")
            open("pid", "w").write(str(os.getpid()))
            return make()
        """
    write(tmp_path, "app.py", code)
    hitl("run", "app", "--input", "{}", "--graph", "app.py:graph", cwd=tmp_path)
    wait_for_exit = (
        f"while ps -o stat= -p {(tmp_path / 'pid').read_text()} | grep -qv Z; do sleep 0.05; done"
    )
    assert subprocess.run(wait_for_exit, shell=True, timeout=30).returncode == 0


def test_the_project_s_own_interpreter_is_used(tmp_path):
    write(tmp_path, "app.py", "graph = make()")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / ".venv"], check=True)
    run = ("run", "app", "--input", "{}", "--graph", "app.py:graph")
    assert ".venv/bin/python has no langgraph" in hitl(*run, cwd=tmp_path, status=2).stderr
    hitl(*run, "--python", sys.executable, cwd=tmp_path)


async def test_guards_that_do_not_work_refuse_every_decision(tmp_path):
    undo = "from langgraph.pregel import _runner as r\nr.arun_with_retry = r.arun_with_retry.__wrapped__"
    write(tmp_path, "app.py", f"graph = make()\n{undo}")
    async with desk_in(tmp_path, {"graphs": {"g": "app.py:graph"}}) as desk:
        with pytest.raises(Refused, match=r"guards do not work .* with langgraph 1\."):
            await desk.start("g", {})
