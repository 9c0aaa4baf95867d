import asyncio
import itertools
import os
from contextlib import asynccontextmanager, closing, suppress
from pathlib import Path

import httpx
import pytest
from hypothesis import settings as hypothesis_settings
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.pregel import Pregel

from hitl_tui import settings
from hitl_tui.local import LocalDesk
from hitl_tui.ui import inbox_view
from hitl_tui.ui.app import HitlApp
from tests.fixtures import zoo
from tests.helpers import ZOO, Case, Operator, until
from tests.services import Pooler, Postgres, ag_ui_server, agent_server, node_project

hypothesis_settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
hypothesis_settings.load_profile("seeded")
GRAPHS = [name for name, value in vars(zoo).items() if isinstance(value, Pregel)] + [
    "deep",
    "cached",
]


@pytest.fixture(scope="session", autouse=True)
def environment(tmp_path_factory):
    os.environ["ZOO"] = str(tmp_path_factory.mktemp("zoo"))
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))
    os.environ["LANGSMITH_TRACING"] = "false"
    # Each test starts real processes, which take three times as long without cached bytecode.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


def open_desk(folder: Path, toml="", graphs=GRAPHS, **options):
    (folder / "hitl.toml").write_text(toml)
    with SqliteSaver.from_conn_string(str(folder / "checkpoints.db")) as saver:
        saver.setup()
    specs = [f"{name}={ZOO}:{name}" for name in graphs]
    return LocalDesk(settings.load(config=str(folder / "hitl.toml"), graphs=specs, **options))


@pytest.fixture(scope="session")
async def desk(tmp_path_factory):
    """Shared, because a runner takes over a second to start. Each test has threads of its own."""
    async with open_desk(tmp_path_factory.mktemp("desk")) as desk:
        yield desk


@pytest.fixture(scope="session")
def node_folder(tmp_path_factory):
    return node_project(tmp_path_factory.mktemp("node"))


@pytest.fixture(scope="session")
async def node_desk(node_folder):
    names = "plain subgraph send functional breakpoints paying routed agent batched unreviewed"
    names += " cached unsaved typed handled"
    toml = "".join(f'[graphs.js_{name}]\npath = "zoo.mjs:{name}"\n' for name in names.split())
    async with open_desk(node_folder, toml, []) as desk:
        yield desk


@pytest.fixture(scope="session")
def ag_ui():
    with ag_ui_server() as address:
        yield address


@pytest.fixture(scope="session")
async def ag_ui_desk(tmp_path_factory, ag_ui):
    os.environ["TOKEN"] = "s3cret"
    toml = f'''
        [graphs.native]
        path = "{ag_ui}/native"
        headers = {{ Authorization = "Bearer ${{TOKEN}}" }}
        [graphs.by_message]
        path = "{ag_ui}/datarobot/line"
        resume = "message"
    '''
    for dialect, name in itertools.product(("legacy", "outcome", "datarobot"), ("plain", "line")):
        toml += f'[graphs.{dialect}_{name}]\npath = "{ag_ui}/{dialect}/{name}"\n'
    async with open_desk(tmp_path_factory.mktemp("ag_ui"), toml, []) as desk:
        yield desk


@pytest.fixture(scope="session")
def postgres():
    server = Postgres()
    yield server
    server.close()


@pytest.fixture(scope="session")
def pooler(postgres):
    with closing(Pooler(postgres, size=20)) as pooler:
        yield pooler


@pytest.fixture(scope="session")
async def postgres_desk(tmp_path_factory, postgres):
    async with open_desk(tmp_path_factory.mktemp("postgres"), db=postgres.new_database()) as desk:
        yield desk


@pytest.fixture(scope="session")
async def server_desk(tmp_path_factory):
    folder = tmp_path_factory.mktemp("server")
    os.environ["XDG_STATE_HOME"] = str(folder / "state")
    with agent_server(folder, ["plain_sync", "subgraph_async", "breakpoints", "paying"]) as address:

        def is_up():
            with suppress(httpx.HTTPError):
                return httpx.get(f"{address}/ok").is_success

        await until(is_up, 120)
        async with open_desk(tmp_path_factory.mktemp("client"), "", [], server=address) as desk:
            yield desk


@pytest.fixture
def case(desk):
    return lambda graph, id=None: Case(desk, graph, id)


@pytest.fixture(params=[*zoo.PLACES, "postgres:subgraph_sync", "postgres:functional_async"])
def placed(request):
    place, _, graph = request.param.rpartition(":")
    return request.getfixturevalue("postgres_desk" if place else "desk"), graph


@pytest.fixture
def anywhere(placed):
    """The same nodes in a plain graph, in subgraphs, under Send and as @tasks; sync and async."""
    return Case(*placed)


@pytest.fixture
async def own_desk(tmp_path):
    opened = []

    def make(*arguments, **options):
        opened.append(open_desk(tmp_path, *arguments, **options))
        return opened[-1]

    yield make
    for desk in opened:
        await desk.__aexit__()


@pytest.fixture
def operate(monkeypatch):
    @asynccontextmanager
    async def open_app(desk, size=(120, 34), guarded=False):
        if not guarded:  # a test reads faster than a person
            monkeypatch.setattr(inbox_view, "REPEAT_SECONDS", 0)
            monkeypatch.setattr(inbox_view, "SLIDE_SECONDS", 0)
        app = HitlApp(desk)
        async with app.run_test(size=size, notifications=True) as pilot:
            operator = Operator(app, pilot)
            await operator.sees("● live")
            await desk.graphs.load()
            await app.session.inbox.poll()
            yield operator
        await asyncio.wait_for(app.session.outbox.close(), 30)

    return open_app


def pytest_collection_modifyitems(items):
    """The README's test command leaves out what needs another program to be installed or started."""
    for item in items:
        needs = {*item.fixturenames, *item.name.replace("[", ":").split(":")}
        if needs & {"server_desk", "postgres", "postgres_desk", "node_folder", "node_desk"}:
            item.add_marker("slow")
