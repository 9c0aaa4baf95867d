"""A run goes on as its application would have run it, or not at all."""

import asyncio
import json
import sqlite3
import sys
import textwrap
from contextlib import closing

import pytest

from hitl_tui import settings
from hitl_tui.model import Decision, Refused
from tests.helpers import hitl, hitl_json, until
from tests.runners.test_loading import application, desk_in, write

YES = Decision(verb="approve")
APPLICATION = """
import json
def effect(what):
    with open("effects", "a") as file:
        print(json.dumps(what), file=file)

def ask(state):
    interrupt("ok?", response_schema=bool)

def chain(*nodes, **options):
    builder = StateGraph(State, **options).add_sequence(nodes)
    return builder.add_edge(START, nodes[0].__name__)

def run(builder, thread_id="t", configurable={}, metadata={}, **options):
    if __name__ == "__main__":
        config = {"configurable": {"thread_id": thread_id, **configurable}, "metadata": metadata}
        builder.compile(saver()).invoke({"item": thread_id}, config, **options)
"""


class Site:
    """An application in app.py, which has run its `graph` up to a pause."""

    def __init__(self, folder, code):
        self.folder = folder
        write(folder, "app.py", APPLICATION + textwrap.dedent(code))
        application(folder, "app.py")

    def desk(self, toml=""):
        return desk_in(self.folder, {"graphs": {"g": "app.py:graph"}}, f"[graphs.g]\n{toml}")

    @property
    def effects(self):
        file = self.folder / "effects"
        return [*map(json.loads, file.read_text().splitlines())] if file.exists() else []


async def test_a_value_that_no_checkpoint_holds_is_asked_for(tmp_path):
    site = Site(
        tmp_path,
        """
        def pay(state, config):
            effect([config["configurable"].get(key) for key in ("options", "user")])
        def log(state, config):
            config["configurable"].get("options"), config["configurable"]["user"]
        graph = chain(ask, pay, log)
        run(graph, configurable={"options": {"dry_run": True}, "user": "ada"})
        """,
    )
    async with site.desk() as desk:
        [pause] = await desk.pauses()
        with pytest.raises(Refused, match=r"options \(in log\)(?s:.*)= \{ options = \.\.\. \}"):
            await desk.decide(pause, YES)
        assert (site.effects, await desk.log()) == ([], [])
        assert "options (in log)" in hitl("doctor", cwd=tmp_path, status=2).stdout

        # Nothing can have been lost from a run that hitl-tui began.
        [own] = (await desk.start("g", {})).pauses
        await desk.decide(own, YES)
        toml = "[graphs.g]\nconfigurable = { options = { dry_run = true } }"
        (tmp_path / "hitl.toml").write_text(toml)
        await desk.decide(pause, YES)
    assert site.effects == [[None, None], [{"dry_run": True}, "ada"]]


async def test_metadata_reaches_later_nodes_and_overrides_no_setting(tmp_path):
    site = Site(
        tmp_path,
        """
        def bill(state, config):
            labels = [config["metadata"].get(key) for key in ("tenant", "region", "api_key")]
            effect([*labels, config["configurable"]["region"], config["configurable"]["api_key"]])
        def again(state): ask(state)
        graph = chain(ask, again, bill)
        given = {"region": "eu", "api_key": "sk-theirs"}
        run(graph, configurable=given, metadata={"tenant": "north", "region": "label"})
        """,
    )
    async with site.desk('configurable = { region = "eu" }\nmetadata = {}') as desk:
        [second] = (await desk.decide(*await desk.pauses(), YES)).pauses
        await desk.decide(second, YES)
    assert site.effects == [["north", "label", None, "eu", "sk-theirs"]]


