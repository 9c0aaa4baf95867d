"""The desk's behaviour, written once and run over every runner. docs/safety.md has the table."""

import asyncio

import pytest

from hitl_tui.model import Stale
from tests.helpers import Case, refused, until

GUARDED = [
    "desk:plain_sync",
    "desk:subgraph_async",
    "postgres_desk:plain_sync",
    "postgres_desk:send_async",
]
GUARDED += [f"node_desk:js_{name}" for name in ("plain", "subgraph", "send", "functional")]
SERVER = ["server_desk:served_plain_sync", "server_desk:served_subgraph_async"]
AG_UI = [f"ag_ui_desk:{dialect}_plain" for dialect in ("legacy", "outcome", "datarobot")]


def over(*threads):
    return pytest.mark.parametrize("thread", threads, indirect=True)


every, guarded, checkpointed = (
    over(*GUARDED, *SERVER, *AG_UI),
    over(*GUARDED),
    over(*GUARDED, SERVER[0]),
)


@pytest.fixture
def thread(request):
    desk, graph = request.param.split(":")
    return Case(request.getfixturevalue(desk), graph)


@every
async def test_a_question_is_answered_once(thread):
    await thread.start(a=["ask ok?"], after=["do pay"])
    pause = await thread.pause("ok?", "question")
    results = await asyncio.gather(
        *(thread.decide("answer", pause, value="yes") for _ in range(2)), return_exceptions=True
    )
    assert (results[0].outcome, type(results[1])) == ("finished", Stale)
    assert (thread.effects, await thread.waiting()) == ([["ok?", "yes"], "pay"], [])
    assert await thread.log() == [("answer", "finished")]
    assert any(
        step.asked == ["ok?"] for step in await thread.desk.history(thread.id, subgraphs=True)
    )


@every
async def test_every_value_arrives_as_typed_at_its_own_question(thread):
    values = [None, {}, [], [1], False, "5", "no"]
    await thread.start(a=[f"ask {i}" for i in range(len(values))])
    for i, value in enumerate(values):
        assert (await thread.answer(str(i), value)).ok
    assert repr([answer for _, answer in thread.effects[-len(values) :]]) == repr(values)


@every
async def test_parallel_questions_each_get_their_own_answer(thread):
    await thread.start(a=["ask a?"], b=["ask b?"], after=["do join"])
    a, b = await thread.pause("a?"), await thread.pause("b?")
    await thread.decide("answer", b, value=2)
    assert (await thread.decide("answer", a, value=1)).outcome == "finished"
    assert (sorted(thread.effects[:2]), thread.effects[2:]) == ([["a?", 1], ["b?", 2]], ["join"])


@every
async def test_an_unknown_no_stops_the_thread(thread):
    await thread.start(a=["ask a?"], b=["ask b?"], after=["do pay"])
    assert (
        await thread.decide("reject", await thread.pause("a?"), message="no")
    ).outcome == "stopped"
    assert (thread.effects, await thread.waiting()) == ([], [])


@guarded
async def test_a_changed_payload_does_not_get_the_answer(thread):
    await thread.set("bill", {"amount": 10, "at": 1}).start(a=["ask-file bill"])
    thread.set("bill", {"amount": 9000, "at": 2})
    assert ((await thread.decide("answer", value=True)).outcome, thread.effects) == ("changed", [])
    thread.set("bill", {"amount": 9000, "at": 3})
    assert (await thread.decide("answer", value=True, ignore=["at"])).outcome == "finished"


@guarded
async def test_a_skipped_question_holds_the_thread(thread):
    await thread.start(a=["ask-unless skip"], after=["do pay"])
    assert ((await thread.set("skip").decide("answer", value="no")).outcome, thread.effects) == (
        "not delivered",
        [],
    )


@guarded
async def test_only_the_decided_task_runs(thread):
    await thread.start(a=["ask a?"], b=["do b-began", "ask b?"])
    await thread.answer("a?", 1)
    assert (thread.effects, await thread.waiting()) == (
        ["b-began", ["a?", 1]],
        [("question", "b?")],
    )


