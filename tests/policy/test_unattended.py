"""Rules and bulk decisions approve only what they were meant to, by what is on disk now."""

import asyncio
import os
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import cel
import pytest
from hypothesis import given, reject
from hypothesis import strategies as st

import hitl_tui
from hitl_tui.automation.auto_continue import by_rule
from hitl_tui.automation.loop import Loop
from hitl_tui.inbox.filters import select_items
from hitl_tui.model import Decision, Refused, Stale
from hitl_tui.runners.python.values import as_plain
from tests.helpers import PATIENCE, Case, chat, hitl, refused, until
from tests.policy.test_rules import judged, rule
from tests.runners.test_loading import desk_in, write

APPROVE = Decision(verb="approve")


@pytest.mark.parametrize(
    ("guard", "given"),
    [
        ("value.x == 7", "7"),
        ('value.x == "7"', 7),
        ("value.x == true", "true"),
        ("value.x == true", 1),
        ("value.x == 7", Decimal(7)),
        ("value.x > 5", Decimal(7)),
        ("value.x in [7, 8]", "7"),
        ("7 in value.x", ["7"]),
        ('value.x == {"n": [7]}', {"n": ["7"]}),
        ("value.x.exists(n, n == 7)", ["7"]),
        ('kind == "question" ? (7 == value.x) : false', "7"),
    ],
)
def test_a_comparison_across_types_lets_no_approval_through(guard, given):
    value = as_plain({"x": given})
    assert judged(("approve", f"!({guard})"), value=value).decision is None
    judgement = judged(("approve", "true"), ("reject", guard), value=value)
    assert (judgement.decision, "it compares a" in judgement.why) == (None, True)


@pytest.mark.parametrize(
    ("when", "given", "is_approved"),
    [
        ("value.x == 7", 7.0, True),
        ("value.x != 7", 7.5, True),
        ("value.x == null", None, True),
        ("value.x != null", "7", True),
        ('value.x != "prod"', None, False),
        ('value.x == "a == (b"', "a == (b", True),
        ("value.x == 7 || value.x == 'seven'", "seven", True),
        ("double(value.x) == 7.0 // it's a Decimal", "7", True),
        ("value.x < 50", 0, True),
        ("value.x < 50", -9000, False),
        ("50.5 >= value.x", -0.5, False),
        ("value.x < 50 && value.x > -10", -5, True),
        ("value.x < 0", -5, True),
        ("value.x >= -5 && value.x < 50", -5, True),
        ("value.x < (kind == 'question' ? 500 : 50)", -9000, False),
        ("(value.x > 0 && value.x < 500) || value.x < 50", -9000, False),
        ("value.x[0] < value.x[1]", [-9000, 50], False),
        ("value.x[0] < value.x[1]", [9, 50], True),
        ("!(value.x >= 25 * 2)", -9000, False),
        ("!(value.x >= 50)", float("nan"), False),
        ("!value.x.exists(n, n >= 50)", [5, -9000], False),
        ("value.x[0] <= value.x[1]", ["1000.00", "50.00"], False),
        ("value.x[0] > value.x[1]", ["9.00", "120.00"], False),
        ("value.x[0] != value.x[1]", ["50.00", "50"], False),
        ("value.x[0] < value.x[1]", ["2027-01-01T09:00Z", "2027-01-01T10:00+09:00"], False),
        ("value.x[0] < value.x[1]", ["2027-01-01", "2027-01-02"], True),
        ("value.x[0] < value.x[1]", ["ann", "bo"], True),
        ("value.x[0] < value.x[1]", ["$1,000", "$50"], False),
        ("value.x[0] < value.x[1]", ["10 days, 0:00:00", "2 days, 0:00:00"], False),
        ("value.x[0] < value.x[1]", ["9h", "9m"], False),
        ("value.x[0] < value.x[1]", ["09:00", "17:30"], True),
        ("value.x / 1000 < 0.1", 900, False),
        ("value.x / 1000.0 < 0.1", 90, True),
        ("value.x / 100 == 9", 900, True),
        ("value.x + value.x == '55'", "5", False),
        ("value.x + '!' == 'a!' && [1] + [2] == [1, 2]", "a", True),
        ("10 - value.x * 1.5 - -2 + 7 % 4 * 2 == 1.5e+1", 2, True),
        ("timestamp(value.x) + duration('1h') > timestamp(value.x)", "2027-01-01T00:00:00Z", True),
        ("timestamp(value.x) < timestamp('2027-01-02T00:00:00Z')", "2027-01-01T00:00:00Z", True),
        ("duration(value.x) < duration('1h') && size(value.x) < 9u", "5m", True),
    ],
)
def test_an_approve_rule_matches_only_what_it_plainly_says(when, given, is_approved):
    assert bool(judged(("approve", when), value={"x": given}).decision) is is_approved


