"""The queries for the tables of langgraph-checkpoint-postgres, from Python or JavaScript."""

from collections.abc import Iterable, Iterator
from typing import Any

from hitl_tui.backends.postgres.client import Connection
from hitl_tui.checkpoints.decode import MAX_BYTES
from hitl_tui.checkpoints.history import Successor, contested
from hitl_tui.checkpoints.names import CONTROL, ENTRY, PULL, REJECTED, RESUME
from hitl_tui.checkpoints.rows import CheckpointRow, HeadKey, WriteRow

# A blob, in the form of a write: no task, its channel, its type and its data.
_BLOBS = """FROM jsonb_each_text(c.checkpoint -> 'channel_versions') v JOIN checkpoint_blobs b
    ON (b.thread_id, b.checkpoint_ns, b.channel, b.version)
        = (c.thread_id, c.checkpoint_ns, v.key, v.value)
    WHERE b.type <> 'empty'"""
_DATA = f"CASE WHEN octet_length(blob) <= {MAX_BYTES} THEN blob END"
# Only the blobs that tell what is next come with a checkpoint; the state's are read when wanted.
_CHECKPOINT = f"""SELECT c.thread_id, c.checkpoint_ns, c.checkpoint_id, c.parent_checkpoint_id,
    'jsonb', c.checkpoint::text, c.metadata::text,
    EXISTS (SELECT 1 FROM checkpoint_writes w WHERE (w.thread_id, w.checkpoint_ns, w.checkpoint_id)
        = (c.thread_id, c.checkpoint_ns, c.checkpoint_id)),
    (SELECT max(checkpoint_ns) > '' FROM checkpoints s WHERE s.thread_id = c.thread_id),
    (SELECT array_agg(ARRAY[convert_to(b.channel, 'UTF8'), convert_to(b.type, 'UTF8'), {_DATA}])
        {_BLOBS} AND v.key ~ '^(branch:|join:|__pregel_tasks|__start__)')
    FROM checkpoints c"""
_LATEST = "SELECT thread_id, checkpoint_ns, max(checkpoint_id) AS checkpoint_id FROM checkpoints"
_SAME = "l USING (thread_id, checkpoint_ns, checkpoint_id)"
Place = tuple[str, str, str]  # A thread, a namespace and a checkpoint.


