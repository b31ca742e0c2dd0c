"""Implements the store on a Neo4j server."""

from graphmem.store.neo4j.server import Server
from graphmem.store.neo4j.store import Neo4jStore

__all__ = ["Neo4jStore", "Server"]
