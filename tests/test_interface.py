"""What crosses the desk's interface could cross a network, and means the same to every front end."""

import ast
import dataclasses
import inspect
import re
from collections.abc import Callable
from pathlib import Path
from typing import get_args, get_origin, get_type_hints

import pytest
from pydantic import BaseModel, TypeAdapter

import hitl_tui
from hitl_tui import interface
from hitl_tui import model as m
from hitl_tui.desk.planner import Planner
from tests.helpers import Case, chat, refused

PACKAGE = Path(hitl_tui.__file__).parent
PROTOCOLS = [kind for kind in vars(interface).values() if getattr(kind, "_is_protocol", False)]
PROTOCOLS = [kind for kind in PROTOCOLS if kind.__module__ == interface.__name__]


def crossing_types():
    """Every class of ours that a signature of the interface names, at any depth."""
    members = (getattr(m, "fget", m) for kind in PROTOCOLS for m in vars(kind).values())
    owners = [*PROTOCOLS, *filter(inspect.isfunction, members)]
    queue, found = [hint for owner in owners for hint in get_type_hints(owner).values()], set()
    for hint in queue:
        queue += hint if isinstance(hint, list) else get_args(hint)
        is_ours = get_origin(hint) is None and getattr(hint, "__module__", "").startswith(
            "hitl_tui"
        )
        if is_ours and hint not in (*found, *PROTOCOLS):
            found.add(hint)
            queue += get_type_hints(hint).values()
    return found - {m.Listener}  # It stands for a stream of events.


@pytest.mark.parametrize("kind", sorted(crossing_types(), key=str), ids=lambda kind: kind.__name__)
def test_each_type_is_frozen_and_can_be_written_as_json(kind):
    if dataclasses.is_dataclass(kind):
        assert kind.__dataclass_params__.frozen
    else:
        assert (
            kind.model_config["frozen"] if issubclass(kind, BaseModel) else issubclass(kind, tuple)
        )
    assert TypeAdapter(kind).json_schema(mode="serialization")
    assert Callable not in map(get_origin, get_type_hints(kind).values())


def test_the_search_for_types_goes_deep():
    assert crossing_types() >= {m.Pause, m.Task, m.Call, m.Ruling, m.Activity, m.Event, m.Entry}


def over_the_wire(value):
    adapter = TypeAdapter(type(value))
    return adapter.validate_json(adapter.dump_json(value))


@pytest.mark.parametrize("decision", [hitl_tui.approve(), hitl_tui.reject("no")], ids=["yes", "no"])
async def test_a_decision_can_be_made_from_json_alone(case, decision):
    thread = await case("batched").app(chat(["do pay"]))
    desk, pause = thread.desk, await thread.pause()
    proposal = await desk.propose(over_the_wire(pause), over_the_wire(decision))
    assert over_the_wire(proposal) == proposal == await desk.propose(pause, decision)
    result = await desk.commit(over_the_wire(proposal), over_the_wire(m.Actor(name="ann")))
    [entry] = await desk.log(thread.id)
    assert (result.outcome, entry.by) == ("finished", "ann")
    assert ("pay" in thread.effects) is (decision.verb == "approve")
    for reply in (result, entry, await desk.thread(thread.id), await desk.state(thread.id)):
        assert over_the_wire(reply) == reply


async def test_a_proposal_sends_nothing_and_names_the_confirmation_that_it_needs(case):
    thread = await case("line").app({"b": ["do pay"]}, interrupt_before=["b"])
    proposal = await thread.desk.propose(await thread.pause(), hitl_tui.approve())
    assert (proposal.says, "running elsewhere" in proposal.risk) == (
        "continues with b, for one step",
        True,
    )
    with refused("needs_force"):
        await thread.desk.commit(proposal)
    assert (thread.effects, await thread.log()) == ([], [])
    await thread.desk.commit(proposal, confirmations=m.Confirmations(force=True))
    with pytest.raises(m.Stale):
        await thread.desk.commit(proposal, confirmations=m.Confirmations(force=True))
    assert thread.effects == ["pay"]


@pytest.mark.parametrize("forged", ["risk", "action"])
async def test_commit_does_not_trust_a_proposal_that_was_altered(case, forged):
    thread = await case("line").app({"b": ["do pay"]}, interrupt_before=["b"])
    proposal = await thread.desk.propose(await thread.pause(), hitl_tui.approve())
    altered = {"risk": "", "action": m.Action(kind="stop")}
    confirmed = m.Confirmations(force=forged == "action")
    with pytest.raises(m.Refused):
        await thread.desk.commit(proposal.but(**{forged: altered[forged]}), None, confirmed)
    assert (thread.effects, await thread.log()) == ([], [])


def texts_in(file):
    tree = ast.parse(file.read_text())
    docstrings = {id(node.value) for node in ast.walk(tree) if isinstance(node, ast.Expr)}
    constants = (node for node in ast.walk(tree) if isinstance(node, ast.Constant))
    return [str(node.value) for node in constants if id(node) not in docstrings]


def test_only_front_ends_name_the_flags_of_a_decision():
    flag = re.compile(r"--(force|value|update|ask-again|stop|ignore|remember|as)\b")
    core = (f for f in PACKAGE.rglob("*.py") if f.parent.name not in ("cli", "ui", "render"))
    assert [text for file in core for text in texts_in(file) if flag.search(text)] == []


def test_a_copy_of_a_decision_sends_the_value_that_it_was_given():
    yes = hitl_tui.approve()
    copies = yes.model_copy(update={"value": None}), yes.but(value=5), yes.but(message="ok")
    assert [over_the_wire(each).has_value for each in copies] == [True, True, False]


async def test_what_is_sent_is_what_was_proposed_whatever_the_caller_changes_afterwards(case):
    one = await case("line").app({"a": ["ask much?"]})
    desk, value = one.desk, {"amount": 10}
    proposal = await desk.propose((await one.pause()).id, hitl_tui.answer(value))
    value["amount"] = 9000
    await desk.commit(proposal)
    assert one.effects[-1] == ["much?", {"amount": 10}]

    other = await case("batched").app(chat(["do pay"]))
    proposal = await desk.propose(await other.pause(), hitl_tui.reject())
    proposal.action.value["decisions"][0]["type"] = "approve"
    with pytest.raises(m.Stale):
        await desk.commit(proposal)


async def test_a_proposal_is_worked_out_once(case, monkeypatch):
    thread, plans, plan = await case("line").app({"a": ["ask-bool ok?"]}), [], Planner.plan
    monkeypatch.setattr(Planner, "plan", lambda *given: plans.append(1) or plan(*given))
    proposal = await thread.desk.propose(await thread.pause(), hitl_tui.approve())
    assert ((await thread.desk.commit(over_the_wire(proposal))).outcome, plans) == ("finished", [1])


async def test_a_closed_desk_sends_nothing(own_desk):
    async with own_desk(graphs=["line"]) as desk:
        thread = await Case(desk, "line").app({"a": ["ask-bool ok?"]})
        proposal = await desk.propose(await thread.pause(), hitl_tui.approve())
    with pytest.raises(m.Refused, match="closed"):
        await desk.commit(proposal)
    assert thread.effects == []
