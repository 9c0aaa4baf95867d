import dataclasses
import datetime
import decimal
import enum
import json
import pathlib
import random
import shutil
import sqlite3
import uuid
from contextlib import closing, suppress

import ormsgpack
import pydantic
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer

from hitl_tui.backends.sqlite.rows import SqliteRows
from hitl_tui.checkpoints import decode
from hitl_tui.checkpoints.decode import Unreadable, plain, unpack
from hitl_tui.checkpoints.history import read_history
from hitl_tui.checkpoints.rows import Reader
from hitl_tui.checkpoints.snapshot import Snapshot, state_of
from hitl_tui.checkpoints.waiting import read_thread
from hitl_tui.desk.presenting import present
from hitl_tui.render.request import request
from tests.helpers import SAMPLES, hitl_json


@dataclasses.dataclass
class Order:
    total: decimal.Decimal


class Colour(enum.Enum):
    RED = "red"


def stored(value):
    return plain(unpack(*JsonPlusSerializer().dumps_typed(value)))


@pytest.mark.parametrize(
    ("value", "shown", "name"),
    [
        (Order(decimal.Decimal("1.10")), {"total": "1.10"}, "Order"),
        (Colour.RED, "red", "Colour"),
        ({"b", "a"}, ["a", "b"], "set"),
        (datetime.date(2027, 1, 4), "2027-01-04", "date"),
        (datetime.timedelta(minutes=90), "1:30:00", "timedelta"),
        (uuid.UUID(int=1), "00000000-0000-0000-0000-000000000001", "UUID"),
        (pathlib.Path("/a/b"), "/a/b", "PosixPath"),
        (pydantic.SecretStr("hunter2"), "********", "SecretStr"),
        (float("nan"), "nan", "float"),
        (b"\xff", "/w==", "bytes, base64"),
    ],
)
def test_objects_become_plain_data_that_knows_its_type(value, shown, name):
    assert (stored(value), stored(value).type_name) == (shown, name)


def test_keys_that_look_alike_do_not_hide_each_other():
    assert sorted(stored({1: "number", "1": "text"}).values()) == ["number", "text"]


@pytest.mark.parametrize(
    ("type_", "data"),
    [
        ("msgpack", b"\x91" * 100_000 + b"\x00"),
        ("json", b"[" * 100_000),
        ("msgpack", b"\x91" * 250 + b"\x00"),
    ],
    ids=["msgpack", "json", "just past the limit"],
)
def test_nesting_past_the_limit_is_refused(type_, data):
    with pytest.raises(Unreadable, match="deeper"):
        plain(unpack(type_, data))


def test_objects_nested_past_the_limit_are_refused():
    value = 0
    for _ in range(400):
        value = ormsgpack.Ext(2, ormsgpack.packb(("module", "Name", value)))
    with pytest.raises(Unreadable, match="deeper"):
        plain(unpack("msgpack", ormsgpack.packb(value)))


@pytest.mark.parametrize("start", [b"\xdd", b"\xdf", b"\xdb", b"\xc6", b"\xc9"])
def test_a_length_that_lies_is_refused(start):
    with pytest.raises(Unreadable):
        unpack("msgpack", start + b"\xff\xff\xff\xff\x00")


def test_a_value_past_the_size_limit_is_refused_alone(tmp_path):
    db = shutil.copyfile(SAMPLES / "python-1.3.db", tmp_path / "big.db")
    with closing(sqlite3.connect(db)) as connection, connection:
        connection.execute(
            "UPDATE writes SET value = zeroblob(?) WHERE thread_id = 'question' AND idx = -3",
            (decode.MAX_BYTES + 1,),
        )
    problems = [pause["problem"] for pause in hitl_json("list", "--db", db)]
    assert problems == ["The request is empty, or larger than the limit of 256 MB."] + [None] * 5
    db.unlink()


def mutate(data, chance):
    data = bytearray(data)
    if chance.random() < 0.3:
        return bytes(data[: chance.randrange(len(data) + 1)])
    for _ in range(chance.randint(1, 4) if data else 0):
        data[chance.randrange(len(data))] = chance.choice(
            [chance.randrange(256), 0xC0, 0x90, 0x80, 0x01]
        )
    return bytes(data)


@settings(max_examples=400)
@given(
    st.sampled_from(["python-0.3.db", "python-1.3.db", "javascript-1.7.db"]), st.integers(0, 2**32)
)
def test_a_damaged_row_breaks_nothing_and_hides_no_other(name, seed):
    chance = random.Random(seed)
    with closing(sqlite3.connect(":memory:")) as db:
        db.deserialize((SAMPLES / name).read_bytes())
        rows = SqliteRows(db)
        reader = Reader(rows, lambda *_: None)
        before = {
            head.thread_id: read_thread(reader, head)
            for head in rows.heads_at(rows.head_keys(None, 99))
        }
        victim = chance.choice(list(before))
        for table, column in chance.sample(
            [("checkpoints", "checkpoint"), ("checkpoints", "metadata"), ("writes", "value")], 2
        ):
            for rowid, data in db.execute(
                f"SELECT rowid, {column} FROM {table} WHERE thread_id = ?", (victim,)
            ).fetchall():
                db.execute(
                    f"UPDATE {table} SET {column} = ? WHERE rowid = ?",
                    (mutate(data, chance), rowid),
                )

        for head in rows.heads_at(rows.head_keys(None, 99)):
            thread = read_thread(reader, head)
            assert thread == before[thread.id] or thread.id == victim
            for pause in present(thread, None, None).pauses:
                assert pause.summary is not None
                assert list(request(pause)) is not None
            state = state_of(reader, Snapshot(reader, head), is_head=True)
            json.dumps([state.values, state.missing, state.inputs], allow_nan=False)
        assert read_history(reader, victim, True, -1)


@settings(max_examples=300)
@given(st.binary(max_size=40), st.sampled_from(["msgpack", "json"]))
def test_any_bytes_are_plain_data_or_unreadable(data, type_):
    with suppress(Unreadable):
        value = plain(unpack(type_, data))
        assert json.loads(json.dumps(value, allow_nan=False)) == value
