"""A model's tool calls, and the results that tell the model they were refused."""

from typing import Any

from langchain_core.messages import ToolMessage
from langgraph.prebuilt import ToolNode

from hitl_tui.model import Action
from hitl_tui.runners.python import private

# Hand-written nodes that run tools are known only by these customary names.
NAMES = ("tools", "tool_node")


def runs_tools(name: str, node: Any, graph: Any) -> bool:
    is_customary = name in NAMES and "messages" in graph.channels and not node.subgraphs
    return isinstance(node.bound, ToolNode) or is_customary


def calls_in(task_input: Any, key: str = "messages") -> list[Any]:
    """The calls that a task was given: by a Send, or in its state's last model message."""
    if isinstance(task_input, dict) and "tool_call" in task_input:
        return [task_input["tool_call"]]
    items = task_input
    if not isinstance(items, list):
        items = items.get(key) if isinstance(items, dict) else getattr(items, key, None)
    if not isinstance(items, list) or not items:
        return []
    if isinstance(items[-1], dict) and items[-1].get("type") == "tool_call":
        return items
    last = next((item for item in reversed(items) if getattr(item, "type", "") == "ai"), None)
    return list(getattr(last, "tool_calls", ()))


def refusals(task: Any, message: str, results: dict[str, Any], has_begun: bool) -> Any:
    """What a tool node returns in place of running; None if it was given no calls."""
    key = getattr(task.proc.steps[0], private.MESSAGES_KEY, "messages")
    calls = calls_in(task.input, key)
    text = "The user rejected this tool call" + (f": {message}" if message else ".")
    if has_begun and len(calls) > 1:
        text += " Its whole batch was stopped, and the other calls in it may have run."
    messages = []
    for call in calls:
        result = results.get(call["id"], [None])[0]
        if not isinstance(result, ToolMessage):
            result = ToolMessage(text, name=call["name"], tool_call_id=call["id"], status="error")
        messages.append(result)
    is_message_list = isinstance(task.input, list) and task.input is not calls
    return (messages if is_message_list else {key: messages}) if messages else None


def results_for_open_calls(messages: Any, stop: Action) -> list[Any]:
    """An error result for each call in a chat's last model message that has none yet."""
    answered = set()
    text = "The user stopped the run before this tool call returned a result"
    text += f": {stop.message}" if stop.message else "."
    for message in reversed(messages) if isinstance(messages, list) else ():
        # A chat may hold LangChain's messages, or dicts in a provider's own form.
        is_dict = isinstance(message, dict)
        fields = message if is_dict else getattr(message, "__dict__", {})
        if "tool_call_id" not in fields:
            calls = fields.get("tool_calls") or ()
            ids = [call.get("id") for call in calls if isinstance(call, dict)]
            results = [{"tool_call_id": i, "content": text} for i in ids if i and i not in answered]
            if is_dict:
                return [{"role": "tool", **result} for result in results]
            return [ToolMessage(**result, status="error") for result in results]
        answered.add(fields["tool_call_id"])
    return []