def joined(parts, *signs):
    pair = st.tuples(parts, st.sampled_from(signs), parts).map("".join)
    return pair | pair.map("({})".format)


NUMBERS = st.recursive(
    st.sampled_from(["value.x", "-value.x", "value.all[1 - 1]", "size('a-b')", "2", "-3", "0x10"]),
    lambda numbers: joined(numbers, " + ", "-", " - ", "*", " % "),
    max_leaves=4,
)
TESTS = st.recursive(
    st.tuples(NUMBERS, st.sampled_from([" < ", ">=", " == ", "!="]), NUMBERS).map("".join),
    lambda tests: joined(tests, " && ", "||") | tests.map("!({})".format),
    max_leaves=3,
)


@given(TESTS, st.integers(-5, 5))
def test_whole_numbers_compare_as_they_do_in_plain_cel(when, x):
    value = {"x": x, "all": [7]}
    try:
        expected = cel.evaluate(when, {"value": value})
    except Exception:  # a remainder by zero
        reject()
    assert bool(judged(("reject", when), value=value).decision) is expected


def test_a_guard_tells_null_and_a_map_from_a_text():
    for value in ({"x": None}, {"x": {"a": 1}}):
        assert judged(("approve", "true"), ("reject", 'value.x == "no"'), value=value).decision


@pytest.mark.parametrize("query", ["!thread_id:t", "!thread:", "!kind:qestion", "meta:x", "is:new"])
def test_a_mistyped_term_is_refused(query):
    with pytest.raises(Refused, match="filter"):
        select_items([], query)


def test_a_text_with_a_colon_can_be_searched_for():
    assert select_items([], 'https://example.com 12:30 "to:ann" kind:un*') == []


async def bulk(desk, *threads):
    pauses = [(await desk.thread(thread.id)).pauses[0] for thread in threads]
    return await desk.propose_all(pauses, APPROVE)


async def test_an_approval_overrides_a_rejection_only_by_force(own_desk):
    desk = own_desk(rule("reject", 'args.script == ["do rm"]') + rule("reject", 'value == "no?"'))
    desk.judge.handlers.append(lambda pause: hitl_tui.reject() if pause.value == "never?" else None)
    lone, whole, mistyped = [
        await Case(desk, "batched").app(chat(*scripts))
        for scripts in ([["do rm"]], [["do rm"]] * 2, [[7]])
    ]
    plain, by_handler, fine = [
        await Case(desk, "line").app({"a": [f"ask-bool {q}"]}) for q in ("no?", "never?", "yes?")
    ]
    proposals, skipped = await bulk(desk, lone, whole, mistyped, plain, by_handler, fine)
    assert [proposal.pause.thread_id for proposal in proposals] == [fine.id]
    assert all("would override" in refusal.detail for _, refusal in skipped)
    with refused("needs_force", match="rule: reject it"):
        await lone.decide("approve")
    assert (await lone.decide("approve", force=True)).ok


