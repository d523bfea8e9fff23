"""From scores to zones, and maps of how far to trust them."""
