"""Makes and checks crystals. A crystal keeps a source's strategy and drops its background."""

from graphmem.language.crystal.extraction import extract
from graphmem.language.crystal.rules import Fate, lost_rules, rules_in, warnings_in

__all__ = ["Fate", "extract", "lost_rules", "rules_in", "warnings_in"]
