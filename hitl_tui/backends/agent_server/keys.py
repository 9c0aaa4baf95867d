"""Which API key a server may be sent."""

import os

import httpx

LANGSMITH_DOMAINS = (".langgraph.app", ".langchain.com")


def api_key_for(url: str) -> str | None:
    """The SDK's own choice would send any server a key that is only there for tracing."""
    names = ["LANGGRAPH_API_KEY"]
    if _is_langsmith(url):
        names += ["LANGSMITH_API_KEY", "LANGCHAIN_API_KEY"]
    keys = (os.environ.get(name, "").strip().strip("\"'") for name in names)
    return next(filter(None, keys), None)


def _is_langsmith(url: str) -> bool:
    parts = httpx.URL(url)  # the parser that the request will use, so both see the same host
    return parts.scheme == "https" and parts.host.endswith(LANGSMITH_DOMAINS)
