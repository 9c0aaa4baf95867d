"""The commands, beside stock LangGraph."""

import json

from tests.benchmarks import corpus
from tests.benchmarks.measure import (
    compare,
    fresh,
    in_memory,
    ours,
    report,
    scratch_copy,
    stock,
    timed,
)


def listing(folder, size):
    for threads in (size(1000), size(100_000)):
        db = fresh(corpus.mixed(folder, threads))
        theirs, expected, _ = timed(stock("list", in_memory(db)))
        for turn in ("first", "again"):
            mine, found, memory = timed(ours(in_memory(db), "list", "--json"))
            assert len(json.loads(found)) == len(json.loads(expected))
            compare(
                f"list, {threads:,} threads, {db.stat().st_size >> 20:,} MB, {turn}",
                mine,
                theirs,
                f"{memory} MB",
            )


def history(folder, size):
    db = corpus.long_chat(folder, size(1000))
    (theirs, expected, _), (mine, found, _) = (
        timed(stock("history", db)),
        timed(ours(db, "history", "0", "--json")),
    )
    assert len(json.loads(found)) == len(json.loads(expected))
    compare(f"history, {size(1000):,} steps, {db.stat().st_size >> 20} MB", mine, theirs)


def approving(folder, size):
    for threads, wait in ((size(2000), 0), (size(400), 0.2)):
        db = corpus.trivial(folder, threads, wait)
        theirs = timed(stock("approve", scratch_copy(db)))[0]
        mine, said, _ = timed(ours(scratch_copy(db), "approve", "--all", name="trivial"))
        assert f"{threads:,} of {threads:,} pauses done".encode() in said
        compare(f"approve --all, {threads:,} nodes of {wait * 1000:.0f} ms", mine, theirs)


def rules(folder, size):
    db = fresh(corpus.all_paused(folder, size(10_000)))
    whens = [f"value.amount == {-i} || (state.amount < 0 && tool == 'x{i}')" for i in range(100)]
    toml = "".join(f'[[rules]]\nname = "r"\naction = "reject"\nwhen = "{when}"\n' for when in whens)
    (folder / "rules.toml").write_text(toml)
    seconds = timed(ours(db, "watch", "--once", "--config", folder / "rules.toml"))[0]
    report(f"watch --once, 100 rules, {size(10_000):,} pauses", f"{seconds:.2f} s")
