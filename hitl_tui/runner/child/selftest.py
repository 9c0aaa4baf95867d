"""The guards lean on LangGraph's internals, so each start proves that they still hold."""

import copy
from importlib import metadata
from typing import Any, TypedDict

import langgraph.types
from langchain_core.tools import BaseTool
from langgraph.graph import START, StateGraph

from hitl_tui.model import Action, Refused, Result
from hitl_tui.runner.child.database import Database
from hitl_tui.runner.child.execute import execute
from hitl_tui.runner.child.run import Run
from hitl_tui.runner.child.saver import GuardedSaver
from hitl_tui.runner.protocol import Job, Shown
from hitl_tui.sources.rows import Reader
from hitl_tui.sources.sqlite import SqliteRows
from hitl_tui.sources.waiting import read_thread

THREAD = "hitl-tui self-test"


class State(TypedDict, total=False):
    unused: int


async def check_guards() -> None:
    database = Database(":memory:")
    try:
        async with database.connected():
            seen = await _observe(database)
        if seen != ["changed", "finished", "tool", "sibling", "yes"]:
            raise AssertionError(seen)
    except Exception as error:
        versions = ", ".join(f"{n} {metadata.version(n)}" for n in ("langgraph", "langchain-core"))
        raise Refused(
            f"hitl-tui's safety guards do not work with {versions} ({error!r}), so it decides"
            " nothing. Upgrade hitl-tui, or use a LangGraph release that it supports."
        ) from None


async def _observe(database: Database) -> list[str]:
    effects: list[str] = []

    class Tool(BaseTool):
        def _run(self) -> str:
            effects.append("tool")
            return "done"

    def asker(state: State) -> None:
        Tool(name="t", description="").invoke({"type": "tool_call", "id": "1", "args": {}})
        effects.append(langgraph.types.interrupt("asked"))

    def sibling(state: State) -> None:
        effects.append("sibling")
        langgraph.types.interrupt("other")

    builder = StateGraph(State).add_node(asker).add_node(sibling)
    graph = builder.add_edge(START, "asker").add_edge(START, "sibling").compile()

    async def act(**fields: Any) -> Result:
        head = await database.call(database.head, THREAD)
        run = Run(Job(graph="", thread_id=THREAD, head=head.id, **fields), lambda *_: None)
        saver = GuardedSaver(database, run, head, None, set())
        config = {"configurable": {"thread_id": THREAD}}
        return await execute(run, copy.copy(graph), saver, config, None, sync=False)

    await act(action=Action(kind="start", value={}))
    effects.sort(reverse=True)
    rows = SqliteRows(database.saver(None).conn)
    pauses = read_thread(Reader(rows, lambda *_: None), *rows.heads([THREAD])).pauses
    pause, other = sorted(pauses, key=lambda pause: pause.where)
    outcomes: list[str] = []
    for value in ("something else", "asked"):
        shown = Shown(task_id=str(pause.task_id), slot=0, value=value)
        action = Action(kind="resume", value="yes")
        result = await act(action=action, pause=pause, held={other.tasks[0].key}, shown=[shown])
        outcomes.append(result.outcome)
    return outcomes + effects
