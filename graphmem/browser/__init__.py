"""Neo4j Browser, made ready to explore a brain with."""
