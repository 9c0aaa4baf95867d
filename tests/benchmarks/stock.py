"""The baseline: the best plain script on LangGraph's public API. stock.py list|history|approve DB"""

import json
import sys

import graph as graphs
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.types import Command

job, path = sys.argv[1:]
with SqliteSaver.from_conn_string(path) as saver:
    graph = (graphs.trivial if job == "approve" else graphs.support).compile(saver)
    ids = [row[0] for row in saver.conn.execute("SELECT DISTINCT thread_id FROM checkpoints")]
    configs = [{"configurable": {"thread_id": id}} for id in ids]
    if job == "list":
        states = (graph.get_state(config) for config in configs)
        found = [(state.config, state.next, i.value) for state in states for i in state.interrupts]
    elif job == "history":
        found = [
            (s.config, s.metadata, s.next, s.created_at)
            for s in graph.get_state_history(configs[0])
        ]
    else:
        found = [
            graph.invoke(Command(resume=True), config, durability="sync") for config in configs
        ]
    json.dump(found, sys.stdout)
