"""Failed, unconfirmed and unfinished pauses can each be decided."""

import asyncio
import sqlite3
from contextlib import closing

import pytest
from langgraph.types import Command

from hitl_tui.model import Refused, Stale
from tests.helpers import Case, refused, until


async def test_a_failure_after_the_answer_can_be_retried(anywhere):
    await anywhere.set("down").app({"a": ["ask ok?", "fail-if down", "do pay"]})
    result = await anywhere.answer("ok?", "yes")
    assert (result.outcome, await anywhere.waiting()) == ("failed", [("failed", "ok?")])
    assert "raise ConnectionError(word)" in await anywhere.desk.traceback(await anywhere.pause())
    with refused("needs_retry"):
        await anywhere.decide("answer", value="again")

    failed = await anywhere.pause()
    assert (await anywhere.decide("retry", failed)).outcome == "failed"
    with pytest.raises(Stale):
        await anywhere.decide("retry", failed)
    anywhere.clear("down")
    assert (await anywhere.decide("retry")).outcome == "finished"
    assert anywhere.effects[-2:] == [["ok?", "yes"], "pay"]


async def test_ask_again_goes_back_to_the_question(anywhere):
    await anywhere.set("down").app({"a": ["ask ok?", "fail-if down"], "b": ["do b"]})
    with pytest.raises(ConnectionError):
        await anywhere.app(Command(resume="bad"))
    await anywhere.decide("retry", ask_again=True)
    assert await anywhere.waiting() == [("question", "ok?")]
    anywhere.clear("down")
    await anywhere.answer("ok?", "good")
    assert anywhere.effects == ["b", ["ok?", "bad"], ["ok?", "good"]]


async def test_ask_again_when_a_later_node_raised(anywhere):
    await anywhere.set("down").app({"a": ["ask ok?"], "after": ["fail-if down"]})
    assert (await anywhere.answer("ok?", "bad")).outcome == "failed"
    anywhere.clear("down")
    await anywhere.decide("retry", ask_again=True)
    assert await anywhere.waiting() == [("question", "ok?")]
    assert (await anywhere.answer("ok?", "good")).outcome == "finished"
    assert anywhere.effects == [["ok?", "bad"], ["ok?", "good"]]


async def test_a_retry_is_bound_to_the_payload_too(anywhere):
    await (
        anywhere.set("down").set("bill", 10).app({"a": ["ask-file bill", "fail-if down", "do pay"]})
    )
    await anywhere.answer(10, True)
    anywhere.set("bill", 9000).clear("down")
    assert (await anywhere.decide("retry")).outcome == "changed"
    assert await anywhere.waiting() == [("question", 9000)]


async def test_an_answer_that_failed_validation_leaves_the_question_waiting(anywhere):
    await anywhere.app({"a": ["ask-bool ok?"]})
    with pytest.raises(ValueError, match="valid boolean"):
        await anywhere.app(Command(resume="perhaps"))
    assert await anywhere.waiting() == [("question", "ok?")]
    assert (await anywhere.decide("approve")).outcome == "finished"


async def test_an_answered_question_in_a_subgraph_is_not_listed(case):
    stopped = await case("inner_breakpoint").app({"a": ["ask ok?"]})
    await stopped.app(Command(resume=True))
    assert stopped.stock_state().interrupts
    assert [(p.kind, p.stored.where) for p in await stopped.pauses()] == [("breakpoint", "outer/b")]

    failed = (
        await case("subgraph_sync").set("down").app({"a": ["ask ok?"], "after": ["fail-if down"]})
    )
    with pytest.raises(ConnectionError):
        await failed.app(Command(resume=True))
    assert [(p.kind, p.stored.where) for p in await failed.pauses()] == [
        ("failed", "outer/middle/after")
    ]


@pytest.mark.parametrize("graph", ["routed", "routed_inside"])
@pytest.mark.parametrize("by", ["the application", "us"])
async def test_a_router_that_raises_is_retried_without_its_node(case, graph, by):
    thread = await case(graph).set("router").app({"a": ["ask ok?", "do pay"], "after": ["do end"]})
    if by == "us":
        await thread.answer("ok?", True)
    else:
        with pytest.raises(ConnectionError):
            await thread.app(Command(resume=True))
    assert (await thread.decide("retry", await thread.pause(kind="failed"))).outcome == "failed"
    thread.clear("router")
    assert (await thread.decide("retry", await thread.pause(kind="failed"))).outcome == "finished"
    assert thread.effects == [["ok?", True], "pay", "end"]
    assert thread.stock_state().values["log"] == ["a", "after"]


async def test_a_router_that_raises_can_ask_again(case):
    thread = await case("routed").set("router").app({"a": ["ask ok?"]})
    await thread.answer("ok?", "bad")
    thread.clear("router")
    await thread.decide("retry", ask_again=True)
    assert (await thread.answer("ok?", "good")).outcome == "finished"


async def test_a_failure_between_nodes_is_a_failure(case):
    thread = await case("clashing").app({})
    assert (await thread.decide("answer", value=2)).outcome == "failed"
    assert "InvalidUpdateError" in (await thread.pause(kind="failed")).error
    assert (await thread.decide("retry")).outcome == "failed"
    assert (await thread.decide("reject")).outcome == "stopped"


