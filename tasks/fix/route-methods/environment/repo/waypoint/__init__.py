"""A small request router."""

from .router import Response, Router

__all__ = ["Response", "Router"]
