"""A PostgreSQL database, as langgraph-checkpoint-postgres writes it."""
