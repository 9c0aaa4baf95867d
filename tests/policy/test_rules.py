import asyncio
import json
import re
import threading
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from langgraph.types import Command

import hitl_tui
from hitl_tui.automation.autopilot import Autopilot
from hitl_tui.inbox.inbox import Inbox
from hitl_tui.model import Refused, State
from hitl_tui.policy.combine import combine
from hitl_tui.policy.rules import Rules
from hitl_tui.settings import RuleSettings
from tests.conventions.test_conventions import pause
from tests.helpers import ZOO, Case, chat, until

NOW = datetime.now(UTC)


def rule(action, when="true", **more):
    more = "".join(f"{key} = {json.dumps(value)}\n" for key, value in more.items())
    return f"[[rules]]\nname = '{action} it'\naction = '{action}'\nwhen = '{when}'\n{more}"


def judged(*rules, value=None, waited=0, state=None, root=None):
    settings = [
        RuleSettings(name=action, action=action, when=when, **dict(more))
        for action, when, *more in rules
    ]
    waiting = pause({"amount": 20} if value is None else value)
    rulings = Rules(settings, None, root).rulings(waiting, state)
    return combine(waiting, rulings, NOW - timedelta(seconds=waited), NOW)


@pytest.mark.parametrize(
    ("rules", "verb", "why"),
    [
        ([("approve", "value.amount < 50.5")], "approve", ""),
        ([("approve", "value.amount < 5")], None, ""),
        ([("approve", "true"), ("ask", "true")], None, "rule: ask"),
        ([("approve", "true"), ("ask", "true"), ("reject", "true")], "reject", ""),
        ([("approve", "value.nope")], None, ""),
        ([("approve", "value.amount")], None, ""),
        ([("approve", "true"), ("reject", "value.nope > 1")], None, "there is no 'nope'"),
        ([("approve", "true"), ("ask", 'value.amount > "1"')], None, "cannot be evaluated"),
        ([("approve", "true"), ("reject", 'tool == "rm" && args.force')], "approve", ""),
        (
            [("approve", "true", ("value", 1)), ("approve", "true", ("value", 2))],
            None,
            "different value",
        ),
    ],
)
def test_precedence(rules, verb, why):
    judgement = judged(*rules)
    assert (judgement.decision and judgement.decision.verb, why in judgement.why) == (verb, True)


def test_a_deadline_counts_from_the_pause_and_shows_only_if_it_would_decide():
    deadline = ("reject", "true", ("after", "4h"))
    assert judged(deadline, waited=3600).due == NOW + timedelta(hours=3)
    assert judged(deadline, waited=4 * 3600).decision.verb == "reject"
    assert judged(("approve", "true", ("after", "1h")), ("ask", "true")).due is None


def test_a_guard_is_not_blind_to_a_state_that_cannot_be_read():
    state = State({}, {"messages": "Only its graph can rebuild it."}, {})
    assert (
        judged(("approve", "true"), ("reject", "has(state.messages)"), state=state).decision is None
    )


@pytest.mark.parametrize(
    ("path", "is_inside"),
    [
        ("safe/a/new.txt", True),
        ("safe/../secret", False),
        ("safe/link/x", False),
        ("safe-2/x", False),
        ("/etc", False),
        ("safe/\0", False),
    ],
)
def test_inside_is_not_fooled(tmp_path, path, is_inside):
    (tmp_path / "safe").mkdir()
    (tmp_path / "safe/link").symlink_to(tmp_path)
    assert (
        bool(judged(("approve", 'inside(value, "safe")'), value=path, root=tmp_path).decision)
        is is_inside
    )


@pytest.mark.parametrize(
    ("toml", "cause"),
    [
        (
            rule("ask") + rule("ask", "tool =="),
            r'rule 2 \("ask it"\): when is not valid CEL, at 1:8',
        ),
        (rule("ask", "arg.x > 1"), "has no arg to look at"),
        (rule("ask", 'tool.beginsWith("a")'), "no function beginsWith"),
        (rule("ask", mesage="x"), r"rules \(number 1\).mesage: there is no such setting"),
        (rule("ask", after="soon"), r"rules \(number 1\).after: .* not a length of time"),
        (rule("allow"), "'approve', 'reject' or 'ask'"),
    ],
)
def test_a_mistake_is_refused_with_its_place(own_desk, toml, cause):
    with pytest.raises(Refused, match=cause):
        own_desk(toml)


def test_cel_s_own_functions_and_macros_are_accepted():
    when = 'value.all(x, x.startsWith("a") && x.matches("a") && size(x) > 0 && x.contains("a")) && value.exists(y, int("1") == 1) && type(tool) == string'
    assert judged(("approve", when), value=["a"]).decision


async def test_run_applies_rules_and_the_journal_names_them(own_desk):
    desk = own_desk(rule("approve", 'value == "small?" && state.amount < 50'))
    thread = Case(desk, "line")
    result = await desk.start(
        "line", {"amount": 5, "a": ["ask-bool small?"], "b": ["ask-bool big?"]}, thread.id
    )
    assert (result.ran, [p.value for p in result.pauses]) == (["a"], ["big?"])
    assert [entry.by for entry in await desk.log()] == ["rule: approve it"]


