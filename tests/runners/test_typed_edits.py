"""Whatever an edit leaves alone reaches the graph as it was stored."""

import json
import operator
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from enum import Enum
from typing import Annotated, Any, Literal, TypedDict
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st
from langchain_core.messages import ToolMessage
from langgraph.graph import StateGraph, add_messages
from pydantic import BaseModel, Field, SecretStr

from hitl_tui.conventions import convention_for
from hitl_tui.model import Refused
from hitl_tui.model.text import parse_json
from hitl_tui.runners.python.checks import typed_for_channel
from hitl_tui.runners.python.typed import answer_with_types, with_types
from hitl_tui.runners.python.values import as_plain


class Size(Enum):
    SMALL, LARGE = "s", "l"


class Line(BaseModel):
    price: Decimal
    size: Size = Size.SMALL


@dataclass
class Address:
    since: date
    street: str


def order(note="before", total="10.10", street="Main", lines=("1.50", "2.50"), size=Size.SMALL):
    return {
        "note": note,
        "total": Decimal(total),
        "key": SecretStr("k"),
        "pdf": b"%PDF",
        "counts": {7: 2},
        "tags": {"b", "a"},
        "to": Address(date(2027, 1, 5), street),
        "lines": [Line(price=Decimal(price), size=size) for price in lines],
    }


def edited(value, old, new):
    text = json.dumps(as_plain(value))
    assert old in text
    return json.loads(text.replace(old, new))


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("before", "after", order(note="after")),
        ('"10.10"', "12.5", order(total="12.5")),
        ("Main", "High", order(street="High")),
        ('"s"', '"l"', order(size=Size.LARGE)),
        ('{"price": "1.50", "size": "s"}, ', "", order(lines=["2.50"])),
        ('"2.50"', '"3"', order(lines=["1.50", "3"])),
    ],
)
def test_only_the_edited_member_changes(old, new, expected):
    assert with_types(edited(order(), old, new), order()) == expected


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("10.10", "ten", "total: .* cannot be made a Decimal"),
        ('"street"', '"road"', "to.street: it cannot be removed"),
    ],
)
def test_a_value_that_cannot_take_its_type_is_refused(old, new, cause):
    with pytest.raises(Refused, match=cause):
        with_types(edited(order(), old, new), order())


class Charge(BaseModel):
    amount: Decimal
    fee: Decimal | None = None


class Refund(Charge):
    pass


class Row(TypedDict):
    due: date | None


class Card(BaseModel):
    kind: Literal["card"]
    number: str = Field(alias="cardNumber")


class Bank(BaseModel):
    kind: Literal["bank"]
    number: str


ONE, TWO, BERLIN = Decimal("1.10"), Decimal("2.20"), ZoneInfo("Europe/Berlin")


@pytest.mark.parametrize(
    ("stored", "declared", "edit", "expected"),
    [
        ({"ann": ONE}, Any, {"anne": "1.10"}, {"anne": ONE}),
        ({"ann": ONE}, Any, {"ann": "1.10", "note": "5"}, {"ann": ONE, "note": "5"}),
        ({7: ONE}, dict[int, Decimal], {"7": "1.10", "8": "2.20"}, {7: ONE, 8: TWO}),
        ([ONE], Any, ["1.10", "2.20"], [ONE, TWO]),
        ([ONE, "a"], Any, ["1.10", "a", "b"], [ONE, "a", "b"]),
        ([], list[Charge], [{"amount": "1.10"}], [Charge(amount=ONE)]),
        (
            [Charge(amount=ONE)],
            Any,
            [{"amount": "2.20"}, {"amount": "1.10", "fee": None}],
            [Charge(amount=TWO), Charge(amount=ONE)],
        ),
        (
            [{"k": "tax", "v": TWO}],
            Any,
            [{"k": "new", "v": "1.10"}, {"k": "VAT", "v": "2.20"}],
            [{"k": "new", "v": ONE}, {"k": "VAT", "v": TWO}],
        ),
        (Charge(amount=ONE), Any, {"amount": "1.10", "fee": "2.20"}, Charge(amount=ONE, fee=TWO)),
        (
            Card(kind="card", cardNumber="1"),
            Card | Bank,
            {"kind": "bank", "number": "1"},
            Bank(kind="bank", number="1"),
        ),
        (
            Card(kind="card", cardNumber="1"),
            Card | Bank,
            {"kind": "card", "number": "2"},
            Card(kind="card", cardNumber="2"),
        ),
        ({"due": None}, Row, {"due": "2027-01-05"}, {"due": date(2027, 1, 5)}),
        (None, Row | None, {"due": "2027-01-05"}, {"due": date(2027, 1, 5)}),
        (
            [Charge(amount=ONE), Refund(amount=TWO)],
            Any,
            [{"amount": "2.20", "fee": None}] * 2,
            [Charge(amount=TWO), Refund(amount=TWO)],
        ),
        (
            datetime(2027, 1, 5, tzinfo=BERLIN),
            Any,
            "2027-01-06T00:00:00+01:00",
            datetime(2027, 1, 6, tzinfo=BERLIN),
        ),
    ],
)
def test_a_value_that_is_moved_or_added_gets_its_type(stored, declared, edit, expected):
    assert repr(with_types(edit, stored, "", declared)) == repr(expected)


