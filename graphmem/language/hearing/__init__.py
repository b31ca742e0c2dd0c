"""Hears, with no language model, what a user's turn tells that will last."""

from graphmem.language.hearing.examples import RULES
from graphmem.language.hearing.listener import Heard, Listener, Told

__all__ = ["RULES", "Heard", "Listener", "Told"]
