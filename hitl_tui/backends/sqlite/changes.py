"""Which threads of a SQLite file have changed, found without reading the others."""

from hitl_tui.backends.sqlite.rows import SqliteRows

TABLES = ("checkpoints", "writes")
TAIL = 256
Row = tuple[int, str, str]


class Position:
    """The last rows of each table, as they were at the previous look.

    SQLite gives a new row the highest rowid plus one, which reuses those of deleted rows. So one
    high-water mark would miss rows; but as long as any row of the tail is still in its place,
    every new row comes after it.
    """

    def __init__(self, rows: SqliteRows) -> None:
        self._schema = rows.all("PRAGMA schema_version")
        self._tails = {table: _tail(rows, table) for table in TABLES}
        self._expected: int | None = None

    def advance(self, rows: SqliteRows) -> set[str] | None:
        """The threads that were written since; None if everything must be read again."""
        if rows.all("PRAGMA schema_version") != self._schema:  # VACUUM has renumbered the rows.
            return None
        changed: set[str] = set()
        tails, grown = {}, 0
        for table, tail in self._tails.items():
            is_whole_table = len(tail) < TAIL
            sql = f"SELECT rowid, thread_id, checkpoint_id FROM {table} WHERE rowid >= ? ORDER BY 1"
            now = rows.all(sql, 0 if is_whole_table else tail[0][0])
            if not is_whole_table and set(tail).isdisjoint(now):
                return None
            changed |= {row[1] for row in set(tail).symmetric_difference(now)}
            tails[table] = now[-TAIL:] if len(now) >= TAIL else _tail(rows, table)
            if table == "checkpoints":
                grown = len(now) - len(tail)
        self._tails = tails
        if self._expected is not None:
            self._expected += grown
        return changed

    def adds_up(self, rows: SqliteRows) -> bool:
        """Whether the rows seen so far explain the table's size. If not, some were deleted."""
        expected = self._expected
        self._expected = rows.all("SELECT count(*) FROM checkpoints")[0][0]
        return bool(expected == self._expected)


def _tail(rows: SqliteRows, table: str) -> list[Row]:
    sql = f"SELECT rowid, thread_id, checkpoint_id FROM {table} ORDER BY rowid DESC LIMIT {TAIL}"
    return rows.all(sql)[::-1]
