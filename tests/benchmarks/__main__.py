"""Ours, the baseline and their ratio, from one run. Whole processes are timed.

python -m tests.benchmarks [--scale 0.1] [--folder DIR] [NAME ...]
"""

import argparse
import compileall
import os
import tempfile
from pathlib import Path

from tests.benchmarks.commands import approving, history, listing, rules
from tests.benchmarks.measure import HERE
from tests.benchmarks.screens import deciding, detail, keys, launch, live, postgres
from tests.benchmarks.wide import wide

BENCHMARKS = [
    listing,
    history,
    approving,
    rules,
    launch,
    live,
    postgres,
    keys,
    detail,
    deciding,
    wide,
]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=", ".join(each.__name__ for each in BENCHMARKS))
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument(
        "--folder", type=Path, help="keeps the corpora, about 4 GB, for the next run"
    )
    given = parser.parse_args()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    compileall.compile_dir(HERE.parents[1] / "hitl_tui", quiet=1)
    with tempfile.TemporaryDirectory() as temporary:
        folder = given.folder or Path(temporary)
        folder.mkdir(exist_ok=True)
        os.environ["XDG_CACHE_HOME"] = str(Path(temporary) / "cache")
        for benchmark in BENCHMARKS:
            if not given.names or benchmark.__name__ in given.names:
                benchmark(folder, lambda full: max(int(full * given.scale), 50))


main()
