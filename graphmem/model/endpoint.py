"""Describes how an operation is called over HTTP. That is all that a client knows of it."""

import re
from functools import cached_property
from inspect import Signature
from typing import Generic, get_args

from pydantic import BaseModel

from graphmem.model.scopes import Role
from graphmem.model.wire import Reply


class Endpoint(Generic[Reply]):
    """Holds an operation's name, route, role, parameters and reply class, without the code that carries it out."""

    def __init__(self, name: str, route: str, role: Role, signature: Signature, reply: type[Reply]) -> None:
        self.name, self.role, self.signature, self.reply = name, role, signature, reply
        self.method, self.path = route.split()

    @property
    def writes(self) -> bool:
        return self.role != "reader" and self.method != "GET"

    @property
    def has_body(self) -> bool:
        return self.method in ("POST", "PUT")

    @property
    def in_path(self) -> list[str]:
        """List the arguments that go in the URL's path."""
        return re.findall(r"\{(\w+)\}", self.path)

    @cached_property
    def model_names(self) -> list[str]:
        """Name the pydantic models that its arguments are declared as, such as `Gene`."""
        hints = (each.annotation for each in self.signature.parameters.values())
        return sorted({model.__name__ for hint in hints for model in _models_in(hint)})


def _models_in(hint: object) -> list[type[BaseModel]]:
    if isinstance(hint, type) and issubclass(hint, BaseModel):
        return [hint]
    return [model for inner in get_args(hint) for model in _models_in(inner)]
