"""Whatever an edit leaves alone reaches the graph as it was stored."""

import json
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from enum import Enum

import pytest
from pydantic import BaseModel, SecretStr

from hitl_tui.conventions import convention_for
from hitl_tui.model import Refused
from hitl_tui.runner.child.typed import answer_with_types, with_types
from hitl_tui.runner.child.values import as_plain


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
