"""Where pauses, states and histories are read from. Nothing here writes."""
