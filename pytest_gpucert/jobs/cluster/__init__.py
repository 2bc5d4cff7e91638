"""Jobs across several nodes."""
