"""Many records that exist already, as one report."""
