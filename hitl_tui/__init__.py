"""The review desk for paused LangGraph runs."""
