"""The guards lean on LangGraph's internals, so each start proves that they still hold."""

import copy
from pkgutil import resolve_name
from typing import Any, TypedDict

import langgraph.types
from langchain_core.tools import BaseTool
from langgraph.graph import START, StateGraph

from hitl_tui.checkpoints.rows import Reader
from hitl_tui.checkpoints.waiting import read_thread
from hitl_tui.model import Action, Refused
from hitl_tui.runners.protocol import Job, Report, Shown
from hitl_tui.runners.python.database import Database
from hitl_tui.runners.python.execute import execute
from hitl_tui.runners.python.requirements import unsupported
from hitl_tui.runners.python.run import Run
from hitl_tui.runners.python.saver import GuardedSaver

# Whichever backend the project uses, the test runs on SQLite in memory.
DATABASE = "hitl_tui.backends.sqlite.database:SqliteDatabase"
ROWS = "hitl_tui.backends.sqlite.rows:SqliteRows"
THREAD = "hitl-tui self-test"


class State(TypedDict, total=False):
    unused: int


async def check_guards() -> None:
    database = resolve_name(DATABASE)(":memory:")
    try:
        async with database.connected():
            seen = await _observe(database)
        if seen != ["changed", "delivered", "tool", "sibling", "yes"]:
            raise AssertionError(seen)
    except Exception as error:
        raise Refused(unsupported(f"hitl-tui's safety guards do not work ({error!r})")) from None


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

    async def act(**fields: Any) -> Report:
        head = await database.call(database.head, THREAD)
        run = Run(Job(graph="", thread_id=THREAD, head=head.id, **fields), 0, lambda *_: None)
        saver = GuardedSaver(database, run, head, None, set())
        config = {"configurable": {"thread_id": THREAD}}
        return await execute(run, copy.copy(graph), saver, config, None, sync=False)

    await act(action=Action(kind="start", value={}))
    effects.sort(reverse=True)
    rows = resolve_name(ROWS)(database.saver(None).conn)
    pauses = read_thread(Reader(rows, lambda *_: None), *rows.heads([THREAD])).pauses
    pause, other = sorted(pauses, key=lambda pause: pause.where)
    endings: list[str] = []
    for value in ("something else", "asked"):
        shown = Shown(task_id=str(pause.task_id), slot=0, value=value)
        action = Action(kind="resume", value="yes")
        report = await act(action=action, pause=pause, held={other.tasks[0].key}, shown=[shown])
        ending = report.ending and report.ending.reason
        endings.append(ending or report.error or ("delivered" if report.delivered else ""))
    return endings + effects
