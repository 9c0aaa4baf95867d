"""A SQLite file, as langgraph-checkpoint-sqlite writes it."""
