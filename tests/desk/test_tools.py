"""Tool calls: the real middleware in both modes, and interrupts inside tools."""

import asyncio

import pytest
from langgraph.types import Command

from hitl_tui.conventions.base import CallDecision
from hitl_tui.model import Refused
from tests.helpers import chat, convention_of, refused, until

modes = pytest.mark.parametrize("graph", ["batched", "per_call", "deep"])


@modes
async def test_approve_runs_the_tool(case, graph):
    thread = await case(graph).app(chat(["do pay"]))
    assert (await thread.decide("approve")).outcome == "finished"
    assert (thread.effects[0], thread.told) == ("pay", {"c0": ["success", "acted"]})


@modes
async def test_a_rejection_s_message_reaches_the_model(case, graph):
    thread = await case(graph).app(chat(["do pay"]))
    await thread.decide("reject", message="over budget")
    status, text = thread.told["c0"]
    assert (status, "over budget" in text, "pay" in thread.effects) == ("error", True, False)


@modes
async def test_edited_arguments_are_the_ones_that_run(case, graph):
    thread = await case(graph).app(chat(["do pay-900"]))
    convention = convention_of(await thread.pause())
    await thread.decide(
        "answer", value=convention.from_calls([CallDecision("edit", {"script": ["do pay-90"]})])
    )
    assert thread.effects[0] == "pay-90"


@modes
async def test_a_reply_stands_in_for_the_tool(case, graph):
    thread = await case(graph).app(chat(["do pay"]))
    await thread.decide(
        "answer", value=convention_of(await thread.pause()).from_text("paid by hand")
    )
    assert thread.effects == [{"told": {"c0": ["success", "paid by hand"]}}]


async def test_each_call_of_a_batch_has_its_own_decision(case):
    thread = await case("batched").app(chat(["do one"], ["do two"]))
    decided = [CallDecision("reject", message="no"), CallDecision("approve")]
    await thread.decide("answer", value=convention_of(await thread.pause()).from_calls(decided))
    assert (thread.effects[:-1], thread.told["c0"][0]) == (["two"], "error")


async def test_per_call_pauses_are_decided_one_by_one(case):
    thread = await case("per_call").app(chat(["do one"], ["do two"]))
    one, two = await thread.pauses()
    await thread.decide("approve", two)
    await thread.decide("reject", one)
    assert thread.effects[:-1] == ["two"]


async def test_what_would_wedge_the_middleware_is_refused(case):
    batch = await case("batched_yes_only").app(chat(["do one"], ["do two"]))
    with pytest.raises(Refused, match="list of 2 decisions"):
        await batch.decide("answer", value={"decisions": [{"type": "approve"}]})
    with pytest.raises(Refused, match="allows approve"):
        await batch.decide("answer", value={"decisions": [{"type": "reject"}] * 2})
    assert ((await batch.decide("reject", stop=True)).outcome, batch.effects) == ("stopped", [])

    single = await case("per_call").app(chat(["do one"]))
    edit = {"type": "edit", "edited_action": {"name": "act", "args": {"script": 5}}}
    with pytest.raises(Refused, match=r"edited_action\.args\.script"):
        await single.decide("answer", value=edit)


@pytest.mark.parametrize("graph", ["before_tools", "before_hand_written", "before_agent_tools"])
async def test_rejecting_at_a_breakpoint_before_tools_tells_the_model(case, graph):
    thread = await case(graph).app(chat(["do one"], ["do two"]))
    assert (await thread.decide("reject", message="not now")).outcome == "finished"
    refused = ["error", "The user rejected this tool call: not now"]
    assert thread.effects == [{"told": {"c0": refused, "c1": refused}}]


@pytest.mark.parametrize("graph", ["tool_node", "hand_written", "agent"])
async def test_rejecting_inside_a_tool_tells_the_model_and_keeps_other_results(case, graph):
    thread = case(graph)
    await thread.desk.start(graph, chat(["do read"], ["ask ok?", "do pay"]), thread.id)
    await thread.decide("reject", message="not now")
    assert (thread.effects[:-1], thread.told["c0"]) == (["read"], ["success", "acted"])
    assert "not now" in thread.told["c1"][1]


