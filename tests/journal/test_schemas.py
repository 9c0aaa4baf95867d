"""Several applications in one PostgreSQL database, each with its tables in a schema of its own."""

import uuid

import pytest

from hitl_tui.model import Refused
from tests.helpers import SAMPLES, Case
from tests.services import set_up_tables, sql

BILLING_LOG = [
    ("done", "bob", "finished"),
    ("open", "bob", "unconfirmed"),
    ("deleted", "bob", "finished"),
]


def in_schema(url, schema):
    return f"{url}?options=-csearch_path%3D{schema}"


def as_new_role(url, *grants):
    """Only the role's own default leads to its tables."""
    role = f"r{uuid.uuid4().hex}"
    sql(url, f"CREATE ROLE {role} LOGIN; ALTER ROLE {role} SET search_path = nowhere, billing")
    for grant in grants:
        sql(url, f"GRANT {grant} TO {role}")
    return url.replace("app:", f"{role}:")


def rights(what, schema):
    return f"USAGE ON SCHEMA {schema}", f"{what} ON ALL TABLES IN SCHEMA {schema}"


async def log_of(desk):
    return [(entry.thread_id, entry.by, entry.outcome) for entry in await desk.log()]


async def inbox_of(desk):
    return {(p.thread_id, p.kind, p.archived) for p in await desk.pauses(archived=True)}


@pytest.fixture
def shared(postgres):
    url = postgres.new_database(has_tables=False)
    sql(url, (SAMPLES / "shared-journal-1.sql").read_text(encoding="utf-8"))
    return url


async def test_each_application_has_its_own_log_claims_and_notes(own_desk, postgres):
    url = postgres.new_database()
    sql(url, "CREATE SCHEMA billing")
    set_up_tables(in_schema(url, "billing"))
    may_create = f"CREATE ON DATABASE {url.rpartition('/')[2]}"
    shop = own_desk("", [], db=url)
    billing = own_desk("", ["line"], db=as_new_role(url, may_create, *rights("ALL", "billing")))
    await Case(shop, "line", "order").app({"a": ["ask ship?"]})
    invoice = await Case(billing, "line", "order").app({"a": ["ask pay?"]})

    async with shop.journal.claim("order", "ann"):
        await shop.journal.note(("order", "mark", "name", "text"))
        assert (await invoice.answer("pay?", 1)).outcome == "finished"
    assert (await billing.journal.records(["order"]))["order"].notes == {}
    assert (len(await billing.log()), await shop.log()) == (1, [])
    assert billing.journal.name.startswith("hitl_tui_billing in ")
    by_other_paths = [own_desk("", [], db=in_schema(url, s)) for s in ("billing", "nowhere,public")]
    assert [len(await desk.log()) for desk in by_other_paths] == [1, 0]


@pytest.mark.parametrize("name", ['Odd "%s?" name', "x" * 63])
async def test_a_schema_may_have_any_name(own_desk, postgres, name):
    url = postgres.new_database(has_tables=False)
    schema = '"{}"'.format(name.replace('"', '""'))
    database = url.rpartition("/")[2]
    sql(url, f"CREATE SCHEMA {schema}; ALTER DATABASE {database} SET search_path = {schema}")
    await own_desk("", [], db=set_up_tables(url)).journal.note(("t", "mark", "name", "text"))
    assert (await own_desk("", [], db=url).journal.records(["t"]))["t"].notes


async def test_the_shared_journal_of_the_first_release_is_divided_whole(own_desk, shared):
    reader = as_new_role(shared, *rights("SELECT", "billing, hitl_tui, public"))
    shop, browsing = own_desk("", [], db=shared), own_desk("", [], db=reader)
    billing = own_desk('operator = "cy"', ["line"], db=in_schema(shared, "billing"))
    waiting = {("open", "unconfirmed", False), ("archived", "question", True)}
    assert (await log_of(browsing), await inbox_of(browsing)) == (BILLING_LOG, waiting)
    entries, stored = await browsing.log(), sql(shared, "TABLE hitl_tui.entries")

    thread = Case(billing, "line", "open")
    assert (await thread.decide("retry", force=True)).outcome == "finished"
    assert await browsing.log() == await billing.log()
    assert (await browsing.log())[:3] == entries
    assert await log_of(browsing) == [*BILLING_LOG, ("open", "cy", "finished")]
    assert await inbox_of(browsing) == {("archived", "question", True)}

    # Nothing tells whose the deleted thread was, so its entry stays in both logs.
    own = [("done", "ada", "finished"), ("open", "ada", "unconfirmed")]
    assert (await log_of(shop), await inbox_of(shop)) == ([*own, BILLING_LOG[2]], waiting)
    assert sql(shared, "TABLE hitl_tui.entries") == stored


@pytest.mark.parametrize("lacking", ["CREATE on the database", "SELECT on its tables"])
async def test_a_role_that_cannot_copy_the_shared_journal_starts_no_empty_one(
    own_desk, shared, lacking
):
    may_create = [f"CREATE ON DATABASE {shared.rpartition('/')[2]}"]
    more = rights("ALL", "hitl_tui") if lacking.startswith("CREATE") else may_create
    desk = own_desk("", [], db=as_new_role(shared, *rights("ALL", "billing"), *more))
    with pytest.raises(Refused, match=lacking):
        await desk.archive(await desk.pauses())
    assert sql(shared, "SELECT to_regnamespace('hitl_tui_billing')") == [(None,)]
