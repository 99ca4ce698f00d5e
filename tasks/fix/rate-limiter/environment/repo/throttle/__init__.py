"""Per-client rate limits for a WSGI application."""
