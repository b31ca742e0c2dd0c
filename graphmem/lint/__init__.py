"""Finds and mends faults: in the graph, in a workspace, and in what was edited by hand."""
