"""What executes graphs: a child process, and its client."""
