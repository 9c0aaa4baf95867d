"""A decision runs its own task, and leaves the thread's other pauses as they are."""

import asyncio

import pytest
from langgraph.types import Command

from hitl_tui.model import Refused, Stale
from tests.helpers import until


async def test_only_the_decided_task_runs(anywhere):
    await anywhere.app({"a": ["ask a?"], "b": ["do b-began", "ask b?"], "after": ["do join"]})
    sibling = await anywhere.pause("b?")
    await anywhere.answer("a?", 1)
    assert anywhere.effects == ["b-began", ["a?", 1]]
    assert (await anywhere.pause()).id == sibling.id
    assert [i.value for i in anywhere.stock_state().interrupts] == ["b?"]
    await anywhere.decide("answer", sibling, value=2)
    assert anywhere.effects[-2:] == [["b?", 2], "join"]


async def test_a_failed_sibling_does_not_charge_again(anywhere):
    await anywhere.app({"a": ["ask a?"], "b": ["ask b?", "do charge", "fail-if down"]})
    await anywhere.set("down").answer("b?", True)
    await anywhere.decide("answer", await anywhere.pause("a?", "question"), value=True)
    assert anywhere.effects.count("charge") == 1
    anywhere.clear("down")
    assert (
        await anywhere.decide("retry", await anywhere.pause(kind="failed"))
    ).outcome == "finished"
    assert anywhere.effects.count(["a?", True]) == 1


async def test_a_sibling_subgraph_stays_at_its_breakpoint(case):
    thread = await case("question_beside_breakpoint").app({"a": ["ask a?"], "after": ["do pay"]})
    await thread.answer("a?", True)
    assert (await thread.waiting(), thread.effects) == ([("breakpoint", None)], [["a?", True]])


async def test_continuing_a_subgraph_does_not_run_the_question_beside_it(case):
    thread = await case("question_beside_breakpoint").app(
        {"a": ["do a", "ask a?"], "after": ["do pay"]}
    )
    await thread.decide("approve", await thread.pause(kind="breakpoint"))
    assert (await thread.waiting(), thread.effects) == ([("question", "a?")], ["a", "pay"])


async def test_a_failure_that_an_entrypoint_caught_is_replayed_not_repeated(case):
    thread = await case("asking_entrypoint").set("caught").app({"a": ["ask ok?"]})
    assert await thread.waiting() == [("question", "ok?")]
    assert (await thread.answer("ok?", 1)).outcome == "finished"
    assert thread.effects == ["tried", "caught", "caught", ["ok?", 1]]


@pytest.mark.parametrize("graph", ["plain_sync", "subgraph_async"])
async def test_parallel_answers_from_two_processes_both_apply(case, graph):
    script = {"a": ["ask a?", "wait-while gate"], "b": ["ask b?"], "after": ["do join"]}
    thread = await case(graph).set("gate").app(script)
    a, b = await thread.pause("a?"), await thread.pause("b?")
    first = await thread.spawn("answer", a.id, 1)
    await until(lambda: thread.effects)
    second = asyncio.ensure_future(thread.decide("answer", b, value=2))
    await until(lambda: thread.desk.in_flight)
    thread.clear("gate")
    assert (await first.wait(), (await second).outcome) == (0, "finished")
    assert thread.effects == [["a?", 1], ["b?", 2], "join"]


async def test_of_two_processes_one_runs(case):
    thread = await case("line").app({"a": ["ask ok?", "do pay"]})
    id = (await thread.pause()).id
    operators = [await thread.spawn("answer", id, "true") for _ in range(3)]
    assert sorted([await operator.wait() for operator in operators]) == [0, 3, 3]
    assert thread.effects.count("pay") == 1


async def test_a_repeated_key_sends_once(anywhere):
    await anywhere.app({"a": ["ask ok?", "do pay"]})
    pause = await anywhere.pause()
    sends = [anywhere.decide("answer", pause, value=True) for _ in range(3)]
    results = await asyncio.gather(*sends, return_exceptions=True)
    assert [isinstance(result, Stale) for result in results] == [False, True, True]
    assert anywhere.effects.count("pay") == 1


async def test_after_a_stop_nothing_is_next(case):
    thread = await case("successor").app({"a": ["ask ok?"], "after": ["do pay"]})
    result = await thread.decide("reject", message="too much", stop=True)
    state = thread.stock_state()
    assert (result.outcome, state.next, await thread.waiting()) == ("stopped", (), [])
    assert state.metadata["hitl_rejected"] == "too much"
    assert state.values["log"] == ["b"]
    await thread.app(None)
    assert thread.effects == []


async def test_a_stop_ends_every_pause_of_the_thread(anywhere):
    await anywhere.app({"a": ["ask a?"], "b": ["ask b?"], "after": ["do pay"]})
    await anywhere.decide("reject", await anywhere.pause("a?"), stop=True)
    assert (await anywhere.waiting(), anywhere.stock_state().next, anywhere.effects) == ([], (), [])
    await anywhere.app({"a": [], "b": [], "after": ["do again"]})
    assert anywhere.effects == ["again"]


async def test_new_input_does_not_drop_a_question(case):
    thread = await case("line").app({"a": ["ask ok?"]})
    with pytest.raises(Refused, match="new input would drop"):
        await thread.desk.start("line", {"a": []}, thread.id)
    assert await thread.waiting() == [("question", "ok?")]
    assert "No pause has the id" in await thread.cli("answer", "0123456789abcdef", "true", status=2)


@pytest.mark.parametrize("first", ["ours", "theirs"])
async def test_the_application_resuming_at_the_same_moment_is_reported(case, first):
    thread = (
        await case("line")
        .set("gate")
        .app({"a": ["ask ok?", "wait-while gate"], "after": ["do pay"]})
    )
    pause = await thread.pause()
    ours = asyncio.ensure_future(thread.decide("answer", pause, value="ours"))
    await until(lambda: thread.effects)
    resume = "theirs" if first == "ours" else {pause.stored.interrupt_id: "theirs"}
    if first == "theirs":
        await thread.app(Command(resume=resume, update={"a": ["ask ok?"]}))
        thread.clear("gate")
    else:
        theirs = asyncio.ensure_future(thread.app(Command(resume=resume), durability="sync"))
        await until(lambda: len(thread.effects) == 2)
        thread.clear("gate")
        await theirs
    await ours
    assert await thread.log() == [("answer", "collided")]


async def test_an_earlier_failure_in_the_thread_is_reported_as_a_failure(case):
    thread = (
        await case("plain_sync").set("down").app({"a": ["ask a?", "fail-if down"], "b": ["ask b?"]})
    )
    await thread.answer("a?", 1)
    said = await thread.cli("answer", (await thread.pause("b?")).id, 2)
    assert said.startswith("✓ paused  ✗ failed earlier at a: ") and "ran b" in said
