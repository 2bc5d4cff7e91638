"""Private: the file that says what a node should deliver."""
