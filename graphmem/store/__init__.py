"""Stores nodes and links, on Neo4j or SQLite, behind one port. The stores know nothing of any kind of memory."""
