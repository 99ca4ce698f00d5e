"""Takes payment for orders."""