async def test_a_node_that_exits_fails_alone(anywhere):
    await anywhere.app({"a": ["ask ok?", "exit"]})
    result = await anywhere.answer("ok?", True)
    assert (result.outcome, [p.kind for p in result.pauses]) == ("failed", ["failed"])


@pytest.mark.parametrize("graph", ["plain_sync", "subgraph_async", "send_sync", "functional_async"])
async def test_a_killed_runner_leaves_the_pause_unconfirmed(case, graph):
    thread = await case(graph).set("crash").app({"a": ["ask ok?", "do pay", "die-if crash"]})
    pause = await thread.pause()
    assert (await thread.decide("answer", pause, value="yes")).outcome == "unconfirmed"
    assert (await thread.waiting(), await thread.log()) == (
        [("unconfirmed", "ok?")],
        [("answer", "unconfirmed")],
    )
    with pytest.raises(Refused):
        await thread.decide("answer", pause, value="yes", force=True)
    with refused("needs_force"):
        await thread.decide("retry")
    assert thread.effects.count("pay") == 1

    thread.clear("crash")
    assert (await thread.decide("retry", force=True)).outcome == "finished"
    assert thread.effects == [["ok?", "yes"], "pay"] * 2


async def test_an_unconfirmed_edit_is_not_applied_twice_and_can_be_reopened(case):
    thread = await case("breakpoints").set("crash").app({"b": ["die-if crash"]})
    await thread.decide("approve")
    assert await thread.waiting() == [("unconfirmed", None)]
    await thread.decide("retry", force=True, ask_again=True)
    assert await thread.waiting() == [("breakpoint", None)]
    await thread.decide("approve", update={"log": ["edit"]})
    thread.clear("crash")
    await thread.decide("retry", force=True)
    assert thread.stock_state().values["log"] == ["a", "edit", "b"]


async def test_a_run_outlives_its_killed_operator_and_keeps_the_claim(case):
    script = {"a": ["ask a?", "wait-while gate", "do pay"], "b": ["ask b?"], "after": ["do join"]}
    thread = await case("plain_sync").set("gate").app(script)
    operator = await thread.spawn("answer", (await thread.pause("a?")).id, 1)
    await until(lambda: thread.effects)
    operator.kill()
    await operator.wait()
    assert (await thread.waiting(), await thread.log()) == (
        [("question", "b?")],
        [("answer", "running")],
    )
    second = asyncio.ensure_future(thread.answer("b?", 2))
    await until(lambda: thread.desk.in_flight)
    thread.clear("gate")
    assert (await second).outcome == "finished"
    assert thread.effects == [["a?", 1], "pay", ["b?", 2], "join"]
    assert (await thread.log())[0] == ("answer", "moved on")


async def test_a_terminated_operator_settles_its_run_first(case):
    thread = await case("line").set("gate").app({"a": ["ask ok?", "wait-while gate"]})
    operator = await thread.spawn("answer", (await thread.pause()).id, 1)
    await until(lambda: thread.effects)
    operator.terminate()
    assert b"Waiting for the runs" in await operator.stdout.readline()
    thread.clear("gate")
    await operator.wait()
    assert await thread.log() == [("answer", "finished")]


async def test_an_unfinished_thread_needs_force(case):
    thread = await case("line").app({"b": ["do pay"]}, interrupt_before=["b"])
    for verb in ("approve", "reject"):
        with refused("needs_force"):
            await thread.decide(verb)
    assert (await thread.decide("approve", force=True)).ran == ["b"]
    assert thread.effects == ["pay"]


async def test_cancelling_lets_a_sync_node_end_and_runs_nothing_after_it(case):
    thread = (
        await case("line").set("gate").app({"a": ["ask ok?", "wait-while gate"], "b": ["do pay"]})
    )
    deciding = asyncio.ensure_future(thread.answer("ok?", True))
    await until(lambda: thread.effects)
    await thread.desk.cancel(thread.id)
    thread.clear("gate")
    assert ((await deciding).outcome, thread.effects) == ("cancelled", [["ok?", True]])
    assert [(p.kind, p.node) for p in await thread.pauses()] == [("unfinished", "b")]


async def test_a_lock_is_waited_for_before_and_after_the_effect(own_desk):
    thread = (
        await Case(own_desk(), "line")
        .set("gate")
        .app({"a": ["ask ok?", "wait-while gate", "do pay"]})
    )
    pause = await thread.pause()
    with closing(sqlite3.connect(thread.db, isolation_level=None)) as application:
        application.execute("BEGIN IMMEDIATE")
        deciding = asyncio.ensure_future(thread.decide("answer", pause, value=True))
        assert not (await asyncio.wait([deciding], timeout=1))[0]
        assert (thread.effects, await thread.log()) == ([], [])
        application.execute("COMMIT")

        await until(lambda: thread.effects)
        application.execute("BEGIN IMMEDIATE")
        thread.clear("gate")
        # Longer than the five seconds after which stock LangGraph gives up.
        assert not (await asyncio.wait([deciding], timeout=6))[0]
        application.execute("COMMIT")
    assert ((await deciding).outcome, thread.effects.count("pay")) == ("finished", 1)
