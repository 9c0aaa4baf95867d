"""Ways in which public projects and tutorials write their graphs."""

import json
import sqlite3
from contextlib import closing

import pytest
from langgraph.types import Command

from hitl_tui.conventions import convention_for
from hitl_tui.model import Decision, Refused
from tests.helpers import Case, chat, refused
from tests.runners.test_loading import application, desk_in, write


@pytest.mark.parametrize("mode", ["batched", "per_call"])
async def test_the_wrong_agent_leaves_the_gate_shut(case, mode):
    thread = await case(mode).app(chat(["do pay"]))
    pause = await thread.pause()
    result = await thread.decide("reject", graph=f"unreviewed_{mode}")
    assert (result.outcome, thread.effects) == ("refused", [])
    assert "not this thread's graph" in result.detail
    assert (await thread.pause()).id == pause.id

    await thread.app(
        Command(resume=convention_for(pause.value, pause.stored.response_schema).reject("no").value)
    )
    assert "pay" not in thread.effects
    assert thread.told["c0"][0] == "error"


async def test_the_wrong_javascript_agent_leaves_the_gate_shut(node_desk):
    thread = Case(node_desk, "js_batched")
    await node_desk.start(thread.graph, chat(["do pay"]), thread.id)
    pause = await thread.pause()
    result = await thread.decide("reject", graph="js_unreviewed")
    assert (result.outcome, thread.effects, (await thread.pause()).id) == ("refused", [], pause.id)


async def test_a_script_may_not_run_its_graph_on_import_unless_in_memory(tmp_path):
    run = "graph = make().compile({})\ntry: graph.invoke({{'item': 1}}, CONFIG)\nexcept Exception: pass"
    write(tmp_path, "script.py", run.format("saver()"))
    write(
        tmp_path,
        "memory.py",
        run.format("SqliteSaver(sqlite3.connect(':memory:', check_same_thread=False))"),
    )
    changing = {
        "batch": "graph.batch([{'item': 2}] * 2, [CONFIG] * 2)",
        "update": "graph.update_state(CONFIG, {'item': 2})",
        "delete": "graph.checkpointer.delete_thread('t')",
        "factory": "built = graph\ndef graph(): built.invoke({'item': 2}, CONFIG)",
    }
    for name, line in changing.items():
        write(tmp_path, f"{name}.py", f"graph = make().compile(saver())\n{line}")
    write(tmp_path, "prompt.py", "input('Approve?')")
    application(tmp_path, "script.py")

    def rows():
        with closing(sqlite3.connect(tmp_path / "checkpoints.db")) as db:
            return list(db.iterdump())

    before, names = rows(), ("script", "memory", "prompt", *changing)
    async with desk_in(tmp_path, {"graphs": {name: f"{name}.py:graph" for name in names}}) as desk:
        await desk.graphs.load()
        script, memory, prompt, *others = (desk.graphs.infos[name].problem for name in names)
    assert "runs its graph" in script and "script.py, line 23" in script
    assert all("whenever it is imported" in problem for problem in others)
    assert (memory, "__main__" in prompt, rows()) == (None, True, before)


async def test_a_node_interrupt_is_a_breakpoint_that_an_edit_gets_past(tmp_path):
    write(
        tmp_path,
        "g.py",
        """
        from langgraph.errors import NodeInterrupt
        def check(state):
            if len(state["item"]) > 5:
                raise NodeInterrupt("Too long")
            return {"answer": "passed"}
        graph = make("check", check)
        """,
    )
    async with desk_in(tmp_path, {"graphs": {"g": "g.py:graph"}}) as desk:
        [pause] = (await desk.start("g", {"item": "hello world"}, "t")).pauses
        assert (pause.kind, pause.value) == ("breakpoint", "Too long")
        again = await desk.decide(pause, Decision(verb="approve"))
        assert (again.outcome, again.pauses[0].kind) == ("paused", "breakpoint")
        result = await desk.decide(again.pauses[0], Decision(verb="approve", update={"item": "hi"}))
        assert (result.outcome, (await desk.state("t")).values["answer"]) == ("finished", "passed")


async def test_a_field_that_was_forgotten_at_a_breakpoint_is_given_on_retry(case):
    thread = await case("paying").app({"a": []})
    assert (await thread.decide("approve")).outcome == "failed"
    with refused("needs_retry"):
        await thread.decide("approve", update={"amount": 5})
    await thread.cli("retry", (await thread.pause()).id, "--update", '{"amount": 5}')
    assert thread.effects == [5]


async def test_a_factory_that_needs_more_than_a_config_says_so(tmp_path):
    write(tmp_path, "g.py", "def build(session): return session.list_tools()")
    async with desk_in(tmp_path, {"graphs": {"g": "g.py:build"}}) as desk:
        with pytest.raises(Refused, match="config as session"):
            await desk.start("g", {})


async def test_the_evidence_for_a_tool_is_the_tool_s_own_code(tmp_path):
    write(
        tmp_path,
        "g.py",
        '''
        from langgraph.prebuilt import ToolNode
        def send():
            """Send."""
            return interrupt("send?")["action"]
        def look_up():
            """Look up."""
        graph = make("tools", ToolNode([send, look_up]))
        ''',
    )
    async with desk_in(tmp_path, {"graphs": {"g": "g.py:graph"}}) as desk:
        code = await desk.graphs.local.python.code_of("g", "tools")
    assert code == 'def send():\n    """Send."""\n    return interrupt("send?")["action"]\n'


def inbox_request(**allowed):
    return {"action_request": {"action": "mail", "args": {"to": "a"}}, "config": allowed}


def test_an_agent_inbox_edit_may_be_flat_and_a_draft_is_never_the_no():
    edits = convention_for(inbox_request(allow_edit=True))
    assert edits.problem([{"type": "edit", "args": {"to": "b"}}]) is None
    assert edits.problem([{"type": "edit", "args": {"action": "mail"}}])
    replies = convention_for(inbox_request(allow_ignore=True, allow_respond=True))
    assert replies.draft() == [{"type": "response", "args": "<text>"}]


async def test_a_message_that_the_graph_will_not_get_is_pointed_out(case):
    request = inbox_request(allow_ignore=True, allow_respond=True)
    thread = await case("line").set("mail", request).app({"a": ["ask-file mail"]})
    id = (await thread.pause()).id
    assert f"one of its pauses: {id}" in await thread.cli("approve", thread.id, status=2)
    assert f"answer {id} --text TEXT --graph" in await thread.cli("approve", id, status=2)
    assert "only the journal keeps it" in await thread.cli("reject", id, "-m", "too curt")
    assert "too curt" not in json.dumps(thread.effects)
