import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hitl_tui.desk.planner import Planner
from hitl_tui.desk.presenting import present
from hitl_tui.model import (
    CallDecision,
    Decision,
    Footprint,
    Refused,
    StoredPause,
    StoredThread,
    Task,
)
from hitl_tui.render.request import request
from hitl_tui.runners.protocol import GraphInfo
from hitl_tui.settings import GraphSettings
from tests.helpers import convention_of, refused


def pause(value, schema=None):
    stored = StoredPause(
        fingerprint="f",
        thread_id="t",
        kind="question",
        head="c",
        checkpoint_id="c",
        tasks=[Task(node="review", key="k", ns="", checkpoint_id="c")],
        paused_at="2027-01-01T00:00:00Z",
        interrupt_id="i",
        value=value,
        response_schema=schema,
    )
    thread = StoredThread("t", "c", stored.paused_at, 0, Footprint(), pauses=(stored,))
    return present(thread, None, None).pauses[0]


def sent(verb, value, schema=None, **configured):
    planner = Planner(pause(value, schema), GraphSettings(**configured), GraphInfo())
    action = planner.plan(Decision(verb=verb, message="why")).action
    return action.value if action.kind == "resume" else action.kind


def sent_for_no(value, schema):
    try:
        return sent("reject", value, schema)
    except Refused as error:
        assert error.code == "needs_value"
        return "asks"


def fields(required=(), **properties):
    return {"type": "object", "properties": properties, "required": list(required)}


def inbox_request(**flags):
    return {"action_request": {"action": "send", "args": {"to": "a"}}, "config": flags}


BOOLEAN, TEXT = {"type": "boolean"}, {"type": "string"}
OPTIONAL_TEXT = {"anyOf": [TEXT, {"type": "null"}], "default": None}
ACCEPTED = [{"type": "accept", "args": {"action": "send", "args": {"to": "a"}}}]
CAMEL = {
    "actionRequests": [{"name": "pay", "args": {"n": 1}}],
    "reviewConfigs": [{"actionName": "pay", "allowedDecisions": ["approve", "edit", "reject"]}],
}
ASK = {
    "type": "ask_user",
    "questions": [
        {"question": "Name?", "type": "text"},
        {
            "question": "Days?",
            "type": "multi_select",
            "choices": [{"value": "Mon"}, {"value": "Tue"}],
        },
    ],
}


@pytest.mark.parametrize(
    ("value", "schema", "yes", "no"),
    [
        ("ok?", BOOLEAN, True, False),
        ("ok?", fields(confirmed=BOOLEAN), {"confirmed": True}, {"confirmed": False}),
        (
            "ok?",
            fields(["approved"], approved=BOOLEAN, limit={"default": 5}, reason=OPTIONAL_TEXT),
            {"approved": True, "limit": 5, "reason": None},
            {"approved": False, "limit": 5, "reason": "why"},
        ),
        (
            inbox_request(allow_accept=True, allow_ignore=True),
            None,
            ACCEPTED,
            [{"type": "ignore", "args": None}],
        ),
        ([inbox_request(allow_accept=True, allow_respond=True)], None, ACCEPTED, "asks"),
        (
            CAMEL,
            None,
            {"decisions": [{"type": "approve"}]},
            {"decisions": [{"type": "reject", "message": "why"}]},
        ),
    ],
)
def test_known_conventions(value, schema, yes, no):
    assert (sent("approve", value, schema, approve="not this"), sent_for_no(value, schema)) == (
        yes,
        no,
    )


@pytest.mark.parametrize(
    ("value", "schema", "no"),
    [
        ("ok?", None, "asks"),
        ("plan?", {"enum": ["a", "b"]}, "asks"),
        ("ok?", fields(["approved", "limit"], approved=BOOLEAN, limit={"type": "integer"}), "asks"),
        (ASK, None, {"status": "cancelled"}),
    ],
)
def test_an_unknown_yes_is_asked_for(value, schema, no):
    with refused("needs_value"):
        sent("approve", value, schema)
    assert sent_for_no(value, schema) == no


def test_settings_give_yes_and_no_and_the_node_s_come_first():
    node = {"review": {"approve": "go", "reject": {"action": "cancel", "reason": "no: {message}"}}}
    assert sent("approve", "ok?", approve=True) is True
    assert sent("reject", "ok?", reject=False) is False
    assert sent("approve", "ok?", approve=True, nodes=node) == "go"
    assert sent("reject", "ok?", nodes=node) == {"action": "cancel", "reason": "no: why"}
    assert sent("approve", "ok?", BOOLEAN, nodes={"review": {"approve": False}}) is False


def test_a_configured_value_that_would_wedge_the_graph_is_refused():
    with pytest.raises(Refused, match="list of 1 decision"):
        sent("approve", CAMEL, nodes={"review": {"approve": True}})


def test_replies_and_edits_take_each_convention_s_shape():
    inbox = convention_of(pause(inbox_request(allow_respond=True, allow_edit=True)))
    assert inbox.from_text("shorter") == [{"type": "response", "args": "shorter"}]
    assert inbox.draft() == [{"type": "edit", "args": {"action": "send", "args": {"to": "a"}}}]
    assert "allows edit, response" in inbox.problem(ACCEPTED)
    edited = convention_of(pause(CAMEL)).from_calls([CallDecision("edit", {"n": 2})])
    assert edited == {
        "decisions": [{"type": "edit", "editedAction": {"name": "pay", "args": {"n": 2}}}]
    }
    ask = convention_of(pause(ASK))
    assert ask.from_fields({"0": "Ada", "1": ["Mon"]}) == {"answers": ["Ada", '["Mon"]']}
    assert "JSON array" in ask.problem({"answers": ["Ada", "Mon"]})
    assert pause(ASK).decisions == ["reject", "answer"]


def test_a_schema_s_reference_is_never_fetched(tmp_path):
    (tmp_path / "schema.json").write_text("true")
    assert "cannot be checked" in convention_of(
        pause("?", {"$ref": (tmp_path / "schema.json").as_uri()})
    ).problem(1)


KEYS = "type name args action_requests review_configs action_name allowed_decisions action_request"
KEYS += (
    " config allow_accept questions choices properties required enum anyOf $ref approved default"
)
WORDS = st.sampled_from(
    [*KEYS.split(), "tool_approval", "ask_user", "approve", "object", "boolean"]
)
anything = st.recursive(
    st.none() | st.booleans() | st.integers(0, 1) | WORDS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(WORDS, inner, max_size=4),
    max_leaves=12,
)


@settings(max_examples=400)
@given(anything, anything)
def test_any_payload_can_be_shown_and_rejected(value, schema):
    waiting = pause(value, schema)
    assert "\n" not in waiting.summary
    assert list(request(waiting))
    assert convention_of(waiting).problem(convention_of(waiting).draft()) != ""
    try:
        assert sent("reject", value, schema) is not None
    except Refused as error:
        assert error.code in ("bad_value", "needs_value")
