"""The checks of `hitl-tui doctor`: the settings, the graphs, the database and the journal."""

import re
from collections import Counter, defaultdict
from collections.abc import AsyncIterator
from pathlib import Path

from hitl_tui.desk.graphs import ADD_GRAPH
from hitl_tui.desk.proposing import Proposing
from hitl_tui.model import IN_MEMORY, Finding, Refused, StoredPause
from hitl_tui.model.text import count


async def examine(desk: Proposing) -> AsyncIterator[Finding]:
    settings = desk.settings
    files = [str(f) for f in (settings.file, settings.root / "langgraph.json") if f.exists()]
    yield Finding("ok", "settings", ", ".join(files) or f"none in {settings.root}, and none needed")
    try:
        settings.environment()
    except Refused as error:  # Every graph would fail to load for this one reason.
        yield Finding("problem", "env", str(error))
    else:
        async for finding in _graphs(desk):
            yield finding
    try:
        threads = await desk.threads()
        entries = await desk.journal.size()
    except Refused as error:
        yield Finding("problem", "database", str(error))
        return
    pauses = [pause for thread in threads for pause in thread.pauses]
    found = f"{desk.backend.name}: {count(len(threads), 'thread')}, {count(len(pauses), 'pause')}"
    hint = "" if threads else f". {IN_MEMORY}"
    yield Finding("note" if hint else "ok", "database", found + hint)

    try:
        if not settings.read_only:
            await desk.journal.lease()
        yield Finding("ok", "journal", f"{desk.journal.name}: {count(entries, 'decision')}")
    except Refused as error:
        yield Finding("problem", "journal", f"{error} So nothing can be decided.")

    troubles: Counter[str] = Counter()
    # For each graph, one waiting thread stands for all whose metadata has the same keys.
    samples: dict[str, dict[frozenset[str], StoredPause]] = defaultdict(dict)
    for thread in threads:
        try:
            if problem := next((p.stored.problem for p in thread.pauses if p.stored.problem), None):
                troubles[problem] += 1
            elif thread.status == "unreadable":
                troubles["The last checkpoint is corrupt."] += 1
            elif thread.pauses and desk.graphs.can_load:
                graph = await desk.graphs.choose(thread.footprint)
                stored = thread.pauses[0].stored
                samples[graph][frozenset(stored.metadata)] = stored
                if node := desk.planner(desk.graphs.classify(thread).pauses[0]).missing_node:
                    troubles[f"Waiting at {node}, which {graph} no longer has."] += 1
        except Refused as error:
            troubles[str(error)] += 1
    for trouble, number in troubles.most_common(10):
        yield Finding("problem", count(number, "thread"), trouble)
    for name in [name for name, info in desk.graphs.infos.items() if not info.problem]:
        waiting = {pause.thread_id: pause.metadata for pause in samples[name].values()}
        try:
            await desk.graphs.runner_for(name).check_needs(name, waiting)
        except Refused as error:  # With no thread waiting, it is only a forecast.
            yield Finding("problem" if waiting else "note", name, str(error))


async def _graphs(desk: Proposing) -> AsyncIterator[Finding]:
    graphs, settings = desk.graphs, desk.settings
    for name in settings.graphs.keys() - graphs.names:
        yield Finding("note", name, "hitl.toml has settings for it, but nothing gives its path.")
    if not graphs.can_load:
        how = f"None, so you can only browse. {ADD_GRAPH}"
        why = "Not loaded under --read-only." if graphs.names else how
        yield Finding("note", "graphs", why)
        return
    try:
        await desk.judge.check()
    except Refused as error:
        yield Finding("problem", "handlers", str(error))
    await graphs.load()
    first_with: dict[str, str] = {}
    for name, info in graphs.infos.items():
        if info.problem and first_with.setdefault(info.problem, name) != name:
            yield Finding("problem", name, f"The same as {first_with[info.problem]}.")
            continue
        try:
            graphs.require_named(name)
            await graphs.runner_for(name).test_guards()
        except Refused as error:
            yield Finding("problem", name, str(error))
            continue
        # A URL may hold a password or a key.
        path = re.sub(r"://(?:.*@)?([^?]*).*", r"://\1", settings.graphs[name].path or "It")
        yield Finding("ok", name, f"{path} loads, on {info.runs_on}")
        own = info.own_database
        if own and Path(own).resolve() != Path(desk.backend.address):
            yield Finding("note", name, f"Its own saver writes to {own}. Did you mean --db {own}?")
