"""The durable record of decisions, and the claims that make them take turns."""
