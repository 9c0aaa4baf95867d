"""What some tests need besides Python. Without it they skip on a user's machine, and fail in CI."""

import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psycopg
import pytest
from langgraph.checkpoint.postgres import PostgresSaver

ROOT = Path(__file__).parents[1]
FIXTURES = ROOT / "tests/fixtures"


def need(is_there, what):
    if not is_there:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def node_project(folder):
    modules = ROOT / "graphs/typescript/node_modules"
    need(shutil.which("node") and modules.exists(), "Node, and `npm install` in graphs/typescript")
    (folder / "node_modules").symlink_to(modules)
    shutil.copy(FIXTURES / "zoo.mjs", folder)
    return folder


@contextmanager
def ag_ui_server():
    """Its address. Requests wait in the socket's queue until the server is up."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        command = [sys.executable, FIXTURES / "ag_ui_server.py", str(listener.fileno())]
        with subprocess.Popen(command, pass_fds=[listener.fileno()]) as server:
            try:
                yield f"http://127.0.0.1:{listener.getsockname()[1]}"
            finally:
                server.kill()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def sql(url, statement):
    with psycopg.connect(url, autocommit=True) as db:
        cursor = db.execute(statement)
        return cursor.fetchall() if cursor.description is not None else None


def set_up_tables(url):
    with PostgresSaver.from_conn_string(url) as saver:
        saver.setup()
    return url


class Postgres:
    """A private server on loopback. It will not run as root, so there it runs as nobody."""

    def __init__(self):
        found = sorted(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl")) or [shutil.which("pg_ctl")]
        need(found[-1], "PostgreSQL's server programs")
        self.pg_ctl, self.port = found[-1], free_port()
        self.folder = Path(tempfile.mkdtemp(prefix="hitl-pg-"))
        self.user = "nobody" if os.geteuid() == 0 else None
        if self.user:
            shutil.chown(self.folder, self.user)
        self.control("initdb", "-o", "-U app -A trust -E UTF8 --no-sync")
        options = (
            f"listen_addresses = '127.0.0.1'\nport = {self.port}\nunix_socket_directories = ''\n"
        )
        with (self.folder / "data/postgresql.conf").open("a") as settings:
            settings.write(options)
        self.start()

    def control(self, *arguments):
        command = [self.pg_ctl, "-D", self.folder / "data", "-s", *arguments]
        subprocess.run(
            command, user=self.user, cwd=self.folder, check=True, stdout=subprocess.DEVNULL
        )

    def start(self):
        self.control("start", "-l", self.folder / "log")

    def crash(self):
        self.control("stop", "-m", "immediate")

    def new_database(self, has_tables=True):
        name = f"db{uuid.uuid4().hex}"
        sql(f"postgresql://app@127.0.0.1:{self.port}/postgres", f"CREATE DATABASE {name}")
        url = f"postgresql://app:hunter2@127.0.0.1:{self.port}/{name}"
        return set_up_tables(url) if has_tables else url

    def close(self):
        self.crash()
        shutil.rmtree(self.folder)


class Pooler:
    """PgBouncer in front of a private server. It lends a connection for one transaction."""

    def __init__(self, server, size):
        program = shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")
        need(program, "pgbouncer")
        self.server, self.port = server, free_port()
        settings = server.folder / f"pooler-{self.port}.ini"
        settings.write_text(f"""
            [databases]
            * = host=127.0.0.1 port={server.port} user=app
            [pgbouncer]
            listen_addr = 127.0.0.1
            listen_port = {self.port}
            unix_socket_dir =
            auth_type = any
            pool_mode = transaction
            default_pool_size = {size}
            server_round_robin = 1
            server_login_retry = 0.2
            query_wait_timeout = 0
        """)
        settings.chmod(0o644)
        self.process = subprocess.Popen([program, "-q", settings], user=server.user)
        while self.process.poll() is None:
            with suppress(ConnectionError), socket.create_connection(("127.0.0.1", self.port)):
                return
            time.sleep(0.01)
        raise RuntimeError("pgbouncer did not start")

    def address_of(self, url):
        return url.replace(f":{self.server.port}/", f":{self.port}/")

    def left_behind(self, url):
        """The settings, locks and prepared statements on a database's pooled connections."""
        state = """SELECT name FROM pg_settings WHERE source = 'session'
            UNION ALL SELECT 'advisory lock' FROM pg_locks
                WHERE locktype = 'advisory' AND pid = pg_backend_pid()
            UNION ALL SELECT statement FROM pg_prepared_statements"""
        others = """SELECT count(*) FROM pg_stat_activity WHERE datname = current_database()
            AND backend_type = 'client backend' AND pid <> pg_backend_pid()"""
        with ExitStack() as stack:  # each stays in its transaction, so the next gets another
            return [
                found
                for _ in range(sql(url, others)[0][0])
                for (found,) in stack.enter_context(psycopg.connect(self.address_of(url))).execute(
                    state
                )
            ]

    def close(self):
        self.process.kill()
        self.process.wait()


@contextmanager
def agent_server(folder, graphs):
    program = Path(sys.executable).with_name("langgraph")
    need(program.exists(), "langgraph-cli[inmem]")
    shutil.copy(FIXTURES / "zoo.py", folder)
    listed = {f"served_{name}": f"./zoo.py:{name}" for name in graphs}
    (folder / "langgraph.json").write_text(json.dumps({"dependencies": ["."], "graphs": listed}))
    quiet = {
        "LANGGRAPH_CLI_NO_ANALYTICS": "1",
        "LANGGRAPH_NO_VERSION_CHECK": "true",
        "LANGSMITH_TRACING": "false",
    }
    port = free_port()
    command = [
        program,
        "dev",
        "--no-browser",
        "--no-reload",
        "--allow-blocking",
        "--n-jobs-per-worker",
        "10",
    ]
    command += ["--host", "127.0.0.1", "--port", str(port)]
    with subprocess.Popen(
        command,
        cwd=folder,
        env=os.environ | quiet,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    ) as server:
        try:
            yield f"http://127.0.0.1:{port}"
        finally:
            server.kill()
