"""Running whole processes, and printing how long they took."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).parent


def ours(db, *arguments, name="support"):
    return [
        "-m",
        "hitl_tui",
        *arguments,
        "--db",
        db,
        "--graph",
        f"{name}={HERE / 'graph.py'}:{name}",
    ]


def stock(job, db):
    return [HERE / "stock.py", job, db]


def timed(arguments):
    """Seconds, what it printed, and its peak memory in MB."""
    with tempfile.TemporaryFile() as output:
        began = time.perf_counter()
        process = subprocess.Popen(
            [sys.executable, *arguments], stdout=output, stderr=subprocess.DEVNULL
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - began, status
        assert status == 0, arguments
        output.seek(0)
        return seconds, output.read(), usage.ru_maxrss // 1024


def compare(work, mine, theirs, note=""):
    print(
        f"{work:46} {mine:7.2f} s  stock {theirs:7.2f} s  {theirs / mine:5.1f}x  {note}", flush=True
    )


def report(work, figure):
    print(f"{work:46} {figure}", flush=True)


def fresh(db):
    """With no journal, and no cache."""
    shutil.rmtree(f"{db}.hitl", ignore_errors=True)
    shutil.rmtree(os.environ["XDG_CACHE_HOME"], ignore_errors=True)
    return db


def in_memory(db):
    """So that neither side waits for the disk."""
    with db.open("rb") as file:
        while file.read(1 << 24):
            pass
    return db


def scratch_copy(db):
    return fresh(shutil.copyfile(db, db.with_name("scratch.db")))
