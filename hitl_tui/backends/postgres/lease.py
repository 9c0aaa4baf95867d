"""A sign of life that ends with the last process that holds it, however that process ends.

It is a shared advisory lock, in a transaction that stays open on a connection of its own. Only
an open transaction keeps its server connection behind a pooler. This one writes nothing and
keeps no snapshot, so it does not hold up vacuum.
"""

import secrets

import psycopg

from hitl_tui.backends.postgres.client import Client, Connection

LOCKS = 0x6869746C  # This spells "hitl". It is the first half of each of our advisory locks.
WRITING = 0  # The second half of the lock that writers queue for. For a lease it is random.
_BEGIN = """BEGIN ISOLATION LEVEL READ COMMITTED; SELECT set_config(name, '0', true)
    FROM unnest(ARRAY['idle_in_transaction_session_timeout', 'transaction_timeout']) name
    WHERE current_setting(name, true) IS NOT NULL"""


def holders(lease: str) -> str:
    """The end of a query, which has a row for each process that holds the lease."""
    return f"""FROM pg_locks WHERE locktype = 'advisory' AND objsubid = 2
        AND classid::bigint = {LOCKS} AND objid::bigint = {int(lease)}"""


class Leases:
    """Those that one process holds. No query here has parameters: those would keep a snapshot."""

    def __init__(self, url: str) -> None:
        self._client = Client(url)
        self._db: Connection | None = None
        self.held: set[str] = set()

    def own(self) -> str:
        """A lease never comes back, so that the claims which were left under it stay ended."""
        self._notice_loss()
        if not self.held:
            self._lock(str(secrets.randbelow(2**31 - 1) + 1), "")
        [lease] = self.held
        return lease

    def share(self, lease: str) -> bool:
        """Takes a share in another process's lease, unless that has ended."""
        self._notice_loss()
        if lease not in self.held:
            self._lock(lease, holders(lease))
        return lease in self.held

    def _lock(self, lease: str, condition: str) -> None:
        self._db = self._db or self._client.begin(_BEGIN)
        sql = f"SELECT pg_advisory_xact_lock_shared({LOCKS}, {int(lease)}) {condition}"
        if self._db.execute(sql.encode()).rowcount:
            self.held.add(lease)

    def _notice_loss(self) -> None:
        try:
            if self._db:
                self._db.execute("SELECT")
        except psycopg.Error:
            self.end()

    def end(self) -> None:
        self._client.end()
        self._db, self.held = None, set()

    def close(self) -> None:
        self.end()
        self._client.close()
