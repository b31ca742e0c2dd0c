"""How well and how fast graphmem finds things. `python -m benchmarks DATA` writes docs/benchmarks.md."""
