"""Each function takes the HTTP client that it should use."""
