"""Each kind of reply as people read it."""

from graphmem.cli.display import memory, pages, recall, steering
from graphmem.cli.display.parts import show

__all__ = ["memory", "pages", "recall", "show", "steering"]
