"""What a decision would do, worked out before anything is sent. Pure."""

from dataclasses import dataclass, replace
from typing import Any

from hitl_tui.conventions import convention_of, with_message
from hitl_tui.conventions.base import Convention, Send, Verdict
from hitl_tui.model import Action, Decision, Doubt, Pause, Refused, Shape, Task, Verb
from hitl_tui.policy.combine import verdict_of
from hitl_tui.settings import GraphSettings, NodeSettings
from hitl_tui.text import check_value, count, to_json

UNSET = NodeSettings()
DOUBTS: dict[Doubt | None, str] = {
    "being resumed": (
        "The application has given this pause an answer of its own. Its run is going on right"
        " now, or crashed part-way."
    ),
    "delivered before": (
        "The log shows that this pause was decided already, and that its run went on. The database"
        " may have been restored from a backup: deciding again would repeat the effects."
    ),
    "earlier call unsaved": (
        'The application ran this with durability="exit", which stored no result for an earlier'
        " subgraph call of this node. That subgraph will ask its question again, and run again."
    ),
}


class NeedsValue(Refused):
    """The graph's "yes" is not known."""


class NeedsForce(Refused):
    pass


@dataclass(frozen=True)
class Plan:
    action: Action
    words: str = ""  # what it does, where that is not just sending a value
    warning: str = ""  # to be said before it happens
    needs_force: str = ""  # why a person must confirm it

    @property
    def says(self) -> str:
        return self.words or to_json(self.action.value)


def decisions_of(pause: Pause) -> list[Verb]:
    if pause.problem:
        return []
    if pause.kind == "question":
        # A configured "yes" is not counted: it is offered on top of what the payload allows.
        can_approve = convention_of(pause).approvable
        return ["approve", "reject", "answer"] if can_approve else ["reject", "answer"]
    return ["retry" if pause.kind in ("failed", "unconfirmed") else "approve", "reject"]


def _untold(convention: Convention) -> str:
    way = " To give it feedback, reply instead of rejecting." * convention.takes_reply
    return f"The graph is not told your message: only the journal keeps it.{way}"


