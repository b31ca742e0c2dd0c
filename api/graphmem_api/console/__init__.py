"""The web console: its files, and the two routes by which a browser signs in and out."""

from graphmem_api.console.routes import console_router

__all__ = ["console_router"]
