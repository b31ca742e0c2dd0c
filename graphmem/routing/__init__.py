"""From a task to the genes that apply: score the signals, walk the graph, and choose."""
