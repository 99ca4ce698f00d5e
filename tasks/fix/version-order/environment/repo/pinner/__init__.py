"""Versions, requirements and the choice between them."""
