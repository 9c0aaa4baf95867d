"""What is particular to LangGraph.js."""

import asyncio
import json
import os
import shutil
import subprocess

import pytest

from hitl_tui.conventions import convention_of
from hitl_tui.conventions.base import Verdict
from hitl_tui.model import Refused
from tests.helpers import ZOO, Case, chat, hitl, hitl_json
from tests.services import ROOT, node_project


async def application(thread, value):
    command = ["node", thread.desk.settings.root / "zoo.mjs", thread.db, thread.id, value]
    await asyncio.to_thread(subprocess.run, command, check=True)


async def test_an_application_s_thread_is_resumed_by_node_and_never_by_python(node_desk):
    thread = Case(node_desk, "js_plain")
    await application(thread, json.dumps({"scripts": {"a": ["ask 1?", "ask 2?", "ask 3?"]}}))
    await application(thread, "bare")
    pause = await thread.pause("2?")
    python = ("--db", thread.db, "--graph", f"p={ZOO}:plain_sync", "--as", "p")
    assert "JavaScript" in hitl("answer", pause.id, "2", *python, status=2).stderr
    await thread.decide("answer", pause, value=2, graph="js_plain")
    assert await thread.waiting() == [("question", "3?")]


async def test_breakpoints_and_state_edits(node_desk):
    thread = Case(node_desk, "js_breakpoints")
    await thread.start(b=["do b"], after=["do after"])
    for effects in (["b"], ["b", "after"]):
        await thread.decide("approve", await thread.pause(kind="breakpoint"))
        assert thread.effects == effects

    thread = Case(node_desk, "js_paying")
    await thread.start()
    with pytest.raises(Refused, match="no field"):
        await thread.decide("approve", update={"amuont": 90})
    await thread.decide("approve", update={"amount": 90})
    assert thread.effects == [90]


async def test_a_router_that_throws_is_retried_without_its_node(node_desk):
    thread = Case(node_desk, "js_routed").set("router")
    await thread.start(a=["ask ok?", "do pay"], after=["do end"])
    assert "zoo.mjs" in (await thread.answer("ok?", 1)).traceback
    thread.clear("router")
    await thread.decide("retry")
    assert thread.effects == [["ok?", 1], "pay", "end"]


async def test_the_real_middleware_and_a_question_inside_a_tool(node_desk):
    thread = Case(node_desk, "js_batched")
    await node_desk.start(thread.graph, chat(["do 1"], ["do 2"]), thread.id)
    verdicts = [Verdict("approve"), Verdict("edit", {"script": ["do 9"]})]
    await thread.decide("answer", value=convention_of(await thread.pause()).from_verdicts(verdicts))
    assert sorted(thread.effects[:2]) == ["1", "9"]

    for graph, script in (("js_batched", ["do pay"]), ("js_agent", ["ask ok?", "do pay"])):
        thread = Case(node_desk, graph)
        await node_desk.start(graph, chat(script), thread.id)
        await thread.decide("reject", message="over budget")
        assert (len(thread.effects), "over budget" in thread.told["c0"][1]) == (1, True)


@pytest.mark.parametrize("kind", ["module", "commonjs"])
def test_the_typescript_example(tmp_path, kind):
    for name in ("deploy.ts", "langgraph.json"):
        shutil.copy(ROOT / "graphs/typescript" / name, tmp_path)
    (tmp_path / "package.json").write_text(json.dumps({"type": kind}))
    run = ("run", "deploy", "--input", '{"version": "2.0"}')
    node_project(tmp_path)
    [pause] = hitl_json(*run, cwd=tmp_path)["pauses"]
    hitl("approve", pause["id"], cwd=tmp_path)
    assert (tmp_path / "scratch/deploys.txt").read_text() == "2.0\n"

    assert (
        "Node is not on the PATH"
        in hitl(*run, cwd=tmp_path, env=os.environ | {"PATH": ""}, status=2).stderr
    )
    (tmp_path / "node_modules").unlink()
    assert "langgraph-checkpoint-sqlite tsx" in hitl(*run, cwd=tmp_path, status=2).stderr
