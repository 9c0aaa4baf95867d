"""Secrets stay out of notifications, metadata, errors and what is stored."""

import json
import sqlite3
from contextlib import closing

import pytest

from hitl_tui.automation.notify import People
from hitl_tui.model import Refused
from tests.helpers import Case
from tests.policy.test_rules import receiver
from tests.runners.test_loading import write

LEAK, MASKED = "password=hunter2", "password=********"


@pytest.fixture(
    params=[
        "desk:plain_sync",
        "desk:functional_async",
        "node_desk:js_plain",
        "server_desk:served_plain_sync",
    ]
)
def on_each_runner(request):
    fixture, _, graph = request.param.partition(":")
    return Case(request.getfixturevalue(fixture), graph)


async def test_an_error_is_masked_wherever_it_is_shown_or_kept(on_each_runner):
    thread, desk = on_each_runner.set(LEAK), on_each_runner.desk
    await thread.start(a=["ask ok?", f"fail-if {LEAK}"])
    result = await thread.answer("ok?", True)
    pause = await thread.pause(kind="failed")
    [entry] = await desk.log(thread.id)
    errors = [error for step in await desk.history(thread.id) for error in step.errors]
    texts = [result.detail, pause.error, entry.detail, *errors]
    # The server withholds the text of some errors, and gives only their type.
    assert errors and all(MASKED in text or "ConnectionError" in text for text in texts)
    assert "hunter2" not in "".join([*texts, result.traceback, await desk.traceback(pause)])


async def test_metadata_is_masked_and_a_filter_cannot_probe_it(case, desk):
    given = {"jwt": "hunter2", "shop": f"Server=db;{LEAK}", "sort_key": "due"}
    thread = await case("line").app({"a": ["ask ok?"]}, given)
    shown = {"jwt": "********", "shop": f"Server=db;{MASKED}", "sort_key": "due"}
    assert (await thread.pause()).stored.metadata.items() >= shown.items()
    for term, hits in (("meta.sort_key:d*", 1), ("meta.jwt:h*", 0), ("meta.shop:*hunter*", 0)):
        assert len(await desk.pauses(query=f"thread:{thread.id} {term}")) == hits


async def test_a_notification_is_masked_before_it_is_cut_and_the_request_is_not(own_desk):
    with receiver() as server:
        desk = own_desk(f"[notify]\nurls = ['json://127.0.0.1:{server.server_port}/']", [])
        # A summary keeps 60 characters of an argument, which ends this URL before its @.
        url = f"postgresql://ann:{'hunter2' * 10}@db/shop"
        call = {"name": "connect", "args": {"url": url, "options": {"apiKey": "hunter2"}}}
        config = {"action_name": "connect", "allowed_decisions": ["approve"]}
        payloads = [
            {"user": "ann", "password": "hunter2"},
            {"action_requests": [call], "review_configs": [config]},
        ]
        threads = [
            await Case(desk, "line").set("it", payload).app({"a": ["ask-file it"]})
            for payload in payloads
        ]
        pauses = [await thread.pause() for thread in threads]
        await People(desk, print).tell(lambda: pauses)
    assert [pause.value for pause in pauses] == payloads
    assert '"user": "ann"' in server.got[0] and "connect(url=" in server.got[1]
    assert "hunter" not in "".join(server.got)


async def test_a_failing_import_and_a_runners_last_words_are_masked(own_desk, tmp_path):
    write(tmp_path, "raises.py", f"raise OSError('{LEAK}')")
    # The cut of a runner's last words would take the name from in front of this password.
    write(tmp_path, "dies.py", "os.write(2, b'password=' + b'hunter2' * 500); os._exit(1)")
    desk = own_desk("[graphs.a]\npath = 'raises.py:graph'\n[graphs.b]\npath = 'dies.py:graph'", [])
    await desk.graphs.load()
    problems = [info.problem for info in desk.graphs.infos.values()]
    assert [(MASKED in text, "hunter2" in text) for text in problems] == [(True, False)] * 2


async def test_a_setting_with_a_secret_inside_reaches_the_run_and_is_not_stored(own_desk):
    url = "postgresql://ann:hunter2@db/shop"
    desk = own_desk(f"[graphs.with_config]\nconfigurable = {{ region = '{url}', user = 'ann' }}")
    thread = await Case(desk, "with_config").app({})
    await thread.decide("answer", value=True)
    assert thread.effects[0]["region"] == url
    with closing(sqlite3.connect(thread.db)) as db:
        stored = b"".join(row[0] for row in db.execute("SELECT metadata FROM checkpoints"))
    assert (b'"ann"' in stored, b"hunter2" in stored) == (True, False)


@pytest.mark.parametrize("table", ["configurable", "context"])
async def test_a_server_is_sent_no_secret_from_the_settings(server_desk, monkeypatch, table):
    thread = Case(server_desk, "served_plain_sync")
    await thread.start(a=["ask ok?"])
    settings = server_desk.settings.graphs[thread.graph]
    monkeypatch.setattr(settings, table, {"region": "eu", "shop": {"api_key": "hunter2"}})
    with pytest.raises(Refused, match="has a secret in shop"):
        await thread.answer("ok?", True)
    assert (await thread.log(), thread.effects) == ([], [])

    monkeypatch.setattr(settings, table, {"region": "eu"})
    assert (await thread.answer("ok?", True)).outcome == "finished"
    runs = json.dumps(await server_desk.source.client.runs.list(thread.id))
    assert ('"region": "eu"' in runs, "hunter2" in runs) == (True, False)
