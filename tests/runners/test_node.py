"""What is particular to LangGraph.js."""

import asyncio
import json
import os
import shutil
import subprocess

import pytest

from hitl_tui.conventions.base import CallDecision
from hitl_tui.model import Decision, Refused
from tests.conftest import open_desk
from tests.helpers import ZOO, Case, chat, convention_of, hitl, hitl_json, refused
from tests.services import ROOT, node_project

pytestmark = pytest.mark.slow


async def application(thread, value, skew_ms=0):
    command = ["node", thread.desk.settings.root / "zoo.mjs", thread.db, thread.id, value]
    await asyncio.to_thread(
        subprocess.run, command, check=True, env=os.environ | {"SKEW_MS": str(skew_ms)}
    )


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
    decided = [CallDecision("approve"), CallDecision("edit", {"script": ["do 9"]})]
    await thread.decide("answer", value=convention_of(await thread.pause()).from_calls(decided))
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


@pytest.mark.parametrize("skew_ms", [600_000, -600_000])
async def test_clock_skew_changes_nothing(node_desk, skew_ms):
    thread = Case(node_desk, "js_plain")
    scripts = {"a": ["ask 1?"], "after": ["ask 2?", "do pay"]}
    await application(thread, json.dumps({"scripts": scripts}), skew_ms)
    assert (await thread.answer("1?", 1, graph="js_plain")).outcome == "paused"
    await application(thread, "yes", skew_ms)
    assert (await thread.waiting(), thread.effects.count("pay")) == ([], 1)


async def test_an_answer_is_not_shared_through_the_cache(node_desk):
    threads = [Case(node_desk, "js_cached") for _ in range(2)]
    for thread in threads:
        await thread.start(a=["ask ok?"])
    for thread, value in zip(threads, (True, False), strict=True):
        assert (await thread.answer("ok?", value)).outcome == "finished"
        assert thread.effects == [["ok?", value]]


async def test_an_answer_that_cannot_arrive_is_refused_before_anything_runs(node_desk):
    thread = Case(node_desk, "js_unsaved")
    await thread.start(a=["do a"], b=["ask ok?"])
    with pytest.raises(Refused, match="would not reach it"):
        await thread.answer("ok?", True)
    assert thread.effects == ["a"]


async def test_an_edit_keeps_the_types_beside_it(node_desk):
    thread = Case(node_desk, "js_typed")
    await thread.start()
    shown = (await node_desk.state(thread.id)).values["amount"]
    await thread.decide("approve", update={"amount": shown | {"note": "after"}})
    assert thread.effects == [["after", "Set", "Uint8Array"]]


async def test_a_stop_leaves_no_tool_call_without_a_result(node_desk):
    thread = Case(node_desk, "js_batched")
    await node_desk.start(thread.graph, chat(["do pay"]), thread.id)
    await thread.decide("reject", stop=True, message="too much")
    last = (await node_desk.state(thread.id)).values["messages"][-1]
    assert (last["tool_call_id"], "too much" in last["content"]) == ("c0", True)


async def test_a_module_may_not_run_its_graph_on_import_and_is_reloaded_once_mended(tmp_path):
    node_project(tmp_path)
    (tmp_path / "main.mjs").write_text('export * from "./zoo.mjs"; import "./script.mjs";')
    (tmp_path / "script.mjs").write_text(
        """import { SqliteSaver } from "@langchain/langgraph-checkpoint-sqlite";
        import { plain } from "./zoo.mjs";
        plain.checkpointer = SqliteSaver.fromConnString("checkpoints.db");
        await plain.invoke({ scripts: {} }, { configurable: { thread_id: "t" } });"""
    )
    async with open_desk(tmp_path, '[graphs.js_g]\npath = "main.mjs:plain"', []) as desk:
        with pytest.raises(Refused, match="whenever it is imported"):
            await desk.start("js_g", {"scripts": {}})
        assert await desk.threads() == []
        (tmp_path / "script.mjs").write_text("")
        assert (await desk.start("js_g", {"scripts": {}})).outcome == "finished"


async def test_an_error_handler_that_has_finished_does_not_run_again(node_desk):
    thread = Case(node_desk, "js_handled").set("down")
    await thread.start(a=["ask ok?"], b=["fail-if down"], after=["do refund"])
    assert await thread.waiting() == [("question", "ok?")]
    assert (await thread.answer("ok?", True)).outcome == "finished"
    assert thread.effects == ["refund", ["ok?", True]]
    assert sorted((await node_desk.state(thread.id)).values["log"]) == ["a", "after"]


async def test_a_fork_leaves_out_an_edit_that_was_made_at_its_step(node_desk):
    thread = Case(node_desk, "js_paying")
    await node_desk.start(thread.graph, {"scripts": {}, "amount": 5}, thread.id)
    step = (await thread.pause()).stored.checkpoint_id
    await thread.decide("approve", update={"amount": 7000})
    seen = await node_desk.thread(thread.id)
    await node_desk.commit(await node_desk.propose_fork(seen, step, None))
    assert thread.effects == [7000, 5]


async def test_a_context_that_is_a_spec_is_refused(node_folder, own_desk):
    desk = own_desk(
        f"[graphs.g]\npath = '{node_folder}/zoo.mjs:plain'\ncontext = 'zoo.mjs:context'", []
    )
    with pytest.raises(Refused, match="must be a table"):
        await desk.start("g", {})


APPLICATION = """
import { appendFileSync } from "node:fs";
import { Annotation, START, StateGraph } from "@langchain/langgraph";
import { SqliteSaver } from "@langchain/langgraph-checkpoint-sqlite";
const effect = (what) => void appendFileSync("effects", `${what}\\n`);
export const graph = new StateGraph(Annotation.Root({ verdict: Annotation }))
  .addSequence({
    draft: () => effect("draft"),
    review: async () => {},
    pay: (state, config) => effect(`${state.verdict} ${config.configurable?.options?.dry_run}`),
  })
  .addEdge(START, "draft");
if (process.argv[2] === "run") {
  const app = graph.compile({ checkpointer: SqliteSaver.fromConnString("checkpoints.db") });
  const given = { thread_id: "t", options: { dry_run: true } };
  await app.invoke({}, { configurable: given, interruptBefore: ["draft", "review"] });
}
"""


async def test_an_application_s_config_and_breakpoints_are_set_or_refused(tmp_path):
    node_project(tmp_path)
    (tmp_path / "app.mjs").write_text(APPLICATION)
    subprocess.run(["node", "app.mjs", "run"], cwd=tmp_path, check=True)
    toml, forced = '[graphs.g]\npath = "app.mjs:graph"\n', Decision(verb="approve", force=True)
    async with open_desk(tmp_path, toml, []) as desk:
        [pause] = await desk.pauses()
        with pytest.raises(Refused, match=r"options \(in app.mjs\)"):
            await desk.decide(pause, forced)
        assert "options = ..." in hitl("doctor", cwd=tmp_path, status=2).stdout

        toml += "configurable = { options = { dry_run = true } }\n"
        desk.settings.file.write_text(toml)
        assert (await desk.decide(pause, forced)).ran == ["draft"]
        desk.settings.file.write_text(toml + 'interrupt_before = ["review"]')
        [pause] = await desk.pauses()
        with refused("needs_update"):
            await desk.decide(pause, forced)
        await desk.decide(pause, Decision(verb="approve", update={"verdict": "go"}))
    assert (tmp_path / "effects").read_text() == "draft\ngo true\n"
