"""Gives a client one method for each operation, without importing the code that carries operations out.

The methods come from endpoints.txt, which `python -m scripts.list_endpoints` writes from the operations themselves.
"""

import pkgutil
from collections.abc import Callable, Iterable
from functools import cache, cached_property
from inspect import Parameter, Signature
from pathlib import Path
from types import MethodType
from typing import TYPE_CHECKING, Any, cast

from graphmem.model.endpoint import Endpoint
from graphmem.model.scopes import Role

if TYPE_CHECKING:
    from graphmem.core.operation import Operation

TABLE = Path(__file__).with_name("endpoints.txt")
_HEADING = """\
# Written by `python -m scripts.list_endpoints`. Do not edit it.
# name, method, path, role, reply class, parameters (after *, keywords; with ?, optional) | models among the arguments
"""


def write_table(endpoints: Iterable[Endpoint[Any]]) -> str:
    """Return the text of endpoints.txt for these operations."""
    return _HEADING + "".join(sorted(f"{_write_row(each)}\n" for each in endpoints))


def _write_row(endpoint: Endpoint[Any]) -> str:
    reply = f"{endpoint.reply.__module__}:{endpoint.reply.__qualname__}"
    words = [endpoint.name, endpoint.method, endpoint.path, endpoint.role, reply]
    for each in endpoint.signature.parameters.values():
        if each.kind is Parameter.KEYWORD_ONLY and "*" not in words:
            words.append("*")
        words.append(each.name if each.default is Parameter.empty else f"{each.name}?")
    return " ".join([*words, "|", *endpoint.model_names]).removesuffix(" |")


def _read_row(row: str) -> Endpoint[Any]:
    """Build the endpoint that a row describes. This imports the module of its reply class."""
    call, _, models = row.partition("|")
    name, method, path, role, reply, *words = call.split()
    parameters = [
        Parameter(
            word.removesuffix("?"),
            Parameter.KEYWORD_ONLY if "*" in words[:place] else Parameter.POSITIONAL_OR_KEYWORD,
            default=None if word.endswith("?") else Parameter.empty,  # the service fills in the real default
        )
        for place, word in enumerate(words)
        if word != "*"
    ]
    endpoint = Endpoint(name, f"{method} {path}", cast(Role, role), Signature(parameters), pkgutil.resolve_name(reply))
    endpoint.model_names = models.split()
    return endpoint


@cache
def _read_table() -> dict[str, str]:
    """Map each operation's name to its row."""
    rows = TABLE.read_text("utf-8").splitlines()
    return {row.split()[0]: row for row in rows if not row.startswith("#")}


def _load_operations() -> "dict[str, Operation[..., Any]]":
    """Import the operations themselves, and with them the whole server."""
    from graphmem.features import OPERATIONS

    return OPERATIONS


class _Method:
    """Stands in for one operation's method. It loads its reply class when it is first called."""

    def __init__(self, name: str) -> None:
        self.__name__ = self.__qualname__ = name

    def __get__(self, client: object, owner: type | None = None) -> Callable[..., object]:
        return self if client is None else MethodType(self, client)

    def __call__(self, client: Any, /, *args: object, **kwargs: object) -> object:
        return client.perform(self.endpoint, self.endpoint.signature.bind(*args, **kwargs).arguments)

    @cached_property
    def endpoint(self) -> Endpoint[Any]:
        row = _read_table().get(self.__name__)
        return _read_row(row) if row else _load_operations()[self.__name__]

    # Only `help` and `inspect` ask for these two, so they may take the time to load the server.

    @property
    def __doc__(self) -> str:  # type: ignore[override]
        return _load_operations()[self.__name__].description

    @property
    def __signature__(self) -> Signature:
        real = _load_operations()[self.__name__].signature
        return real.replace(parameters=[Parameter("self", Parameter.POSITIONAL_ONLY), *real.parameters.values()])


class RemoteMethods:
    """Gives a subclass a method for each operation, which hands its endpoint and arguments to `self.perform`."""

    if not TYPE_CHECKING:  # or a type checker would accept any misspelt name

        def __getattr__(self, name: str) -> Callable[..., object]:
            """Find an operation that is newer than the table. It works like the others, but loads the server."""
            if name.startswith("_") or name not in _load_operations():
                raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}", name=name, obj=self)
            return MethodType(_Method(name), self)


for _name in _read_table():
    setattr(RemoteMethods, _name, _Method(_name))
