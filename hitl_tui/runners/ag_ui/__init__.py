"""AG-UI endpoints. They run in a child process, on hitl-tui's own interpreter."""
