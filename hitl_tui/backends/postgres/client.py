"""A connection to PostgreSQL that leaves no state behind, so it works through any pooler.

A transaction pooler lends a server connection for one transaction, and then lends it to the
application. So every setting is `SET LOCAL`, every lock ends with its transaction, and no
statement is prepared.
"""

import selectors
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

import psycopg
from psycopg.pq import ExecStatus

Connection = psycopg.Connection[Any]
T = TypeVar("T")
WAIT_SECONDS = 10


class NoFreeConnection(psycopg.Error):
    """Not an OperationalError, since those are tried again."""


def connect(url: str, **options: Any) -> Connection:
    options |= {"keepalives_idle": 10, "keepalives_interval": 5, "keepalives_count": 3}
    options |= {"autocommit": True, "prepare_threshold": None, "connect_timeout": WAIT_SECONDS}
    return psycopg.connect(url, **options)


def retried(read: Callable[[], T]) -> T:
    """Tries once more if the connection is lost part-way."""
    with suppress(psycopg.OperationalError):
        return read()
    return read()


def first_line(error: Exception) -> str:
    return str(error).partition("\n")[0]


def begin(db: Connection, sql: str, seconds: float = WAIT_SECONDS) -> None:
    """A pooler with no free connection holds back a BEGIN, and psycopg would wait for ever."""
    wire, problem = db.pgconn, None
    wire.send_query(sql.encode())
    with selectors.DefaultSelector() as selector:
        selector.register(wire.socket, selectors.EVENT_READ)
        while True:
            while wire.is_busy():
                if not selector.select(seconds):
                    db.close()
                    raise NoFreeConnection(
                        f"no answer in {seconds:.0f} seconds. If this address is a pooler, its"
                        " pool is full: each operator who is deciding needs three connections"
                    )
                wire.consume_input()
            if (result := wire.get_result()) is None:
                break
            if result.status == ExecStatus.FATAL_ERROR:
                problem = (result.error_message or b"").decode(errors="replace")
    if problem is not None:
        db.close()
        raise psycopg.OperationalError(problem)


class Client:
    """Connects on first use, and again after the connection was lost."""

    def __init__(self, url: str) -> None:
        self._url = url
        self._db: Connection | None = None

    def begin(self, sql: str) -> Connection:
        """Opens a transaction, which lasts until `end`."""
        if self._db and not self._db.closed:
            with suppress(psycopg.OperationalError):  # The server may have restarted since.
                begin(self._db, sql)
                return self._db
        self.close()
        self._db = connect(self._url)
        begin(self._db, sql)
        return self._db

    def end(self) -> None:
        """Rolls back what was not committed."""
        if self._db:
            with suppress(psycopg.Error):  # A lost connection has rolled back by itself.
                self._db.rollback()

    @contextmanager
    def transaction(self, sql: str) -> Iterator[Connection]:
        """`sql` is a BEGIN statement, and any SET LOCAL statements after it."""
        db = self.begin(sql)
        try:
            yield db
            db.commit()
        finally:
            self.end()

    def close(self) -> None:
        if self._db:
            self._db.close()
