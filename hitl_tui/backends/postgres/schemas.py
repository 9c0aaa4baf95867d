"""Each application's journal has a schema of its own, named after that of its checkpoint tables.

Release 0.2.0 kept one journal for the whole database, in `hitl_tui`. Such a shared journal stays
in use for the schema `public`. Any other application reads its own part of it, and copies that
part out when it first writes.
"""

import hashlib
from typing import NamedTuple

from psycopg import errors
from psycopg.sql import Identifier, Literal

from hitl_tui.backends.postgres.client import Connection
from hitl_tui.journal.sql_store import FORMAT, TABLES
from hitl_tui.model import Refused

DEFAULT = "hitl_tui"
LONGEST_NAME = 63  # PostgreSQL cuts a name short after this many bytes.

# These read only the catalog, which is open to every role.
_IN_SCHEMA = "pg_class c JOIN pg_namespace n ON n.oid = relnamespace"
_APPLICATION = f"""SELECT (SELECT nspname FROM {_IN_SCHEMA}
    WHERE c.oid = to_regclass('checkpoints')), current_schema()"""
# Only a journal that belongs to one application names it, in its table `format`.
_JOURNALS = f"""SELECT nspname, NOT EXISTS (SELECT FROM pg_attribute
        WHERE attrelid = c.oid AND attname = 'application')
    FROM {_IN_SCHEMA} WHERE relname = 'format' AND nspname = ANY(%s)"""
_READABLE = f"""SELECT nspname FROM {_IN_SCHEMA} WHERE relname = 'checkpoints'
    AND has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(c.oid, 'SELECT')
    AND 3 = (SELECT count(*) FROM pg_attribute WHERE attrelid = c.oid AND atttypid = 'text'::regtype
        AND attname IN ('thread_id', 'checkpoint_ns', 'checkpoint_id'))"""
_GRANTS = f"""SELECT kind, name, privilege_type,
        CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END
    FROM (SELECT 'SCHEMA', NULL, coalesce(nspacl, acldefault('n', nspowner))
            FROM pg_namespace WHERE nspname = '{DEFAULT}'
        UNION ALL SELECT 'TABLE', relname, coalesce(relacl, acldefault('r', relowner))
            FROM {_IN_SCHEMA} WHERE nspname = '{DEFAULT}'
            AND relname IN ('entries', 'claims', 'notes', 'format')
        UNION ALL SELECT 'SEQUENCE', relname, coalesce(relacl, acldefault('s', relowner))
            FROM {_IN_SCHEMA} WHERE nspname = '{DEFAULT}' AND relname = 'entries_id_seq'
    ) objects (kind, name, acl), aclexplode(acl)
    WHERE has_table_privilege(grantee, to_regclass(%s), 'SELECT')"""


def quoted(*names: str) -> str:
    return Identifier(*names).as_string()


def journal_schema(application: str) -> str:
    if application == "public":
        return DEFAULT
    name = f"{DEFAULT}_{application}"
    if len(name.encode()) > LONGEST_NAME:
        return f"{DEFAULT}_{hashlib.sha256(application.encode()).hexdigest()[:16]}"
    return name


class Location(NamedTuple):
    application: str  # The schema that holds the checkpoint tables, or will hold them.
    has_checkpoints: bool
    found_in: str | None  # The schema that holds the application's journal entries now.
    only_ours: str  # If that schema is shared, the SQL condition on `e` that picks our entries.

    @property
    def schema(self) -> str:
        return journal_schema(self.application)

    @property
    def is_ready(self) -> bool:
        """Whether the journal can be written as it is."""
        return self.found_in == self.schema


def locate(db: Connection) -> Location:
    """The search path must be the connection's own, as the application's saver has it."""
    [(found, first_on_path)] = db.execute(_APPLICATION)
    application = found or first_on_path or "public"
    own = journal_schema(application)
    is_shared = dict(db.execute(_JOURNALS, ([own, DEFAULT],)).fetchall())
    # An application with no tables has no past decisions to find in a shared journal.
    found_in = own if own in is_shared else DEFAULT if found and is_shared.get(DEFAULT) else None
    only_ours = _only_ours(db, application) if found_in and is_shared[found_in] else ""
    return Location(application, bool(found), found_in, only_ours)


def _only_ours(db: Connection, application: str) -> str:
    """An entry is left out only if another application has its checkpoint, and ours does not."""

    def has_checkpoint(schema: str) -> str:
        # By pattern, since PostgreSQL's JSON parser refuses some texts that a payload may hold.
        return f"""EXISTS (SELECT FROM {quoted(schema, "checkpoints")} c
            WHERE c.thread_id = e.thread_id AND c.checkpoint_ns = ''
            AND c.checkpoint_id = substring(e.entry FROM '"checkpoint_id":"([^"]*)"'))"""

    schemas = [name for (name,) in db.execute(_READABLE)]
    others = " OR ".join(has_checkpoint(name) for name in schemas if name != application)
    ours = has_checkpoint(application) if application in schemas else "false"
    return others and f"{ours} OR NOT ({others})"


def create(db: Connection, location: Location) -> None:
    """Within a transaction, in which the search path then leads to the new journal."""
    schema = quoted(location.schema)
    try:
        # IF NOT EXISTS would ask for the right to create it, even where it was made for us.
        if db.execute("SELECT to_regnamespace(%s)", (schema,)).fetchall() == [(None,)]:
            db.execute(f"CREATE SCHEMA {schema}".encode())
        db.execute(
            f"""CREATE TABLE {schema}.format AS SELECT {FORMAT} AS version,
                {Literal(location.application).as_string()}::text AS application;
            SET LOCAL search_path = {schema}; {TABLES.format(serial="BIGSERIAL")}""".encode()
        )
    except errors.InsufficientPrivilege:
        advice = f"Grant it CREATE on the database, or USAGE and CREATE on a new schema {schema}."
        raise Refused(f"This role may not create the journal. {advice}") from None
    if location.found_in:
        try:
            _copy_from_shared(db, location)
        except errors.InsufficientPrivilege:
            raise Refused(
                f"The schema {DEFAULT} may hold earlier decisions on these threads, which must be"
                f" copied to {schema} first. Grant this role USAGE on it, and SELECT on its tables."
            ) from None


def _copy_from_shared(db: Connection, location: Location) -> None:
    """Those roles that can read the application keep the rights that they had on the journal."""
    checkpoints = quoted(location.application, "checkpoints")
    db.execute(
        f"""INSERT INTO entries SELECT * FROM {DEFAULT}.entries e
            WHERE {location.only_ours or "true"};
        SELECT setval('entries_id_seq', max(id)) FROM {DEFAULT}.entries;
        INSERT INTO claims SELECT * FROM {DEFAULT}.claims;
        INSERT INTO notes SELECT * FROM {DEFAULT}.notes
            WHERE thread_id IN (SELECT thread_id FROM {checkpoints})""".encode()
    )
    for kind, name, privilege, role in db.execute(_GRANTS, (checkpoints,)).fetchall():
        target = quoted(name or location.schema)
        db.execute(f"GRANT {privilege} ON {kind} {target} TO {role}".encode())
