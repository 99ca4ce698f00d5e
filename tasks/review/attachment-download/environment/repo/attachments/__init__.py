"""Files that users attach to their notes."""