async def test_a_handler_s_edit_and_stop_are_carried_out(desk):
    thread = Case(desk, "paying")
    edit = Decision(verb="approve", update={"amount": 50})
    await desk.start("paying", {"amount": 9000}, thread.id, handlers=[lambda _: edit])
    assert thread.effects == [50]
    for fields, outcome in (({"stop": True}, "stopped"), ({"force": True}, "paused")):
        handler = lambda _, fields=fields: Decision(verb="reject", **fields)  # noqa: E731
        result = await desk.start("line", {"a": ["ask-bool ok?"]}, handlers=[handler])
        assert result.outcome == outcome


class Watcher:
    def __init__(self, desk, is_attended=False):
        self.loop = Loop(desk, lambda news: None, is_attended)
        self.inbox, self.autopilot = self.loop.inbox, self.loop.rules

    async def until(self, condition):
        async with asyncio.timeout(PATIENCE):
            while not condition():
                await self.inbox.poll(now=True)
                await self.loop.step()
                await self.loop.outbox.close()
                await asyncio.sleep(0.01)

    async def leaves(self, thread):
        """Until the thread's pause has been judged, and left to a person."""
        await self.until(lambda: any(p.judgement for p in self.inbox.pauses_of(thread.id)))
        assert thread.effects == []


async def test_rules_follow_their_file_and_stop_while_it_is_broken(own_desk):
    desk = own_desk(rule("approve"), ["line"])
    watcher, asking = Watcher(desk), {"a": ["ask-bool ok?"]}
    first = await Case(desk, "line").app(asking)
    await watcher.until(lambda: first.effects)

    desk.settings.file.write_text(rule("approve", "false"))
    await watcher.leaves(second := await Case(desk, "line").app(asking))
    desk.settings.file.write_text(rule("approve") + rule("reject", "value =="))
    await watcher.until(lambda: watcher.autopilot.problem)
    assert ("not valid CEL" in watcher.autopilot.problem, second.effects) == (True, [])
    with pytest.raises(Refused, match="not valid CEL"):
        await bulk(desk, second)

    desk.settings.file.write_text(rule("approve"))
    await watcher.until(lambda: second.effects)


async def test_a_rule_s_decision_is_not_sent_after_the_rule_is_gone(own_desk):
    desk = own_desk(rule("approve"), ["line"])
    thread = await Case(desk, "line").app({"a": ["ask-bool ok?"]})
    watcher = Watcher(desk)
    await desk.graphs.load()
    await watcher.inbox.poll()
    [due] = await watcher.autopilot.step()
    decided = await by_rule(desk, due)
    desk.settings.file.write_text("")
    with pytest.raises(Stale, match="have changed"):
        await desk.commit(*decided)
    assert (thread.effects, await thread.log()) == ([], [])


async def test_changed_code_and_handlers_are_what_runs(tmp_path):
    write(
        tmp_path,
        "g.py",
        "import steps\ngraph = make().add_node(steps.pay).add_edge('review', 'pay')",
    )
    write(tmp_path, "steps.py", "def pay(state): return {'item': 'old'}")
    (tmp_path / "policy.py").write_text(
        "from hitl_tui import approve\ndef decide(p): return approve()"
    )
    toml = "handlers = ['policy.py:decide']"
    async with desk_in(tmp_path, {"graphs": {"g": "g.py:graph"}}, toml) as desk:
        assert (await desk.start("g", {"item": 1})).outcome == "finished"

        write(tmp_path, "steps.py", "def pay(state): return {'item': 'the new one'}")
        (tmp_path / "policy.py").write_text("def decide(p): return None")
        [pause] = (await desk.start("g", {"item": 1}, "t")).pauses
        write(tmp_path, "steps.py", "def pay(state) half saved")
        with pytest.raises(Refused, match="SyntaxError"):
            await desk.decide(pause, APPROVE)
        write(tmp_path, "steps.py", "def pay(state): return {'item': 'the newest'}")
        await desk.decide(pause, APPROVE)
        assert (await desk.state("t")).values["item"] == "the newest"