@checkpointed
async def test_a_failure_is_retried_or_asked_again(thread):
    await thread.set("down").start(a=["ask ok?", "fail-if down"])
    assert (await thread.answer("ok?", "bad")).outcome == "failed"
    assert (await thread.decide("retry", await thread.pause(kind="failed"))).outcome == "failed"
    await thread.decide("retry", ask_again=True)
    thread.clear("down")
    assert (await thread.answer("ok?", "good")).outcome == "finished"
    assert [answer for _, answer in thread.effects] == ["bad", "bad", "good"]


@checkpointed
async def test_a_fork_asks_anew(thread):
    await thread.start(a=["ask ok?"])
    await thread.answer("ok?", "first")
    asked = [step for step in await thread.desk.history(thread.id) if step.asked][-1]
    seen = await thread.desk.thread(thread.id)
    await thread.desk.commit(await thread.desk.propose_fork(seen, asked.checkpoint_id, None))
    await thread.answer("ok?", "second")
    assert thread.effects == [["ok?", "first"], ["ok?", "second"]]


@guarded
async def test_a_fork_at_the_head_forgets_its_answers(thread):
    await thread.start(a=["ask 1?", "ask 2?"])
    for answer in ("old", "older"):
        await thread.answer("1?", answer)
        seen = await thread.desk.thread(thread.id)
        await thread.desk.commit(await thread.desk.propose_fork(seen, seen.head, None))
    await thread.answer("1?", "new")
    assert (thread.effects[-1], await thread.waiting()) == (["1?", "new"], [("question", "2?")])


@over("desk:plain_sync", "postgres_desk:plain_sync", "node_desk:js_plain")
async def test_a_crash_is_unconfirmed(thread):
    await thread.set("crash").start(a=["ask ok?", "do pay", "die-if crash"])
    assert (await thread.answer("ok?", 1)).outcome == "unconfirmed"
    with refused("needs_force"):
        await thread.decide("retry")
    thread.clear("crash")
    assert (await thread.decide("retry", force=True)).outcome == "finished"


@guarded
async def test_a_crash_in_a_later_node_is_unconfirmed_too(thread):
    await thread.set("crash").start(a=["ask ok?"], after=["do pay", "die-if crash"])
    assert (await thread.answer("ok?", True)).outcome == "unconfirmed"
    assert [p.kind for p in await thread.pauses()] == ["unconfirmed"]
    assert await thread.log() == [("answer", "unconfirmed")]
    with refused("needs_force", match="may have had its effect"):
        await thread.decide("retry")
    thread.clear("crash")
    assert (await thread.decide("retry", force=True)).outcome == "finished"
    assert thread.effects == [["ok?", True], "pay", "pay"]
    assert await thread.log() == [("answer", "unconfirmed"), ("retry", "finished")]


@over(*GUARDED[:5])
async def test_a_later_result_that_cannot_be_stored_is_unconfirmed(thread):
    await thread.start(a=["ask ok?"], after=["do pay", "return-junk"])
    result = await thread.answer("ok?", True)
    assert (result.outcome, [p.kind for p in result.pauses]) == ("unconfirmed", ["unconfirmed"])
    assert "could not be stored" in result.detail


@over(*GUARDED[:3], "node_desk:js_plain")
async def test_a_failure_lets_its_siblings_finish(thread):
    thread.set("down").set("gate")
    scripts = {"a": ["do a", "fail-if down"], "b": ["wait-while gate", "do pay"]}
    value = {"scripts": scripts} if thread.graph.startswith("js_") else scripts
    running = asyncio.ensure_future(thread.desk.start(thread.graph, value, thread.id))
    await until(lambda: thread.effects)
    thread.clear("gate")
    assert (await running).outcome == "failed"
    thread.clear("down")
    assert (await thread.decide("retry")).outcome == "finished"
    assert thread.effects.count("pay") == 1
