"""What executes graphs. Each runner offers the `Runner` protocol, and declares its `Abilities`."""
