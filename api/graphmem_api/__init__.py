"""Serves the brain over HTTP."""

from graphmem_api.app import create_app

__all__ = ["create_app"]
