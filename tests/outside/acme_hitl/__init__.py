"""A package from outside hitl-tui, which adds one backend and one convention."""