class PostgresRows:
    def __init__(self, db: Connection, has_task_path: bool) -> None:
        self.db = db
        self._path = "task_path" if has_task_path else "''"
        self._unread: list[Place] = []  # Checkpoints whose writes have not been read yet.
        self._writes: dict[Place, list[WriteRow]] = {}

    def all(self, sql: str, *parameters: Any) -> list[Any]:
        return self.db.execute(sql.encode(), parameters, binary=True).fetchall()

    def _checkpoints(self, sql: str, *parameters: Any) -> Iterator[CheckpointRow]:
        rows = self.all(f"{_CHECKPOINT} {sql}", *parameters)
        self._unread += [row[:3] for row in rows if row[7]]
        for *row, blobs in rows:
            parts = tuple(WriteRow("", "", c.decode(), t.decode(), d) for c, t, d in blobs or ())
            yield CheckpointRow._make((*row, parts))

    def heads(self, thread_ids: Iterable[str]) -> Iterator[CheckpointRow]:
        latest = f"{_LATEST} WHERE checkpoint_ns = '' AND thread_id = ANY(%s) GROUP BY 1, 2"
        return self._checkpoints(f"JOIN ({latest}) {_SAME} ORDER BY 1", list(thread_ids))

    def head_keys(self, after: str | None, limit: int) -> list[HeadKey]:
        beyond = ">=" if after is None else ">"
        return self.all(
            f"""SELECT thread_id, checkpoint_id, 0, coalesce((SELECT true FROM checkpoint_writes w
                WHERE (w.thread_id, w.checkpoint_ns, w.checkpoint_id)
                    = (h.thread_id, '', h.checkpoint_id) LIMIT 1), false)
            FROM ({_LATEST} WHERE checkpoint_ns = '' AND thread_id {beyond} %s
                GROUP BY 1, 2 ORDER BY 1 LIMIT %s) h ORDER BY 1""",
            after or "",
            limit,
        )

    def heads_at(self, keys: list[HeadKey]) -> Iterator[CheckpointRow]:
        return self._checkpoints(
            """JOIN unnest(%s::text[], %s::text[]) WITH ORDINALITY k (thread_id, checkpoint_id, n)
            USING (thread_id, checkpoint_id) WHERE checkpoint_ns = '' ORDER BY n""",
            [key[0] for key in keys],
            [key[1] for key in keys],
        )

    def subgraph_heads(self, head: CheckpointRow) -> Iterator[CheckpointRow]:
        latest = f"{_LATEST} WHERE thread_id = %s AND checkpoint_ns > '' AND checkpoint_id > %s"
        return self._checkpoints(f"JOIN ({latest} GROUP BY 1, 2) {_SAME}", head.thread_id, head.id)

    def checkpoint(self, thread_id: str, ns: str | None, id: str) -> CheckpointRow | None:
        where = """WHERE thread_id = %s AND checkpoint_id = %s
            AND checkpoint_ns = coalesce(%s, checkpoint_ns)"""
        return next(self._checkpoints(where, thread_id, id, ns), None)

    def checkpoints(self, thread_id: str, subgraphs: bool, last: int) -> Iterator[CheckpointRow]:
        where = """WHERE thread_id = %s AND (%s OR checkpoint_ns = '')
            ORDER BY checkpoint_id DESC LIMIT %s"""
        limit = None if last < 0 else last
        return reversed([*self._checkpoints(where, thread_id, subgraphs, limit)])

    def blobs(self, checkpoint: CheckpointRow) -> list[WriteRow]:
        sql = f"""SELECT '', '', b.* FROM checkpoints c, LATERAL (SELECT b.channel, b.type, {_DATA}
            {_BLOBS}) b WHERE (c.thread_id, c.checkpoint_ns, c.checkpoint_id) = (%s, %s, %s)"""
        rows = self.all(sql, *checkpoint[:3])
        return list(map(WriteRow._make, rows))

    def writes(self, checkpoint: CheckpointRow) -> list[WriteRow]:
        """Those of every checkpoint met so far come in one trip, since they are wanted next."""
        if checkpoint[:3] not in self._writes:
            places, self._unread = {checkpoint[:3], *self._unread}, []
            self._writes |= {place: [] for place in places}
            # The transaction that last wrote a row gives the order. Within one, an error is last.
            for row in self.all(
                f"""SELECT thread_id, checkpoint_ns, checkpoint_id, task_id, {self._path}, channel,
                    type, CASE WHEN channel = ANY(%s) THEN {_DATA} END
                FROM unnest(%s::text[], %s::text[], %s::text[])
                    AS wanted (thread_id, checkpoint_ns, checkpoint_id)
                JOIN checkpoint_writes w USING (thread_id, checkpoint_ns, checkpoint_id)
                ORDER BY age(w.xmin) DESC, idx = -1, task_id, idx""",
                list(CONTROL),
                *map(list, zip(*places, strict=True)),
            ):
                self._writes[row[:3]].append(WriteRow._make(row[3:]))
        return self._writes[checkpoint[:3]]

    def answered(self, node: str, limit: int) -> Iterator[CheckpointRow]:
        answered = f"""SELECT DISTINCT thread_id, checkpoint_ns, checkpoint_id
            FROM checkpoint_writes
            WHERE channel = %s AND ({self._path} NOT LIKE '~__pregel_pull%%' OR {self._path} = %s)
            ORDER BY 3 DESC LIMIT %s"""
        return self._checkpoints(f"JOIN ({answered}) {_SAME}", RESUME, f"~{PULL}, {node}", limit)

    def head_ids(self) -> dict[str, str]:
        return {r[0]: r[2] for r in self.all(f"{_LATEST} WHERE checkpoint_ns = '' GROUP BY 1, 2")}

    def thread_ids(self) -> list[str]:
        return [row[0] for row in self.all("SELECT DISTINCT thread_id FROM checkpoints")]

    def run_twice(self, steps: Iterable[tuple[str, str]]) -> set[tuple[str, str]]:
        sql = """SELECT thread_id, parent_checkpoint_id, metadata ->> 'source', metadata ? %s,
                metadata ->> %s
            FROM checkpoints WHERE checkpoint_ns = '' AND thread_id IN (
                SELECT thread_id FROM checkpoints WHERE thread_id = ANY(%s) AND checkpoint_ns = ''
                GROUP BY thread_id, parent_checkpoint_id HAVING count(*) > 1)
            ORDER BY checkpoint_id"""
        rows = self.all(sql, REJECTED, ENTRY, list({thread for thread, _ in steps}))
        return contested(map(Successor._make, rows))
