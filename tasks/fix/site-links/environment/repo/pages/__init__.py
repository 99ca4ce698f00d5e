"""A very small site builder."""
