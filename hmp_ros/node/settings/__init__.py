"""Parameters, and changing them while the node runs."""
