"""The LangGraph Agent Server, which both keeps the threads and runs the graphs."""
