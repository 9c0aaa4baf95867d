"""The child process: the only code that runs LangGraph or a user's graph."""
