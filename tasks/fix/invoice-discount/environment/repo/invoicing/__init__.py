"""Invoice arithmetic in whole cents."""
