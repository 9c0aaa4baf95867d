"""The row rule, held against LangGraph's own get_state over generated graphs and answers."""

import operator
import sqlite3
from contextlib import closing, suppress
from typing import Annotated, TypedDict

from hypothesis import given, settings
from hypothesis import strategies as st
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.func import entrypoint, task
from langgraph.graph import START, StateGraph
from langgraph.types import Command, Send, interrupt

from hitl_tui.backends.sqlite.rows import SqliteRows
from hitl_tui.checkpoints.history import read_history
from hitl_tui.checkpoints.rows import Reader
from hitl_tui.checkpoints.waiting import read_thread

CONFIG = {"configurable": {"thread_id": "t"}}


class State(TypedDict):
    log: Annotated[list, operator.add]


def layers(node):
    """Nodes side by side in each layer, joined to the next."""
    extras = st.sampled_from(["", "", "", "send", "before", "after", "defer"])
    return st.lists(
        st.lists(st.tuples(node, extras), min_size=1, max_size=3), min_size=1, max_size=3
    )


# A node asks so many questions, or is a graph itself.
questions = st.integers(0, 2)
graphs = layers(st.recursive(questions, layers, max_leaves=4))


def asker(name, number):
    return lambda state: {"log": [interrupt(f"{name} {i}") for i in range(number)][:1]}


def sender(name):
    def route(state):
        return [Send(name, {"log": []})] * 2

    route.__name__ = f"to_{name}"
    return route


def build(shape, prefix="n", **options):
    builder, previous, breaks = StateGraph(State), [START], {"before": [], "after": []}
    for depth, layer in enumerate(shape):
        names = [f"{prefix}{depth}{i}" for i in range(len(layer))]
        for name, (inside, extra) in zip(names, layer, strict=True):
            action = asker(name, inside) if isinstance(inside, int) else build(inside, name)
            builder.add_node(name, action, defer=extra == "defer")
            breaks.get(extra, []).append(name)
            if extra == "send":
                builder.add_conditional_edges(previous[0], sender(name))
            else:
                builder.add_edge(previous if len(previous) > 1 else previous[0], name)
        previous = names
    return builder.compile(
        interrupt_before=breaks["before"], interrupt_after=breaks["after"], **options
    )


def really_waiting(state):
    """get_state repeats answered questions in a subgraph's parents, so ask the deepest tasks."""
    for pending in state.tasks:
        if hasattr(pending.state, "tasks"):
            yield from really_waiting(pending.state) if pending.result is None else ()
        else:
            yield from ((pending.name, i.id, i.value) for i in pending.interrupts)


def connect():
    return closing(sqlite3.connect(":memory:", check_same_thread=False))


def from_rows(db, has_task_path=True):
    rows = SqliteRows(db)
    rows._path = rows._path if has_task_path else "''"
    return read_thread(Reader(rows, lambda *_: None), *rows.heads(["t"]))


@settings(max_examples=40)
@given(graphs, st.randoms(use_true_random=False), st.sampled_from(["sync", "exit"]))
def test_pauses_and_next_nodes_agree_with_get_state(shape, chance, durability):
    with connect() as db:
        graph, value = build(shape, checkpointer=SqliteSaver(db)), {"log": []}
        for _ in range(8):
            graph.invoke(value, CONFIG, durability=durability)
            state = graph.get_state(CONFIG, subgraphs=True)
            expected = sorted(really_waiting(state))
            for has_task_path in (True, False):
                pauses = from_rows(db, has_task_path).pauses
                asked = [
                    (p.tasks[0].node, p.interrupt_id, p.value)
                    for p in pauses
                    if p.kind == "question"
                ]
                assert sorted(asked) == expected
                assert bool(pauses) == bool(state.next)
                assert all(sorted(pause.next) == sorted(state.next) for pause in pauses)
            if not state.next:
                break
            answered = chance.sample(expected, chance.randint(1, len(expected))) if expected else []
            value = (
                Command(resume={id: chance.random() for _, id, _ in answered}) if answered else None
            )

        history = read_history(Reader(SqliteRows(db), lambda *_: None), "t", False, -1)
        stock = list(graph.get_state_history(CONFIG))[::-1]
        assert [sorted(c.next) for c in history] == [sorted(t.name for t in s.tasks) for s in stock]


@settings(max_examples=25)
@given(
    st.lists(questions, min_size=1, max_size=3),
    questions,
    st.booleans(),
    st.randoms(use_true_random=False),
)
def test_the_functional_api_agrees_with_get_state(tasks, own, nested, chance):
    with connect() as db:

        @task
        def inner(name, number):
            return asker(name, number)(None)

        @task
        def outer(name, number):
            return inner(name, number).result()

        @entrypoint(checkpointer=SqliteSaver(db))
        def main(_):
            for future in [(outer if nested else inner)(f"t{i}", n) for i, n in enumerate(tasks)]:
                future.result()
            return asker("main", own)(None)

        value, open_questions = {}, sum(tasks) + own
        for _ in range(open_questions):
            main.invoke(value, CONFIG)
            pauses = from_rows(db).pauses
            assert {pause.kind for pause in pauses} == {"question"}
            assert len({pause.value for pause in pauses}) == len(pauses)
            # get_state knows only the one question that came out of the entrypoint.
            assert {i.id for i in main.get_state(CONFIG).interrupts} <= {
                p.interrupt_id for p in pauses
            }
            value = Command(resume={chance.choice(pauses).interrupt_id: "yes"})
        main.invoke(value, CONFIG)
        assert from_rows(db).pauses == ()


@settings(max_examples=15)
@given(st.integers(0, 2), st.integers(0, 2))
def test_a_failure_is_listed_at_the_node_that_raised(asked_first, depth):
    def fragile(state):
        asker("fragile", asked_first)(state)
        raise KeyError("gone")

    def around(name, action):
        return StateGraph(State).add_node(name, action).add_edge(START, name)

    builder = around("fragile", fragile)
    for _ in range(depth):
        builder = around("outer", builder.compile())
    with connect() as db:
        graph = builder.compile(checkpointer=SqliteSaver(db))
        with suppress(KeyError):
            for value in [{"log": []}, Command(resume=1), Command(resume=2)]:
                graph.invoke(value, CONFIG)
        [pause] = from_rows(db).pauses
        assert (pause.kind, pause.where) == ("failed", "outer/" * depth + "fragile")
        assert pause.error == graph.get_state(CONFIG).tasks[0].error
