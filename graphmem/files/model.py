"""How the brain records what came from where."""

from graphmem.model.nodes import Kind

RECEIPT = Kind("receipt")