@dataclass(frozen=True)
class Planner:
    pause: Pause
    others: int  # the thread's other pauses
    graph: GraphSettings
    shape: Shape

    @property
    def node(self) -> NodeSettings:
        where, name = self.pause.where, self.pause.node or ""
        # A nested node goes by its bare name only where no other node has that name.
        is_unique = not any(n != where and n.rpartition("/")[2] == name for n in self.shape.nodes)
        nodes = self.graph.nodes
        return nodes.get(where) or (nodes.get(name) if is_unique else None) or UNSET

    @property
    def ignore(self) -> list[str]:
        return self.graph.ignore + self.node.ignore

    @property
    def missing_node(self) -> str | None:
        """Subgraphs that a node builds as it runs are not in the shape; the runner checks those."""
        pause, nodes = self.pause, self.shape.nodes
        paths = [task.node for task in pause.within[:1]]
        if any(node.startswith(pause.path_to("")) for node in nodes):
            paths += [pause.path_to(task.node) for task in pause.tasks if not task.is_call]
        named = (path for path in paths if nodes and not path.endswith(("__start__", "?")))
        return next((path for path in named if path not in nodes), None)

    def plan(self, decision: Decision) -> Plan:
        pause = self.pause
        if pause.problem:
            raise Refused(f"This pause cannot be decided. {pause.problem}")
        if decision.verb == "reject":
            plan = self._reject(decision)
        elif self.missing_node and not decision.ask_again:
            raise Refused(
                f"The code no longer fits this pause: {pause.graph} has no node"
                f" {self.missing_node}. Put the node back, or reject the pause to stop its thread."
            )
        elif decision.verb == "retry":
            plan = self._retry(decision)
        elif pause.kind in ("failed", "unconfirmed"):
            force = " --force" if pause.kind == "unconfirmed" else ""
            raise Refused(
                f"This pause is {pause.kind}, and takes no answer. Use `hitl-tui retry {pause.id}"
                f"{force}`, with --update to edit the state first or --ask-again to answer anew;"
                " or reject it."
            )
        elif pause.kind == "question":
            plan = self._answer(decision)
        elif decision.has_value:
            raise Refused(
                f"This pause is a {pause.kind}, and takes no value. Use approve --update."
            )
        else:
            plan = self._continue()
        return replace(self._with_update(plan, decision), needs_force=self._risk(plan))

    def _risk(self, plan: Plan) -> str:
        pause = self.pause
        if pause.kind == "unconfirmed":
            return (
                "A decision was sent, and a node's result was not stored: that node may have had"
                " its effect. Check that first."
            )
        if pause.kind == "unfinished":
            return "This thread may be running elsewhere right now, or have crashed part-way."
        if pause.doubt == "earlier call unsaved" and plan.action.kind == "stop":
            return ""
        return DOUBTS.get(pause.doubt, "")

    def unsaved_batch(self, plan: Plan) -> Task | None:
        """The task that this would run again, if it makes tool calls whose results are not kept."""
        tasks = [task for task in self._tool_tasks() if not (task.is_send or task.keeps_results)]
        runs_again = self.pause.started and plan.action.kind in ("resume", "continue", "ask again")
        return tasks[0] if tasks and runs_again else None

    def batch_risk(self, task: Task, tools: list[str] | None) -> str:
        """`tools` names each call of the batch, and is None if the calls cannot be read."""
        pause, asks_first = self.pause, self.shape.asks_first
        path = [t.node for t in pause.within if not t.is_call]
        node = (
            "/".join([*path[: pause.within.index(task)], task.node])
            if task in pause.within
            else pause.where
        )
        all_ask = node in asks_first or (tools and {f"{node}/{t}" for t in tools} <= asks_first)
        is_first_question = pause.kind == "question" and not pause.answers
        if (tools is not None and len(tools) < 2) or (all_ask and is_first_question):
            return ""
        named = f" ({', '.join(tools)})" if tools else ""
        return (
            f"This node makes several tool calls{named}. One that has finished stored no result,"
            " so it will run again."
        )

    def _configured(self, verb: str, convention: Convention, message: str) -> Send | None:
        value = getattr(self.node, verb)
        if value is None and type(convention) is Convention:
            value = getattr(self.graph, verb)
        return None if value is None else Send(with_message(value, message))

    def _resume(self, value: Any, convention: Convention) -> Plan:
        try:
            check_value(value)
        except (ValueError, RecursionError) as error:
            raise Refused(
                f"This value cannot be sent: {str(error) or 'it is nested too deeply'}."
            ) from None
        if problem := convention.problem(value):
            raise Refused(f"The graph would not take this value: {problem}.")
        return Plan(Action(kind="resume", value=value))

    def _answer(self, decision: Decision) -> Plan:
        convention = convention_of(self.pause)
        if decision.has_value:
            return self._resume(decision.value, convention)
        filled = self.pause.judgement.filled if self.pause.judgement else {}
        if any(ruling.action == "reject" for ruling in filled.values()):
            # Approving what is left of a batch must not undo what the rules have rejected in it.
            verdicts = [
                verdict_of(filled[i]) if i in filled else Verdict("approve")
                for i in range(len(convention.calls))
            ]
            return self._resume(convention.from_verdicts(verdicts), convention)
        if send := self._configured("approve", convention, "") or convention.approve():
            return self._resume(send.value, convention)
        if type(convention) is Convention:
            raise NeedsValue(f"It is not known which value means yes at {self.pause.where}.")
        raise NeedsValue("This question takes an answer, not a plain yes.")

    def _continue(self) -> Plan:
        nodes = ", ".join(dict.fromkeys(task.node for task in self.pause.tasks))
        return Plan(Action(kind="continue"), f"continues with {nodes}" if nodes else "continues")

    def _reject(self, decision: Decision) -> Plan:
        pause, message = self.pause, decision.message
        tells_graph = not (decision.stop or self.missing_node)
        if pause.kind_in_rows == "question" and tells_graph:
            convention = convention_of(pause)
            given = Send(with_message(decision.value, message)) if decision.has_value else None
            send = given or self._configured("reject", convention, message)
            if send := send or convention.reject(message):
                plan = self._resume(send.value, convention)
                is_told = to_json(message)[1:-1] in plan.says
                return plan if is_told else replace(plan, warning=_untold(convention))
        elif decision.has_value:
            raise Refused("Rejecting this pause sends no value, so --value does not apply.")
        if (
            tells_graph
            and pause.kind in ("question", "breakpoint")
            and (tasks := self._tool_tasks())
        ):
            action = Action(kind="refuse tools", message=message, tasks=[t.key for t in tasks])
            return Plan(action, "skips the tool call; the model gets your message")
        others = f", and ends its {count(self.others, 'other pause')}" if self.others else ""
        warning = (
            f"Rejecting stops the thread{others}. Nothing more runs, not even a rejection branch"
            " of the graph's own."
        )
        return Plan(Action(kind="stop", message=message), f"stops the thread{others}", warning)

    def _tool_tasks(self) -> list[Task]:
        """The tasks that run a model's tool calls, if this pause is one of them or inside one."""
        pause, tool_nodes = self.pause, self.shape.tool_nodes
        if pause.tasks and all(pause.path_to(task.node) in tool_nodes for task in pause.tasks):
            return [task for task in pause.tasks if not task.is_call] or pause.within[-1:]
        outer = [task for task in pause.within if not task.is_call]
        for depth in range(len(outer), 0, -1):
            if "/".join(task.node for task in outer[:depth]) in tool_nodes:
                return [outer[depth - 1]]
        return []

    def _retry(self, decision: Decision) -> Plan:
        """The desk fills in what needs the journal or the history."""
        pause = self.pause
        if pause.kind in ("question", "breakpoint"):
            raise Refused(f"This pause is a {pause.kind}, so there is nothing to retry.")
        if pause.kind == "unconfirmed":
            if decision.ask_again:
                return Plan(Action(kind="reopen"), "sends nothing, and puts the pause back")
            if pause.cut_off_from:
                return self._continue()
            return Plan(Action(kind="continue"), "sends the same decision again")
        if not decision.ask_again:
            what = "its router" if pause.has_output else "it from its top"
            again = f"{pause.node}: runs {what} again" if pause.node else "tries the step again"
            return (
                self._continue()
                if pause.kind == "unfinished"
                else Plan(Action(kind="continue"), again)
            )
        if pause.answers:
            return Plan(Action(kind="ask again"), f"runs {pause.node} up to its question again")
        return Plan(Action(kind="fork"), "goes back to the last question")

    def _with_update(self, plan: Plan, decision: Decision) -> Plan:
        if not decision.update:
            return plan
        if decision.ask_again or self.pause.kind == "unconfirmed":
            raise Refused("A state edit goes only with a plain retry of a failed node.")
        if self.pause.ns or any(task.is_send for task in self.pause.tasks):
            raise Refused(
                "A state edit would not reach this node: it is in a subgraph, or has its own input"
                " from a Send."
            )
        return replace(plan, action=plan.action.model_copy(update={"update": decision.update}))
