"""The way out: words and vectors seed, the graph spreads."""