@pytest.mark.parametrize(
    ("stored", "declared", "amount"),
    [
        ([Charge(amount=ONE), Refund(amount=ONE)], Any, "1.10"),
        ([Charge(amount=ONE), Refund(amount=TWO)], Any, "3.30"),
        ([], list[Charge | Refund], "3.30"),
    ],
)
def test_an_item_that_could_be_of_two_classes_is_refused(stored, declared, amount):
    with pytest.raises(Refused, match="a Charge or a Refund"):
        with_types([{"amount": amount, "fee": None}], stored, "", declared)


ITEMS = [
    ONE,
    "1.10",
    TWO,
    Charge(amount=ONE),
    Refund(amount=ONE),
    Refund(amount=TWO),
    {"amount": ONE},
]


@given(st.lists(st.sampled_from(ITEMS), min_size=2, max_size=5), st.data())
def test_removing_items_gives_the_others_as_they_were_or_is_refused(stored, data):
    places = data.draw(st.sets(st.sampled_from(range(len(stored))), max_size=len(stored) - 1))
    left = [stored[place] for place in sorted(places)]
    try:
        assert repr(with_types(as_plain(left), stored)) == repr(left)
    except Refused:
        assert any(
            as_plain(a) == as_plain(b) and type(a) is not type(b) for a in left for b in stored
        )


def test_neither_a_field_nor_a_digit_is_dropped():
    with pytest.raises(Refused, match=r"0\.fees: a Charge has no such field"):
        with_types([{"amount": "1", "fees": "2"}], [], "", list[Charge])
    with pytest.raises(Refused, match="would be rounded"):
        parse_json("[12345678901234567.89]")
    assert parse_json("[0.30000000000000004, 2.5000000000000000000]") == [0.1 + 0.2, 2.5]


def test_an_accepted_request_is_handed_back_with_its_types():
    request = {
        "action_request": {"action": "pay", "args": order()},
        "config": {"allow_accept": True},
    }
    accepted = json.loads(json.dumps(convention_for(as_plain(request)).approve().value))
    assert answer_with_types(accepted, request)[0]["args"] == request["action_request"]


async def test_a_state_edit_keeps_the_types_beside_it(case):
    stored = {"note": "before", "total": Decimal("10.10"), "due": date(2027, 1, 5), "n": {7: b"x"}}
    thread = await case("breakpoints").app({"b": [], "a": [], "after": [stored]})
    await thread.decide("approve", update={"after": edited([stored], "before", "after")})
    assert thread.stock_state().values["after"] == [stored | {"note": "after"}]


async def test_an_edited_approval_keeps_the_types_beside_the_edit(case):
    thread = await case("approving").app({"a": [Decimal("10.10"), "before"]})
    draft = convention_for((await thread.pause()).value).draft()
    await thread.decide("answer", value=edited(draft, "before", "after"))
    assert thread.stock_state().values["a"] == [Decimal("10.10"), "after"]


def test_an_entry_that_a_reducer_replaces_keeps_its_types():
    class State(TypedDict):
        merged: Annotated[dict, operator.or_]
        messages: Annotated[list, add_messages]

    channels = StateGraph(State).channels
    stored = {"order": {"total": ONE, "memo": "x"}, "fee": TWO}
    edit = {"order": {"total": "1.10", "memo": "y"}, "note": "5"}
    expected = {"order": {"total": ONE, "memo": "y"}, "note": "5"}
    assert typed_for_channel("merged", edit, channels["merged"], stored) == expected
    message = ToolMessage("before", id="m", tool_call_id="c", artifact=ONE)
    [result] = typed_for_channel(
        "messages", edited([message], "before", "after"), channels["messages"], [message]
    )
    assert (result.content, result.artifact) == ("after", ONE)


async def test_a_field_can_be_edited_twice_at_one_step(case):
    thread = case("line").set("down")
    await thread.desk.start("line", {"b": ["fail-if down"]}, thread.id)
    for script in (["do first", "fail-if down"], ["do second", "fail-if down"]):
        assert (await thread.decide("retry", update={"b": script})).outcome == "failed"
    thread.clear("down")
    assert (await thread.decide("retry")).outcome == "finished"
    assert thread.effects == ["first", "second", "second"]


async def test_a_fork_runs_the_state_that_its_step_shows(case):
    thread = await case("paying").app({"amount": 5})
    desk, step = thread.desk, (await thread.pause()).stored.checkpoint_id
    await thread.decide("approve", update={"amount": 7000})

    async def fork(checkpoint_id, update):
        seen = await desk.thread(thread.id)
        await desk.commit(await desk.propose_fork(seen, checkpoint_id, update))

    assert (await desk.state(thread.id, step)).values["amount"] == 5
    await fork(step, None)
    await fork(step, {"amount": 6})
    assert thread.effects == [7000, 5, 6]
    with pytest.raises(Refused, match="would undo the edit of amount"):
        await fork((await desk.history(thread.id))[0].checkpoint_id, {"amount": 8})
