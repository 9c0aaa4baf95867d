"""Breakpoints, state edits and forks."""

import pytest
from langgraph.types import Command

from hitl_tui.model import Refused, Stale


async def test_two_continues_pass_one_breakpoint(case):
    thread = await case("breakpoints").app({"b": ["do b"], "after": ["do after"]})
    pause = await thread.pause(kind="breakpoint")
    assert (await thread.decide("approve", pause)).outcome == "paused"
    with pytest.raises(Stale):
        await thread.decide("approve", pause)
    assert thread.effects == ["b"]


@pytest.mark.parametrize(
    ("graph", "where"), [("break_after", "b"), ("inner_breakpoint", "outer/b")]
)
async def test_declared_breakpoints_continue_without_force(case, graph, where):
    thread = await case(graph).app({"b": ["do b"]})
    assert (await thread.pause(kind="breakpoint")).stored.where == where
    assert ((await thread.decide("approve")).outcome, thread.effects) == ("finished", ["b"])


async def test_an_edit_reaches_the_next_node(case):
    thread = await case("paying").app({"amount": 900})
    await thread.decide("approve", update={"amount": 90})
    assert thread.effects == [90]


async def test_an_edit_keeps_the_question_and_earlier_answers(case):
    thread = await case("paying").app({"a": ["ask 1?", "ask 2?", "ask 3?"], "amount": 900})
    await thread.answer("1?", 1)
    await thread.decide("approve", value=2, update={"amount": 90})
    assert await thread.waiting() == [("question", "3?")]
    assert (await thread.desk.state(await thread.desk.thread(thread.id))).values["amount"] == 90
    await thread.answer("3?", 3)
    await thread.decide("approve")
    assert thread.effects[-4:] == [["1?", 1], ["2?", 2], ["3?", 3], 90]


@pytest.mark.parametrize(
    ("update", "cause"),
    [
        ({"amuont": 1}, "no field"),
        ({"log": "text"}, "TypeError"),
        ({"amount": "9"}, "valid integer"),
    ],
)
async def test_a_bad_edit_is_refused_and_harms_nothing(case, update, cause):
    thread = await case("paying").app({"amount": 900})
    pause = await thread.pause()
    with pytest.raises(Refused, match=cause):
        await thread.decide("approve", update=update)
    await thread.decide("approve", pause)
    assert (thread.effects, await thread.log()) == ([900], [("approve", "finished")])


@pytest.mark.parametrize("graph", ["subgraph_sync", "send_sync"])
async def test_an_edit_that_would_not_reach_the_node_is_refused(case, graph):
    thread = await case(graph).app({"a": ["ask ok?"]})
    with pytest.raises(Refused, match="would not reach"):
        await thread.decide("approve", value=True, update={"amount": 1})


async def fork_at_question(thread, update=None):
    desk = thread.desk
    history = await desk.history(thread.id, subgraphs=True)
    asked = [checkpoint for checkpoint in history if checkpoint.asked][-1]
    seen = await desk.thread(thread.id)
    plan = await desk.propose_fork(seen, asked.checkpoint_id, update)
    return plan, await desk.commit(plan)


async def test_a_fork_asks_anew(anywhere):
    await anywhere.app({"a": ["ask ok?"]})
    await anywhere.app(Command(resume="first"))
    await fork_at_question(anywhere)
    await anywhere.answer("ok?", "second")
    assert anywhere.effects == [["ok?", "first"], ["ok?", "second"]]
    assert await anywhere.log() == [("fork", "paused"), ("answer", "finished")]


async def test_a_fork_takes_a_state_edit_and_leaves_the_old_branch_alone(case):
    thread = await case("paying").app({"a": ["ask ok?"], "amount": 900})
    await thread.answer("ok?", 1)
    old = await thread.desk.thread(thread.id)
    await fork_at_question(thread, {"amount": 90})
    await thread.answer("ok?", 2)
    await thread.decide("approve")
    assert thread.effects[-1] == 90
    assert (await thread.desk.state(old)).values["amount"] == 900
    assert ("answer", "collided") not in await thread.log()


async def test_a_fork_says_first_what_it_restarts_and_abandons(case):
    thread = await case("subgraph_sync").app({"a": ["ask ok?"], "b": ["do b"]})
    plan, _ = await fork_at_question(thread)
    assert "subgraph restarts" in plan.warning
    assert "abandons the thread's 1 waiting pause" in plan.warning
    assert thread.effects == ["b", "b"]


async def test_a_fork_of_a_thread_that_has_moved_is_refused(case):
    thread = await case("line").app({"a": ["ask 1?", "ask 2?"]})
    seen = await thread.desk.thread(thread.id)
    plan = await thread.desk.propose_fork(seen, seen.head, None)
    await thread.answer("1?", 1)
    with pytest.raises(Stale):
        await thread.desk.commit(plan)
