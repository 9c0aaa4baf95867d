"""What the editor, and a drafted rule, start from."""

import pytest

from hitl_tui.conventions import convention_for
from hitl_tui.model import Refused, State
from hitl_tui.model.drafts import TEXT as BLANK
from hitl_tui.model.drafts import draft_json, first_blank
from hitl_tui.policy.draft import draft_when
from hitl_tui.policy.rules import Rules
from hitl_tui.settings import RuleSettings
from tests.conventions.test_conventions import (
    ASK,
    BOOLEAN,
    CAMEL,
    TEXT,
    fields,
    inbox_request,
    pause,
)
from tests.helpers import convention_of

NUMBER = {"type": "number"}


@pytest.mark.parametrize(
    ("value", "schema", "text"),
    [
        ("ok?", None, "<JSON value>"),
        ("ok?", BOOLEAN, "<true or false>"),
        ("?", {"enum": ["a", "b"]}, '<"a" or "b">'),
        (
            "?",
            fields(["n", "to"], n=NUMBER, to={"type": "array"}, note=TEXT, days={"default": 3}),
            '{"n": <number>, "to": <list>, "days": 3}',
        ),
        (
            "?",
            fields(["approved", "at"], approved=BOOLEAN, at=fields(["x"], x=NUMBER, y=NUMBER)),
            '{"approved": true, "at": {"x": <number>}}',
        ),
        (ASK, None, '{"answers": [<text>, <JSON list, inside a string>]}'),
        (inbox_request(allow_respond=True), None, '[{"type": "response", "args": <text>}]'),
    ],
)
def test_a_draft_has_a_blank_wherever_a_value_would_be_a_guess(value, schema, text):
    assert draft_json(convention_for(value, schema).draft()) == text
    assert first_blank(text)


def test_data_that_looks_like_a_blank_stays_data():
    text = draft_json(['a "<text>"', "<text>", "@blank", BLANK])
    assert text == r'["a \"<text>\"", "<text>", "@blank", <text>]'
    assert first_blank(text).end() == len(text) - 1


def covers(drafted_from, other, state=None, other_state=None):
    drafted_from, other = drafted_from.but(graph="g"), other.but(graph="g")
    rule = RuleSettings(name="drafted", action="approve", when=draft_when(drafted_from, state))
    return all(Rules([rule], None, None).rulings(other, other_state))


def batch(*requests, **beside):
    return CAMEL | {"actionRequests": list(requests), **beside}


def pay(amount, **more):
    return {"name": "pay", "args": {"amount": amount}, **more}


def stock_wording(amount):
    return f"Tool execution requires approval\n\nTool: pay\nArgs: {pay(amount)['args']}"


def test_only_the_stock_wording_of_a_description_is_left_out():
    added = f"{stock_wording(5)}\nThis account is frozen."
    calls = convention_of(
        pause(batch(*(pay(5, description=d) for d in (stock_wording(5), added))))
    ).calls
    assert [call.description for call in calls] == ["", added]


FORM = {"question": "Refund?", "amount": 20, "to": {"odd key": 'it\'s "Zoë"\n'}, "null": [1, None]}
SEND = inbox_request(allow_accept=True)


@pytest.mark.parametrize(
    ("asked", "like_it", "unlike_it"),
    [
        (
            FORM,
            FORM | {"amount": 5.5},
            [
                FORM | {"question": "Refund 90000?"},
                FORM | {"amount": 21},
                FORM | {"amount": -1},
                FORM | {"fee": 9000},
                FORM | {"to": FORM["to"] | {"also": "bo"}},
            ],
        ),
        (
            batch(pay(5, description=stock_wording(5)), account="ann"),
            batch(pay(4, description=stock_wording(4)), account="ann"),
            [
                batch(pay(5), account="bo"),
                batch(pay(5), account="ann", fee=9000),
                batch(pay(5), pay(9000), account="ann"),
                batch(pay(5) | {"args": {"amount": 5, "to": "bo"}}, account="ann"),
            ],
        ),
        (
            [SEND | {"description": "Wire 5"}],
            [SEND | {"description": "Wire 5"}],
            [
                [SEND | {"description": "Wire 9000"}],
                [SEND | {"description": "Wire 5"}, SEND | {"description": "Wire 9000"}],
            ],
        ),
    ],
)
def test_a_drafted_rule_covers_the_whole_request(asked, like_it, unlike_it):
    assert covers(pause(asked), pause(like_it))
    assert [other for other in unlike_it if covers(pause(asked), pause(other))] == []


def test_a_rule_drafted_at_a_breakpoint_covers_the_state():
    stopped = pause(None).but(kind="breakpoint", stored=pause(None).stored.but(interrupt_id=None))
    small = State({"amount": 5}, {}, {})
    assert covers(stopped, stopped, small, small)
    assert not covers(stopped, stopped, small, State({"amount": 9000}, {}, {}))
    with pytest.raises(Refused, match="not all of its state"):
        draft_when(stopped, State({}, {"amount": "It is encrypted."}, {}))
    with pytest.raises(Refused, match="an input of its own"):
        draft_when(stopped, State({}, {}, {"k": {"amount": 5}}))
