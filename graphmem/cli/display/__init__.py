"""Prints each kind of reply for people to read. Each module here registers its forms as it is imported."""

import importlib
import pkgutil

from graphmem.cli.display.parts import show

__all__ = ["show"]

for module in pkgutil.iter_modules(__path__, f"{__name__}."):
    importlib.import_module(module.name)