async def test_data_that_a_handler_read_on_import_is_read_again(tmp_path):
    write(tmp_path, "g.py", "graph = make()")
    (tmp_path / "blocked.txt").write_text("")
    (tmp_path / "policy.py").write_text(
        "from hitl_tui import approve, reject\nBLOCKED = open('blocked.txt').read().split()\n"
        "def decide(p): return reject() if p.value in BLOCKED else approve(True)"
    )
    toml = "handlers = ['policy.py:decide']"
    async with desk_in(tmp_path, {"graphs": {"g": "g.py:graph"}}, toml) as desk:
        await desk.start("g", {"item": "eve"})
        (tmp_path / "blocked.txt").write_text("eve")
        await desk.start("g", {"item": "eve"})
        assert sorted(entry.decision for entry in await desk.log()) == ["approve", "reject"]


async def test_an_edit_that_keeps_a_file_s_size_and_second_is_loaded(tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    write(tmp_path, "g.py", "import caps\ngraph = make(node=lambda state: {'item': caps.CAP})")
    async with desk_in(tmp_path, {"graphs": {"g": "g.py:graph"}}) as desk:
        for cap in (50, 10):
            (tmp_path / "caps.py").write_text(f"CAP = {cap}")
            os.utime(tmp_path / "caps.py", (0, 1_790_000_000 + cap / 100))
            await desk.start("g", {"item": 0}, str(cap))
            assert (await desk.state(str(cap))).values["item"] == cap


async def test_rules_go_on_once_a_missing_module_is_there(tmp_path):
    write(tmp_path, "g.py", "graph = make()")
    toml = "handlers = ['policy.py:decide']"
    (tmp_path / "policy.py").write_text("import newdep\ndef decide(p): return None")
    async with desk_in(tmp_path, {"graphs": {"g": "g.py:graph"}}, toml) as desk:
        watcher = Watcher(desk)
        await desk.source.create()
        await watcher.until(lambda: "newdep" in (watcher.autopilot.problem or ""))
        (tmp_path / "newdep.py").touch()
        await watcher.until(lambda: not watcher.autopilot.problem)

        desk.settings.file.unlink()
        await watcher.until(lambda: "is gone" in (watcher.autopilot.problem or ""))


async def test_a_bulk_approval_does_not_pass_a_handler_that_gave_no_answer(own_desk):
    desk = own_desk("", ["line"])
    desk.judge.handlers.append(lambda pause: 1 / 0)
    proposals, [(_, refusal)] = await bulk(
        desk, await Case(desk, "line").app({"a": ["ask-bool ok?"]})
    )
    assert (proposals, "might reject it (it raised ZeroDivisionError" in refusal.detail) == (
        [],
        True,
    )


async def test_reloading_during_a_bulk_decision_loses_none(own_desk):
    desk = own_desk("concurrency = 3", ["line"])
    threads = [await Case(desk, "line").app({"a": ["ask-bool ok?"]}) for _ in range(9)]
    outcomes = []

    def report(proposal, result):
        outcomes.append(result.outcome)
        if len(outcomes) == 1:
            desk.freshness.reload_code()

    await desk.commit_all((await bulk(desk, *threads))[0], report)
    assert (outcomes, [len(t.effects) for t in threads]) == (["finished"] * 9, [1] * 9)


async def test_a_deadline_that_passes_in_an_outage_is_kept(own_desk):
    desk = own_desk(rule("reject", "size(state.a) > 0", after="1h"), ["line"])
    thread, watcher = await Case(desk, "line").app({"a": ["ask-bool ok?"]}), Watcher(desk)
    await watcher.leaves(thread)
    file = desk.settings.root / "checkpoints.db"
    away = file.rename(file.with_name("away"))
    desk.settings.file.write_text(rule("reject", "size(state.a) > 0", after="0.1s"))
    await watcher.until(lambda: watcher.inbox.problem)
    away.rename(file)
    await watcher.until(lambda: thread.effects)
    assert thread.effects == [["ok?", False]]


@pytest.mark.parametrize("hours", [5, -5])
async def test_a_deadline_runs_by_our_own_clock(own_desk, hours):
    desk = own_desk(rule("approve", after="4h"), ["line"])
    thread = await Case(desk, "line").app({"a": ["ask-bool ok?"]})
    await desk.graphs.load()
    seen, now = await desk.thread(thread.id), datetime.now(UTC)
    [pause] = seen.pauses
    skewed = pause.stored.but(paused_at=pause.paused_at + timedelta(hours=hours))
    [pause] = await desk.judge.judge([pause.but(stored=skewed)], arrivals={skewed.fingerprint: now})
    assert abs(pause.judgement.due - now - timedelta(hours=4)) < timedelta(minutes=1)


async def test_a_backlog_waits_to_be_released_and_arrivals_do_not(own_desk):
    desk = own_desk(rule("approve"), ["line"])
    old = await Case(desk, "line").app({"a": ["ask-bool ok?"]})
    watcher = Watcher(desk, is_attended=True)
    await watcher.until(lambda: watcher.autopilot.backlog)
    new = await Case(desk, "line").app({"a": ["ask-bool ok?"]})
    await watcher.until(lambda: new.effects)
    assert old.effects == []
    watcher.autopilot.release(watcher.autopilot.backlog)
    await watcher.until(lambda: old.effects)


async def test_one_look_fails_if_a_graph_does_not_load(tmp_path):
    write(tmp_path, "g.py", "graph = make()")
    async with desk_in(tmp_path, {"graphs": {"g": "g.py:graph"}}) as desk:
        await desk.start("g", {"item": 1})
    (tmp_path / "hitl.toml").write_text(rule("reject"))
    write(tmp_path, "g.py", "def (")
    assert "SyntaxError" in hitl("watch", "--once", cwd=tmp_path, status=2).stderr


async def test_a_rule_that_is_removed_while_it_is_judged_decides_nothing(own_desk):
    never = rule("reject", 'value == "never?"')
    desk = own_desk(rule("approve") + never, ["line"])

    async def slow_handler(pause):
        desk.settings.file.write_text(never)
        await desk.freshness.ensure()

    thread = Case(desk, "line")
    result = await desk.start("line", {"a": ["ask-bool ok?"]}, thread.id, handlers=[slow_handler])
    assert (result.outcome, thread.effects, await thread.log()) == ("paused", [], [])


async def test_a_reject_rule_that_comes_to_match_before_the_commit_needs_force(own_desk, tmp_path):
    desk = own_desk(rule("reject", '!inside(value, "own")'), ["line"])
    (tmp_path / "own").mkdir()
    thread = await Case(desk, "line").app({"a": ["ask-bool own/file"]})
    proposal = await desk.propose(await thread.pause(), APPROVE)
    (tmp_path / "own/file").symlink_to(tmp_path / "hitl.toml")
    with refused("needs_force", match="would override"):
        await desk.commit(proposal)
    assert (proposal.risk, thread.effects) == ("", [])


async def test_rules_decide_no_more_once_their_decisions_cannot_be_reported(own_desk):
    desk = own_desk("concurrency = 1\n" + rule("approve"), ["line"])
    threads = [await Case(desk, "line").app({"a": ["ask-bool ok?"]}) for _ in range(3)]

    def tell(news):
        if getattr(news, "result", None):
            raise BrokenPipeError

    with pytest.raises(BrokenPipeError):
        await asyncio.wait_for(desk.automate(tell, once=False), PATIENCE)
    assert sum(len(thread.effects) for thread in threads) == 1


async def test_watch_says_that_it_waits_for_a_run_in_flight(own_desk):
    desk, said = own_desk(rule("approve"), ["line"]), []
    thread = await Case(desk, "line").set("gate").app({"a": ["ask-bool ok?", "wait-while gate"]})
    watching = asyncio.ensure_future(desk.automate(said.append, once=False))
    await until(lambda: thread.effects)
    watching.cancel()
    await until(lambda: any("in flight" in getattr(news, "text", "") for news in said))
    thread.clear("gate")
    await asyncio.wait([watching])
    assert await thread.log() == [("approve", "finished")]