async def test_a_stop_that_nothing_explains_goes_on_one_step_at_a_time(tmp_path):
    site = Site(
        tmp_path,
        """
        def draft(state): effect("draft")
        def check(state): effect("check")
        def publish(state): effect("publish")
        graph = chain(draft, check, publish)
        for thread_id in "tu":
            run(graph, thread_id, interrupt_before=["draft", "publish"])
        """,
    )
    async with site.desk() as desk:
        [pause] = (await desk.thread("t")).pauses
        proposal = await desk.propose(pause, YES.but(force=True))
        assert proposal.words == "continues with draft, for one step"
        result = await desk.commit(proposal)
        assert (result.outcome, result.pauses[0].node) == ("paused", "check")
        assert site.effects == ["draft"]

        toml = tmp_path / "hitl.toml"
        toml.write_text('[graphs.g]\ninterrupt_before = ["draft", "publish"]')
        [pause] = (await desk.decide(*(await desk.thread("u")).pauses, YES)).pauses
        assert (pause.kind, pause.node) == ("breakpoint", "publish")
        assert site.effects == ["draft", "draft", "check"]

        toml.write_text('[graphs.g]\ninterrupt_after = ["drfat"]')
        with pytest.raises(Refused, match="no node drfat, which `interrupt_after`"):
            await desk.decide(pause, YES)


async def test_sync_nodes_can_use_what_their_module_opened(tmp_path):
    site = Site(
        tmp_path,
        """
        import time
        ledger = sqlite3.connect(":memory:")
        def pay(state):
            while state["item"] == "slow" and not os.path.exists("go"):
                open("begun", "a").close()
                time.sleep(0.01)
            effect(globals()["ledger"].execute("select ?", [state["item"]]).fetchone()[0])
        graph = chain(ask, pay)
        for thread_id in ("slow", "second"):
            run(graph, thread_id)
        """,
    )
    async with site.desk() as desk:
        pauses = {pause.thread_id: pause for pause in await desk.pauses()}
        slow = asyncio.ensure_future(desk.decide(pauses["slow"], YES))
        await until((tmp_path / "begun").exists)
        beside = await desk.decide(pauses["second"], YES)
        assert (beside.outcome, "same thread" in beside.detail) == ("failed", True)

        retry = asyncio.ensure_future(desk.decide(*beside.pauses, Decision(verb="retry")))
        while [entry.decision for entry in await desk.log()].count("retry") == 0:
            await asyncio.sleep(0.01)
        (tmp_path / "go").touch()
        assert [result.outcome for result in await asyncio.gather(slow, retry)] == ["finished"] * 2
    assert site.effects == ["slow", "second"]


async def test_a_bulk_takes_turns_on_a_connection_that_its_module_opened(tmp_path):
    site = Site(
        tmp_path,
        """
        import time
        ledger = sqlite3.connect(":memory:")
        def pay(state):
            time.sleep(0.05)
            effect(ledger.execute("select 1").fetchone()[0])
        graph = chain(ask, pay)
        for thread_id in "tuvw":
            run(graph, thread_id)
        """,
    )
    hitl("approve", "--all", "--graph", "g=app.py:graph", cwd=tmp_path)
    assert site.effects == [1] * 4


async def test_lists_in_metadata_and_tags_are_asked_for_and_a_misspelt_key_is_found(tmp_path):
    site = Site(
        tmp_path,
        """
        def pay(state, config):
            state.get("metadata", {}).get("not_the_config")
            effect([config["metadata"].get("flags"), "dry" in config["tags"]])
        graph = chain(ask, pay)
        run(graph, metadata={"flags": ["dry"]})
        """,
    )
    async with site.desk() as desk:
        [pause] = await desk.pauses()
        for toml, refusal in (
            ("tags = []", r"metadata = \{ flags = \.\.\. \}"),
            ("tags = []\nmetadata = { flag = ['dry'] }", "sets flag, but g reads flags"),
            ("metadata = { flags = ['dry'] }", r"tags = \[ \.\.\. \]"),
        ):
            desk.settings.file.write_text(f"[graphs.g]\n{toml}")
            with pytest.raises(Refused, match=refusal):
                await desk.decide(pause, YES)
        desk.settings.file.write_text(f"[graphs.g]\n{toml}\ntags = ['dry']")
        await desk.decide(pause, YES)
    assert site.effects == [[["dry"], True]]


