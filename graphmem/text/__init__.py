"""Read text as people write it into plain values. Nothing here knows the graph."""
