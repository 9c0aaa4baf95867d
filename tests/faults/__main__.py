import argparse
import asyncio
import json
import sys
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path

from tests import faults
from tests.faults.run import FaultRun
from tests.services import Pooler, Postgres

parser = argparse.ArgumentParser(description=faults.__doc__)
parser.add_argument("--decisions", type=int, default=2000)
parser.add_argument("--kills", type=int, default=200)
parser.add_argument("--seed", default="1")
parser.add_argument("--postgres", action="store_true", help="on a server that also crashes")
parser.add_argument("--pooler", action="store_true", help="the same, through pgbouncer")
given = parser.parse_args()

with ExitStack() as stack:
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    server = stack.enter_context(closing(Postgres())) if given.postgres or given.pooler else None
    pooler = stack.enter_context(closing(Pooler(server, size=20))) if given.pooler else None
    run = FaultRun(folder, given.seed, server, pooler)
    counts, found = asyncio.run(run.until(given.decisions, given.kills))
for fault in found:
    print(fault, end="\n\n", file=sys.stderr)
print(json.dumps(counts, indent=2, sort_keys=True))
sys.exit(bool(found))
