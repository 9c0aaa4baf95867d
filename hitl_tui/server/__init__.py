"""The LangGraph Agent Server, which is a source and a runner at once."""