async def test_each_call_is_judged_on_its_own(own_desk):
    desk = own_desk(
        rule("approve", 'args.script == ["do read"]')
        + rule("reject", 'args.script == ["do rm"]', message="never")
    )
    settled, mixed = Case(desk, "batched"), Case(desk, "batched")
    assert (
        await desk.start("batched", chat(["do read"], ["do rm"]), settled.id)
    ).outcome == "finished"
    assert (settled.effects[:-1], "never" in settled.told["c1"][1]) == (["read"], True)

    [waiting] = (
        await desk.start("batched", chat(["do read"], ["do rm"], ["do pay"]), mixed.id)
    ).pauses
    assert (list(waiting.judgement.filled), mixed.effects) == ([0, 1], [])
    await mixed.decide("approve")
    assert sorted(mixed.effects[:-1]) == ["pay", "read"]


async def test_rules_neither_guess_nor_force_nor_loop(own_desk):
    desk = own_desk("most_in_a_row = 3\n" + rule("approve"))
    [plain] = (await desk.start("line", {"a": ["ask ok?"]})).pauses
    assert "not known which value means yes" in plain.judgement.why
    [looping] = (await desk.start("line", {"a": [f"ask-bool {i}" for i in range(9)]})).pauses
    assert (looping.value, "3 times in a row" in looping.judgement.why) == ("3", True)
    unfinished = await Case(desk, "line").app({"b": ["do pay"]}, interrupt_before=["b"])
    await unfinished.cli("watch", "--once", "--config", desk.settings.file)
    assert (unfinished.effects, len(await desk.log())) == ([], 3)


async def test_a_later_question_gets_a_deadline_of_its_own_that_survives_a_restart(own_desk):
    toml = rule("approve", after="1h")
    thread = await Case(own_desk(toml), "line").app({"a": ["ask-bool 1?", "ask-bool 2?"]})
    await thread.app(Command(resume=True))
    dues = []
    for _ in range(2):
        desk = own_desk(toml)
        seen = await desk.thread(thread.id)
        [judged] = await desk.judge.judge(seen.pauses)
        dues.append(judged.judgement.due)
    assert dues[0] == dues[1] > seen.pauses[0].paused_at + timedelta(hours=1)


async def test_nothing_is_judged_again_while_it_has_not_changed(own_desk):
    desk, asked = own_desk(graphs=["line"]), []
    desk.judge.handlers.append(lambda waiting: asked.append(waiting.value))
    await desk.graphs.load()
    inbox = Inbox(desk)
    autopilot = Autopilot(desk, inbox)
    for name in "ab":
        await Case(desk, "line").app({"a": [f"ask {name}"]})
        for _ in range(2):
            await inbox.poll(now=True)
            await autopilot.step()
    assert asked == ["a", "b"]


async def test_handlers_in_code_and_in_settings(own_desk, tmp_path):
    (tmp_path / "policy.py").write_text(
        "import time\nfrom hitl_tui import approve, reject\n"
        "def handle(pause):\n"
        "    if pause.value == 'hang': time.sleep(600)\n"
        "    return {'yes': approve('go'), 'no': reject('never'), 'open': None, 'odd': True}[pause.value]\n"
    )
    desk = own_desk("handlers = ['policy.py:handle']\nhandler_seconds = 1")

    async def everything(waiting):
        return hitl_tui.approve("go")

    outcomes = {}
    for word in ("yes", "no", "open", "odd", "raise", "hang"):
        result = await desk.start("line", {"a": [f"ask {word}"]}, handlers=[everything])
        outcomes[word] = (
            result.pauses[0].judgement.why.split(": ")[-1][:14] if result.pauses else result.outcome
        )
    assert outcomes == {
        "yes": "finished",
        "no": "It is not know",
        "open": "finished",
        "odd": "it returned Tr",
        "raise": "it raised KeyE",
        "hang": "it gave no ans",
    }
    with pytest.raises(Refused, match="no attribute nope"):
        await own_desk("handlers = ['policy.py:nope']").start("line", {})


async def test_the_public_api(tmp_path):
    async with hitl_tui.open_desk(tmp_path / "app.db", graphs={"line": f"{ZOO}:line"}) as desk:
        thread = Case(desk, "line")
        await desk.start("line", {"a": ["ask 1?", "ask 2?"]}, thread.id)
        async for waiting in hitl_tui.watch(desk):
            with pytest.raises(hitl_tui.Refused, match="not JSON"):
                await desk.decide(waiting, hitl_tui.answer({1}))
            if not (await desk.decide(waiting, hitl_tui.answer(waiting.value))).pauses:
                break
        assert thread.effects[-2:] == [["1?", "1?"], ["2?", "2?"]]
        assert (await desk.history(thread.id))[-1].ran == ["after"]
        assert (await desk.state(thread.id)).values["log"] == ["a", "b", "after"]
    assert all(getattr(hitl_tui, name) for name in hitl_tui.__all__)


