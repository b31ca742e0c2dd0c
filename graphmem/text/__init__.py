"""Text as people write it, read into plain values. Nothing here knows the graph."""
