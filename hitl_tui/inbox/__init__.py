"""The live view of the pauses, its filters, and the queue of decisions that can be undone."""
