"""An answer reaches the question that was shown, and no other."""

import pytest
from langgraph.types import Command

from hitl_tui.model import Refused, Stale
from tests.helpers import Case, refused


async def test_answering_runs_the_thread_to_its_end(anywhere):
    await anywhere.app({"a": ["ask ok?"], "after": ["do pay"]})
    result = await anywhere.answer("ok?", "yes")
    assert (result.outcome, result.pauses) == ("finished", [])
    assert "after" in result.ran
    assert anywhere.effects == [["ok?", "yes"], "pay"]
    assert await anywhere.log() == [("answer", "finished")]


async def test_an_old_id_does_not_answer_the_next_question(anywhere):
    await anywhere.app({"a": ["ask name?", "ask age?"]})
    first = await anywhere.pause()
    assert (await anywhere.decide("answer", first, value="Ada")).outcome == "paused"
    with pytest.raises(Stale):
        await anywhere.decide("answer", first, value="Ada")
    assert await anywhere.waiting() == [("question", "age?")]


async def test_an_old_bare_answer_is_not_used_again(anywhere):
    await anywhere.app({"a": ["ask 1?", "ask 2?", "ask 3?"]})
    await anywhere.app(Command(resume="bare"))
    await anywhere.answer("2?", "two")
    assert await anywhere.waiting() == [("question", "3?")]
    await anywhere.answer("3?", "three")
    assert anywhere.effects[-3:] == [["1?", "bare"], ["2?", "two"], ["3?", "three"]]


async def test_every_json_value_arrives_as_typed(anywhere):
    values = [None, {}, [], False, 0, "", {"a" * 32: 1}, [None], 1.5]
    await anywhere.app({"a": [f"ask {i}" for i in range(len(values))]})
    for i, value in enumerate(values):
        assert (await anywhere.answer(str(i), value)).ok
    assert repr([answer for _, answer in anywhere.effects[-len(values) :]]) == repr(values)


async def test_a_dict_schema_is_checked_before_sending(case):
    thread = await case("by_dict_schema").app({})
    with pytest.raises(Refused, match=r"amount: 'ten' is not of type 'integer'"):
        await thread.decide("answer", value={"amount": "ten"})
    assert await thread.log() == []
    await thread.decide("answer", value={"amount": 10})
    assert thread.effects == [{"amount": 10}]


async def test_a_changed_payload_does_not_get_the_answer(anywhere):
    await anywhere.set("bill", {"amount": 10}).app({"a": ["ask-file bill"], "after": ["do pay"]})
    anywhere.set("bill", {"amount": 9000})
    result = await anywhere.decide("answer", value=True)
    assert (result.outcome, anywhere.effects) == ("changed", [])
    [waiting] = result.pauses
    assert (await anywhere.desk.payload_change(waiting)).changes == [(("amount",), 10, 9000)]
    await anywhere.decide("answer", value=False)
    assert anywhere.effects == [["bill", False], "pay"]


async def test_an_earlier_answer_is_bound_to_its_payload_too(anywhere):
    await anywhere.set("bill", 10).app({"a": ["ask-file bill", "ask sure?", "do pay"]})
    await anywhere.answer(10, True)
    anywhere.set("bill", 9000)
    assert (await anywhere.answer("sure?", True)).outcome == "changed"
    assert await anywhere.waiting() == [("question", 9000)]
    assert "pay" not in anywhere.effects


async def test_send_anyway_excuses_only_the_fields_that_differed(case):
    thread = case("line")
    await thread.set("bill", {"amount": 10, "at": 1}).app({"a": ["ask-file bill", "ask more?"]})
    thread.set("bill", {"amount": 10, "at": 2})
    assert (await thread.decide("answer", value=True)).outcome == "changed"
    thread.set("bill", {"amount": 9000, "at": 3})
    assert (await thread.decide("answer", value=True, force=True)).outcome == "changed"
    thread.set("bill", {"amount": 9000, "at": 4})
    assert (await thread.decide("answer", value=True, ignore=["at"])).outcome == "paused"
    thread.set("bill", {"amount": 9000, "at": 5})
    assert (await thread.answer("more?", True)).outcome == "finished"


async def test_an_ignored_field_is_remembered_for_the_node(own_desk):
    desk = own_desk("# mine\n")
    for remember in (True, False):
        thread = await Case(desk, "line").set("bill", {"at": 1}).app({"a": ["ask-file bill"]})
        fields = {"ignore": ["at"], "remember": True} if remember else {}
        assert (await thread.set("bill", {"at": 2}).decide("answer", value=1, **fields)).ok
    graph = f'[graphs.line]\npath = "{desk.settings.graphs["line"].path}"'
    node = '[graphs.line.nodes.a]\nignore = ["at"]'
    assert desk.settings.file.read_text() == f"# mine\n\n{graph}\n\n{node}\n"


async def test_an_answer_that_the_node_skips_is_not_delivered(anywhere):
    await anywhere.app({"a": ["ask-unless skip"], "after": ["do pay"]})
    result = await anywhere.set("skip").decide("answer", value="no")
    assert (result.outcome, anywhere.effects) == ("not delivered", [])
    assert await anywhere.waiting() == [("unfinished", None)]
    assert (await anywhere.decide("approve", force=True)).outcome == "finished"
    assert anywhere.effects == ["pay"]


async def test_yes_is_never_guessed(case):
    earlier = await case("successor").app({"a": ["ask ok?"]})
    await earlier.app(Command(resume={"action": "go"}))
    thread = await case("successor").app({"a": ["ask ok?"]})
    with refused("needs_value"):
        await thread.decide("approve")
    found = await thread.desk.evidence(await thread.pause())
    assert ('{"action": "go"}', 1) in found.answers
    assert "play(state.get(name" in found.code
    assert (thread.effects, await thread.log()) == ([], [])


async def test_a_subgraph_with_a_memory_of_its_own(case):
    thread = case("remembering_subgraph")
    for turn in range(2):
        await thread.app({"a": ["ask a?"], "b": ["ask b?"]})
        assert [p.stored.where for p in await thread.pauses()] == ["outer/a", "outer/b"]
        await thread.answer("b?", turn)
        assert (await thread.answer("a?", turn)).outcome == "finished"
    assert thread.effects == [["b?", 0], ["a?", 0], ["b?", 1], ["a?", 1]]
