"""Private: many nodes at once."""