async def test_request_approval(case):
    approved, edited, rejected = [
        await case("line").app({"a": ["approval draft"], "b": ["do b"]}) for _ in range(3)
    ]
    await approved.decide("approve")
    await edited.decide("answer", value={"approved": True, "value": "better"})
    await rejected.decide("reject", message="no")
    assert (approved.effects, edited.effects, rejected.effects) == (
        ["draft", "b"],
        ["better", "b"],
        [],
    )
    assert rejected.stock_state().metadata["hitl_rejected"] == "no"

    ours, theirs = [await case("agent").app(chat(["approval draft"])) for _ in range(2)]
    await ours.decide("reject", message="too rude")
    await theirs.app(Command(resume={"approved": False, "message": "too rude"}))
    for thread in (ours, theirs):
        assert (len(thread.effects), thread.told["c0"][0], "too rude" in thread.told["c0"][1]) == (
            1,
            "error",
            True,
        )


async def test_a_dry_run_compares_with_what_people_did(own_desk):
    desk = own_desk(rule("approve", "state.amount < 50"))
    decided, waiting = [
        await Case(desk, "line").app({"amount": 5, "a": ["ask-bool ok?"]}) for _ in range(2)
    ]
    await decided.decide("reject")
    said = await waiting.cli("watch", "--dry-run", "--config", desk.settings.file)
    assert re.search(r"approve +ok\? +approve by rule: approve it", said)
    assert re.search(r"reject +approve ≠", said)
    assert waiting.effects == []


@contextmanager
def receiver():
    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            (server.refused if server.is_down else server.got).append(body["message"])
            self.send_response(503 if server.is_down else 200)
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.got, server.refused, server.is_down = [], [], False
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


async def test_watch_decides_and_tells_people_once_even_if_the_notifier_was_down(own_desk):
    with receiver() as server:
        server.is_down = True
        notify = f"[notify]\nurls = ['json://127.0.0.1:{server.server_port}/']\noverdue = '1h'\n"
        desk = own_desk(
            rule("approve", 'value == "small?"')
            + rule("reject", 'value == "late?"', after="1s")
            + notify
        )
        big = await Case(desk, "line").app(
            {"a": ["ask-bool big <!channel>?"], "log": ["the state"]}
        )
        watcher = await big.spawn("watch", "--config", desk.settings.file)
        await until(lambda: server.refused)
        small = await Case(desk, "line").app({"a": ["ask-bool small?"]})
        late = await Case(desk, "line").app({"a": ["ask-bool late?"]})
        await until(lambda: small.effects and late.effects)
        server.is_down = False
        await until(lambda: server.got)
        id = (await big.pause()).id
        while not (await desk.journal.records([big.id])).get(big.id):
            await asyncio.sleep(0.01)
        watcher.terminate()
        await watcher.wait()
        await big.cli("watch", "--once", "--config", desk.settings.file)
        [told] = server.got
        assert (id in told, "big ‹!channel›?" in told, "the state" in told) == (True, True, False)
        assert late.effects == [["late?", False]]

        desk.settings.file.write_text(notify.replace("1h", "1s"))
        for _ in range(2):
            await big.cli("watch", "--once", "--config", desk.settings.file)
        assert [message.split()[0] for message in server.got] == ["Waiting", "Overdue"]


async def test_the_app_applies_rules_counts_down_and_drafts_one(own_desk, operate):
    desk = own_desk("undo_seconds = 0\n" + rule("reject", 'value == "late?"', after="4h"), ["line"])
    one, two, late = [
        await Case(desk, "line").app({"a": [f"ask-bool {q}"]}) for q in ("ok?", "ok?", "late?")
    ]
    async with operate(desk) as operator:
        await operator.sees("reject in 3h · late?")
        await operator.press("A")
        await operator.sees('&& value == "ok?"', "✓ valid")
        await operator.press("ctrl+s")
        await operator.sees("matches 2 waiting pauses")
        await operator.press("y")
        await until(lambda: one.effects and two.effects)
    assert late.effects == []
    assert (
        """when = 'graph == "line" && node == "a" && kind == "question" && value == "ok?"'"""
        in desk.settings.file.read_text()
    )


async def test_the_app_asks_before_rules_decide_what_was_waiting(own_desk, operate):
    desk = own_desk(rule("approve"), ["line"])
    old = await Case(desk, "line").app({"a": ["ask-bool old?"]})
    async with operate(desk) as operator:
        await operator.sees("Rules would decide 1 pause")
        new = await Case(desk, "line").app({"a": ["ask-bool new?"]})
        await until(lambda: new.effects)
        assert old.effects == []
        await operator.press("P")
        await operator.sees("approve by rule: approve it", "with no undo")
        await operator.press("y")
        await until(lambda: old.effects)
        desk.settings.file.write_text("[[rules")
        await operator.sees("Rules have stopped")