async def test_a_batch_that_the_application_began_may_have_run(case):
    thread = await case("tool_node").app(chat(["do read"], ["ask ok?"]))
    await thread.decide("reject")
    assert "may have run" in thread.told["c0"][1]
    assert thread.effects.count("read") == 1


async def test_an_answer_reaches_only_the_tool_that_was_shown(case):
    # On resume the second tool asks first, and only then does the first go on.
    scripts = ["wait-while slow", "ask one?"], ["do asking", "ask two?"]
    thread = await case("tool_node").app(chat(*scripts))
    before = len(thread.effects)  # the application may have paused before its second tool began
    deciding = asyncio.ensure_future(thread.set("slow").answer("one?", "for one", force=True))
    await until(lambda: thread.effects[before:] == ["asking"])
    thread.clear("slow")
    await deciding
    assert (thread.effects[before + 1 :], await thread.waiting()) == (
        [["one?", "for one"]],
        [("question", "two?")],
    )


@pytest.mark.parametrize("graph", ["tool_node", "hand_written"])
async def test_the_first_approved_tool_runs_once(case, graph):
    thread = await case(graph).app(chat(["ask one?", "do one"], ["ask two?", "do two"]))
    await thread.answer("one?", 1, force=True)
    assert (await thread.answer("two?", 2)).outcome == "finished"
    assert thread.effects[:-1] == [["one?", 1], "one", ["two?", 2], "two"]


async def test_if_the_application_answered_the_first_it_needs_force(case):
    thread = await case("hand_written").app(chat(["ask one?", "do one"], ["ask two?"]))
    await thread.app(Command(resume=1))
    with refused("needs_force", match="will run again"):
        await thread.answer("two?", 2)
    assert (await thread.answer("two?", 2, force=True)).outcome == "finished"


@pytest.mark.parametrize("graph", ["tool_node", "hand_written"])
async def test_a_call_that_finished_beside_a_question_is_not_made_again_unasked(case, graph):
    thread = await case(graph).app(chat(["do pay"], ["ask ok?"]))
    with refused("needs_force", match=r"several tool calls \(act, act\)"):
        await thread.answer("ok?", True)
    assert thread.effects == ["pay"]

    ours = case(graph)
    await ours.desk.start(graph, chat(["do pay"], ["ask ok?"]), ours.id)
    assert ((await ours.answer("ok?", True)).outcome, ours.effects.count("pay")) == ("finished", 1)


async def test_a_batch_that_failed_in_the_application_is_not_retried_unasked(case):
    thread = case("hand_written").set("down")
    with pytest.raises(ConnectionError):
        await thread.app(chat(["do pay"], ["fail-if down"]))
    with refused("needs_force", match="will run again"):
        await thread.decide("retry")


async def test_a_batch_of_tools_that_always_ask_needs_no_force(case):
    thread = await case("gated_tools").app(chat(["do one"], ["do two"]))
    for _ in range(2):
        await thread.decide("answer", value=True)
    assert sorted(thread.effects[:-1]) == ["one", "two"]


@pytest.mark.parametrize("graph", ["review_node", "batched", "deep"])
async def test_a_stop_leaves_no_tool_call_without_a_result(case, graph):
    thread = await case(graph).app(chat(["do one"], ["do two"]))
    assert (await thread.decide("reject", stop=True, message="too much")).outcome == "stopped"
    results = thread.stock_state().values["messages"][2:]
    assert [(m.tool_call_id, m.status, "too much" in m.text) for m in results] == [
        ("c0", "error", True),
        ("c1", "error", True),
    ]
    assert (thread.effects, await thread.waiting()) == ([], [])


async def test_sync_only_middleware_runs_under_invoke(case):
    thread = await case("sync_agent").app(chat(["ask ok?", "do pay"]))
    assert (await thread.answer("ok?", True)).outcome == "finished"


async def test_delta_channels_come_from_the_graph_and_are_never_shown_as_empty(case):
    thread = await case("deep").app(chat(["do pay"]))
    seen = await thread.desk.thread(thread.id)
    [(_, from_rows)] = await thread.desk.source.states([(seen.id, seen.head, True)])
    assert "messages" in from_rows.missing
    assert "messages" not in from_rows.values
    state = await thread.desk.state(seen)
    assert ([m["type"] for m in state.values["messages"]], state.missing) == (["human", "ai"], {})
