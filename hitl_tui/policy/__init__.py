"""Rules and handlers: what may be decided without a person."""
