"""Neither yes nor no is guessed: hitl-tui asks once, and can remember."""

import tomllib

import pytest

from hitl_tui.model import Decision, Refused
from tests.helpers import Case, hitl, hitl_json, refused, until
from tests.runners.test_faithful import Site

REVIEW = """
def review(state):
    print("--- review ---")
def ship(state): effect("shipped")
def scrap(state): effect(state["answer"])
def route(state): return "ship" if state.get("answer") == "go" else "scrap"
builder = chain(review).add_node(ship).add_node(scrap)
builder.add_conditional_edges("review", route, ["ship", "scrap"])
graph = builder.compile(interrupt_before=["review"])
for thread_id in "tuv":
    run(builder, thread_id, interrupt_before=["review"])
"""


async def test_before_a_node_that_does_nothing_yes_and_no_are_state_edits(tmp_path, operate):
    site = Site(tmp_path, REVIEW)
    async with site.desk() as desk:
        first, second, third = await desk.pauses()
        asked = hitl("reject", first.id, cwd=tmp_path, status=2).stderr
        assert ('{"answer": <JSON value>}' in asked, "def route" in asked) == (True, True)
        with refused("needs_update"):
            await desk.decide(first, Decision(verb="approve"))
        with pytest.raises(Refused, match="empty edit cannot mean no"):
            await desk.decide(first, Decision(verb="reject", update={}))

        no = {"answer": "no: {message}"}
        await desk.decide(first, Decision(verb="reject", update=no, message="late", remember=True))
        await desk.decide(second, Decision(verb="reject", message="torn"))
        async with operate(desk) as operator:
            await operator.sees("asks which edit means yes", 'writes {"answer": "no: …"}')
            await operator.press("a")
            await operator.sees("The state edit that means yes", '"answer": <JSON value>')
            await operator.replace('{"answer": "go"}')
            await operator.press("ctrl+r", "ctrl+s")
            await until(lambda: "approve_update" in desk.settings.file.read_text())
    assert site.effects == ["no: late", "no: torn", "shipped"]
    log = {entry["thread_id"]: entry["decision"] for entry in hitl_json("log", cwd=tmp_path)}
    assert [log[p.thread_id] for p in (first, second, third)] == ["reject", "reject", "approve"]
    saved = tomllib.loads((tmp_path / "hitl.toml").read_text())["graphs"]["g"]["nodes"]["review"]
    assert saved == {"reject_update": no, "approve_update": {"answer": "go"}}


async def test_a_remembered_no_replaces_the_earlier_one(own_desk):
    desk = own_desk('[graphs.line.nodes.a]\nreject = "never"')

    async def rejected(**how):
        thread = await Case(desk, "line").app({"a": ["ask ok?"]})
        return (await thread.decide("reject", **how)).outcome, thread.effects

    assert await rejected(stop=True, remember=True) == await rejected() == ("stopped", [])
    sent = "finished", [["ok?", False]]
    assert await rejected(value=False, remember=True) == await rejected() == sent
    assert tomllib.loads(desk.settings.file.read_text())["graphs"]["line"]["nodes"] == {
        "a": {"reject": False}
    }


async def test_a_graph_s_reject_stops_applies_only_where_no_is_not_known(own_desk):
    desk = own_desk("[graphs.line]\nreject_stops = true")
    for script, outcome in (("ask ok?", "stopped"), ("ask-bool ok?", "finished")):
        thread = await Case(desk, "line").app({"a": [script]})
        assert (await thread.decide("reject")).outcome == outcome


async def test_rejecting_by_an_edit_needs_force_where_the_node_does_something(case):
    thread = await case("paying").app({"amount": 900})
    with refused("needs_force", match="pay will run"):
        await thread.decide("reject", update={"amount": 0})
    await thread.decide("reject", update={"amount": 0}, force=True)
    assert thread.effects == [0]
