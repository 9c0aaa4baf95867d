"""An agent that reads files freely, and needs a person's approval to change one.

Its model is scripted, so it needs no key. For a real one, set AGENT_MODEL to any name that
`init_chat_model` takes, such as `openai:gpt-5`, and install that provider's package.
"""

import os
import uuid

from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from scratch_folder import scratch

SETTINGS = "[checkout]\ncurrency = EUR\nretries = 1\ntimeout = 5\n"


def read_file(path: str) -> str:
    """Read a file in the scratch folder."""
    file = scratch(path)
    return file.read_text(encoding="utf-8") if file.exists() else "There is no such file."


def write_file(path: str, content: str) -> str:
    """Write a file in the scratch folder."""
    scratch(path).write_text(content, encoding="utf-8")
    return f"Wrote {path}."


def edit_file(path: str, old_string: str, new_string: str) -> str:
    """Replace text in a file in the scratch folder."""
    text = read_file(path)
    if old_string not in text:
        return f"{path} does not hold that text."
    return write_file(path, text.replace(old_string, new_string))


class ScriptedModel(BaseChatModel):
    """Reads a settings file, proposes two changes, and reports what became of them."""

    @property
    def _llm_type(self):
        return "scripted"

    def bind_tools(self, tools, **kwargs):
        return self

    def _generate(self, messages, stop=None, run_manager=None, **kwargs):
        def call(name, **args):
            return {"name": name, "args": args, "id": f"call_{uuid.uuid4().hex[:8]}"}

        last = messages[-1]
        if last.type == "human":
            write_file("shop.ini", SETTINGS)
            reply = AIMessage("Let me look first.", tool_calls=[call("read_file", path="shop.ini")])
        elif last.name == "read_file":
            old, new = "retries = 1\ntimeout = 5", "retries = 3\ntimeout = 20"
            calls = [
                call("edit_file", path="shop.ini", old_string=old, new_string=new),
                call("write_file", path="NOTES.md", content=f"# Changes\n\n- {messages[0].text}\n"),
            ]
            reply = AIMessage("One retry and five seconds is too little.", tool_calls=calls)
        else:
            reply = AIMessage(" ".join(message.text for message in messages[-2:]))
        return ChatResult(generations=[ChatGeneration(message=reply)])


graph = create_agent(
    os.environ.get("AGENT_MODEL") or ScriptedModel(),
    tools=[read_file, write_file, edit_file],
    middleware=[HumanInTheLoopMiddleware({"write_file": True, "edit_file": True})],
)
