"""Judges, with no language model, whether a statement is worth keeping and in which layer."""

from graphmem.language.judgment.judge import Judge, Judgment, passages_of
from graphmem.language.judgment.wording import asked_to_remember, is_filler, reports_status

__all__ = ["Judge", "Judgment", "asked_to_remember", "is_filler", "passages_of", "reports_status"]