async def test_context_and_configurable_are_computed_for_each_thread(tmp_path):
    site = Site(
        tmp_path,
        """
        import contextvars
        customers = sqlite3.connect(":memory:")
        trace = contextvars.ContextVar("trace", default=None)

        @dataclass
        class Context:
            owner: str

        @contextlib.contextmanager
        def context(thread_id, state):
            token = trace.set(f"trace {thread_id}")
            try:
                yield Context(customers.execute("select 'of ' || ?", [state["item"]]).fetchone()[0])
            except ValueError:
                effect("rolled back")
                raise
            trace.reset(token)
            effect("committed")

        async def configurable(metadata):
            return {"tools": [metadata["tenant"]], "api_key": "sk-computed"}

        def needs_more(session): ...

        def pay(state, runtime, config):
            effect([runtime.context.owner, config["configurable"]["tools"], trace.get()])
            if state["item"] == "bad":
                raise ValueError("declined")

        graph = chain(ask, pay, context_schema=Context)
        run(graph, "good", metadata={"tenant": "north"})
        run(graph, "bad", metadata={"tenant": "south"})
        run(graph, "unlabelled")
        """,
    )
    async with site.desk('context = "app.py:context"\nconfigurable = "app:configurable"') as desk:
        pauses = {pause.thread_id: pause for pause in await desk.pauses()}
        results = [await desk.decide(pauses[id], YES) for id in ("good", "bad", "unlabelled")]
        assert [result.outcome for result in results] == ["finished", "failed", "refused"]
        assert results[2].detail.startswith("app:configurable failed: KeyError: 'tenant'")
        assert site.effects == [
            ["of good", ["north"], "trace good"],
            "committed",
            ["of bad", ["south"], "trace bad"],
            "rolled back",
        ]
        assert "KeyError: 'tenant'" in hitl("doctor", cwd=tmp_path, status=2).stdout

        (tmp_path / "hitl.toml").write_text('[graphs.g]\ncontext = "app.py:needs_more"')
        [pause] = (await desk.thread("unlabelled")).pauses
        with pytest.raises(Refused, match="needs the argument session"):
            await desk.decide(pause, YES)
    with closing(sqlite3.connect(tmp_path / "checkpoints.db")) as db:
        assert b"sk-computed" not in b"".join(
            m for (m,) in db.execute("SELECT metadata FROM checkpoints")
        )


def test_approve_shows_the_helper_that_asks_and_remembers_the_graph(tmp_path):
    (tmp_path / "mail.py").write_text(
        "from langgraph.types import interrupt\ndef post(): return interrupt('post?') == 'sesame'\n"
    )
    site = Site(
        tmp_path,
        """
        import mail
        def send(state): effect(mail.post())
        graph = chain(send)
        run(graph, "t"), run(graph, "u")
        """,
    )
    first, second = (pause["id"] for pause in hitl_json("list", "--read-only", cwd=tmp_path))
    approve = "approve", first, "--graph", "g=app.py:graph"
    asked = hitl(*approve, cwd=tmp_path, status=2).stderr
    assert ("== 'sesame'" in asked, '"sesame"  the code tests it' in asked) == (True, True)
    hitl(*approve, "--value", '"sesame"', "--remember", cwd=tmp_path)
    assert 'path = "app.py:graph"' in (tmp_path / "hitl.toml").read_text()
    hitl("approve", second, cwd=tmp_path)
    assert site.effects == [True, True]


def test_the_environment_that_has_langgraph_is_found(tmp_path, monkeypatch):
    def environment(name, packages="langgraph"):
        (tmp_path / name / "lib/python3.11/site-packages" / packages).mkdir(parents=True)
        (tmp_path / name / "bin").mkdir()
        (tmp_path / name / "bin/python").touch()
        return str(tmp_path / name / "bin/python")

    project = tmp_path / "repository/services/agent"
    project.mkdir(parents=True)
    (project / "hitl.toml").touch()
    (tmp_path / "repository/.git").mkdir()
    monkeypatch.chdir(project)
    monkeypatch.setenv("VIRTUAL_ENV", str(tmp_path / "active"))
    monkeypatch.setenv("CONDA_PREFIX", str(tmp_path / "base"))
    environment(".venv"), environment("base", "conda")
    assert settings.load().python == sys.executable
    for name in ("active", "repository/.venv", "repository/services/agent/.venv"):
        assert environment(name) == settings.load().python
