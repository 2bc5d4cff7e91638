"""Private: one module per outside tool, each a pure parser of its output."""
