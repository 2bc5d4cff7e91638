"""Certifying a live cluster: each node by itself, then in groups, then the search for who is at fault."""
