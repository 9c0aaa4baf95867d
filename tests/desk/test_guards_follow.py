"""The guards hold wherever a run goes: caches, error handlers, and subgraphs of every kind."""

import sqlite3
import uuid
from contextlib import closing

import pytest
from langgraph.types import Command

from tests.helpers import refused


async def test_a_cached_answer_from_another_thread_answers_nothing(case):
    script = {"a": [f"ask {(a := uuid.uuid4().hex)}"], "b": [f"ask {(b := uuid.uuid4().hex)}"]}
    other, thread = [await case("cached").app(script) for _ in range(2)]
    await other.app(Command(resume={p.stored.interrupt_id: True for p in await other.pauses()}))
    assert (await thread.answer(a, False)).outcome == "paused"
    assert (thread.effects, await thread.waiting()) == ([[a, False]], [("question", b)])


async def test_our_answer_is_not_cached_for_the_next_thread(case):
    script = {"a": [f"ask {(a := uuid.uuid4().hex)}"]}
    await (await case("cached").app(script)).answer(a, True)
    assert await (await case("cached").app(script)).waiting() == [("question", a)]


async def test_a_question_that_was_never_stored_is_asked_and_not_taken_from_the_cache(case):
    script = {"a": [f"ask {uuid.uuid4()}"]}
    thread, other = await case("cached").app(script), await case("cached").app(script)
    with closing(sqlite3.connect(thread.db)) as db, db:  # as if the application had crashed
        db.execute(
            "DELETE FROM writes WHERE thread_id = ? AND channel = '__interrupt__'", [thread.id]
        )
    await other.app(Command(resume=True))
    result = await thread.decide("approve", force=True)
    assert [pause.kind for pause in result.pauses] == ["question"]


async def test_an_error_handler_that_has_finished_does_not_run_again(case):
    script = {"a": ["ask ok?"], "b": ["fail-if down"], "after": ["do refund"]}
    thread = await case("handled").set("down").app(script)
    assert (await thread.answer("ok?", True)).outcome == "finished"
    assert thread.effects == ["refund", ["ok?", True]]
    assert sorted(thread.stock_state().values["log"]) == ["a", "after"]


async def test_each_question_of_a_subgraph_on_its_own_thread_gets_its_own_answer(case):
    script = {"a": ["ask a?"], "b": ["do asking", "ask b?"], "after": ["do pay"]}
    thread = await case("own_thread").app(script)
    assert (await thread.answer("a?", 1)).outcome == "paused"
    assert (thread.effects, await thread.waiting()) == (["asking", ["a?", 1]], [("question", "b?")])
    assert await thread.desk.payload_change(await thread.pause()) is None
    assert (await thread.answer("b?", 2)).outcome == "finished"
    assert thread.effects[-2:] == [["b?", 2], "pay"]


@pytest.mark.parametrize("graph", ["own_thread", "unsaved"])
async def test_a_relayed_answer_reaches_only_the_payload_that_was_shown(case, graph):
    thread = await case(graph).set("bill", 10).app({"a": ["ask-file bill"], "after": ["do pay"]})
    assert (await thread.set("bill", 9000).answer(10, True)).outcome == "changed"
    assert (thread.effects, await thread.waiting()) == ([], [("question", 9000)])
    assert (await thread.answer(9000, False)).outcome == "finished"
    assert thread.effects == [["bill", False], "pay"]


@pytest.mark.parametrize("graph", ["own_thread", "unsaved"])
async def test_a_failure_after_a_relayed_answer_is_a_failure(case, graph):
    thread = await case(graph).set("down").app({"a": ["ask ok?", "fail-if down", "do pay"]})
    assert (await thread.answer("ok?", True)).outcome == "failed"
    thread.clear("down")
    await thread.decide("retry", await thread.pause(kind="failed"))
    assert thread.effects[-1] == "pay"


# A subgraph with no checkpointer is part of its caller's body, which cannot be stopped half-way.
@pytest.mark.parametrize(("graph", "effects"), [("own_thread", []), ("unsaved", ["pay"])])
async def test_a_relayed_question_that_is_not_asked_again_is_not_delivered(case, graph, effects):
    thread = await case(graph).app({"a": ["ask-unless skip"], "after": ["do pay"]})
    result = await thread.set("skip").answer("skip", False)
    assert (result.outcome, thread.effects) == ("not delivered", effects)


async def test_a_subgraph_with_no_checkpointer_gets_past_two_questions(case):
    thread = await case("unsaved").app({"a": ["ask a?"], "b": ["ask b?"]})
    await thread.answer("a?", 1)
    assert (await thread.answer("b?", 2)).outcome == "finished"
    assert thread.effects[-2:] == [["a?", 1], ["b?", 2]]


async def test_a_subgraph_with_no_checkpointer_runs_after_the_answer(case):
    thread = await case("unsaved_later").app({"a": ["ask ok?"], "b": ["do pay"]})
    assert ((await thread.answer("ok?", 1)).outcome, thread.effects[-1]) == ("finished", "pay")


async def test_a_subgraph_that_ended_under_exit_durability_is_not_asked_again(case):
    thread = await case("called_twice").app({"a": ["ask a?"], "b": ["ask b?"]}, durability="exit")
    await thread.app(Command(resume=1), durability="exit")
    assert await thread.waiting() == [("question", "b?")]
    with refused("needs_force", match="earlier subgraph call"):
        await thread.answer("b?", 2)
    assert ((await thread.decide("reject", stop=True)).outcome, thread.effects) == (
        "stopped",
        [["a?", 1]],
    )


@pytest.mark.parametrize("failing", ["a", "b"])
async def test_a_retry_policy_goes_on_with_the_subgraph_that_was_answered(case, failing):
    script = {"a": ["ask ok?"], "b": [], "after": ["do pay"]}
    script[failing] += ["fail-once down", "ask again?"]
    thread = await case("retried").set("down").app(script)
    assert (await thread.answer("ok?", 1)).outcome == "paused"
    assert await thread.waiting() == [("question", "again?")]
    assert (await thread.answer("again?", 2)).outcome == "finished"
    assert thread.effects[-2:] == [["again?", 2], "pay"]
