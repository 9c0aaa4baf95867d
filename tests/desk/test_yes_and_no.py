"""Neither yes nor no is guessed: hitl-tui asks once, and can remember."""

import tomllib

import pytest

from hitl_tui.model import Decision, Refused
from tests.helpers import Case, hitl, hitl_json, refused, until
from tests.runners.test_faithful import Site
from tests.runners.test_loading import desk_in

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


SHAPES = """
import logging
from langchain_core.runnables import RunnablePassthrough
log = logging.getLogger()
class Review:
    def __call__(self, state): ...
def logs(state):
    log.info(f"{state['item']} waits")
    return {}

def reviewed(node):
    builder = StateGraph(State).add_node("draft", lambda s: {"item": 1}).add_node("review", node)
    builder.add_node("ship", lambda s: effect("shipped")).add_node("scrap", lambda s: effect("scrapped"))
    builder.add_conditional_edges("review", lambda s: "ship" if s.get("answer") else "scrap", ["ship", "scrap"])
    return builder.add_edge(START, "draft").add_edge("draft", "review")

BEFORE = {"interrupt_before": ["review"]}
beside = reviewed(logs).add_node("audit", lambda s: {"item": 2}).add_edge("draft", "audit").compile(**BEFORE)
after_draft = reviewed(Review()).compile(interrupt_after=["draft"])
passing = reviewed(RunnablePassthrough()).compile(**BEFORE)
too_late = reviewed(logs).compile(interrupt_after=["review"])
nested = StateGraph(State).add_node("sub", reviewed(logs).compile(**BEFORE)).add_edge(START, "sub")
"""


async def test_the_edit_is_written_wherever_it_counts_and_refused_elsewhere(tmp_path):
    site, reached = Site(tmp_path, SHAPES), ("beside", "after_draft", "passing")
    graphs = {name: f"app.py:{name}" for name in (*reached, "too_late", "nested")}
    async with desk_in(tmp_path, {"graphs": graphs}) as desk:
        for name in reached:
            first, second = [(await desk.start(name, {})).pauses[0] for _ in range(2)]
            with refused("needs_update"):
                await desk.decide(first, Decision(verb="approve"))
            await desk.decide(first, Decision(verb="approve", update={"answer": 1}, remember=True))
            await desk.decide(second, Decision(verb="approve"))
            assert list(desk.settings.graphs[name].nodes) == ["review"]
        for name in ("too_late", "nested"):
            [pause] = (await desk.start(name, {})).pauses
            for verb in ("approve", "reject"):
                with refused("cannot_resume", match="would not count"):
                    await desk.decide(pause, Decision(verb=verb))
    assert site.effects == ["shipped"] * 6
