"""Declares operations. Each is one function, whose signature, docstring, role and route serve every interface."""

import inspect
from collections.abc import Callable, Coroutine, Mapping
from functools import cached_property, update_wrapper
from typing import Any, Concatenate, Generic, ParamSpec, Protocol, Self, get_type_hints, overload

from pydantic import create_model

from graphmem.core.context import Context
from graphmem.errors import Forbidden
from graphmem.gate.validation import parse
from graphmem.model.endpoint import Endpoint
from graphmem.model.scopes import Caller, Role
from graphmem.model.wire import Input, Reply

Arguments = ParamSpec("Arguments")


class Performer(Protocol):
    """Carries out operations, as a brain does."""

    def perform(self, operation: "Operation[..., Reply]", arguments: Mapping[str, Any]) -> Reply: ...


class AsyncPerformer(Protocol):
    """Carries out operations when it is awaited."""

    async def perform(self, operation: "Operation[..., Reply]", arguments: Mapping[str, Any]) -> Reply: ...


class Operation(Endpoint[Reply], Generic[Arguments, Reply]):
    """Wraps an operation's function.

    As an attribute of a Performer, it is a method with the function's own signature, less the context.
    """

    def __init__(
        self, run: Callable[Concatenate[Context, Arguments], Reply], route: str, role: Role, gated: bool
    ) -> None:
        self.run, self.gated = run, gated
        self.description = inspect.getdoc(run) or ""
        whole = inspect.signature(run)
        signature = whole.replace(parameters=list(whole.parameters.values())[1:])
        super().__init__(run.__name__, route, role, signature, whole.return_annotation)

    @cached_property
    def fields(self) -> dict[str, Any]:
        """Map each argument to its type and default, as pydantic's `create_model` takes them."""
        hints = get_type_hints(self.run, include_extras=True)
        parameters = self.signature.parameters.values()
        return {
            each.name: (hints[each.name], ... if each.default is each.empty else each.default) for each in parameters
        }

    @cached_property
    def input(self) -> type[Input]:
        """Build the model that validates the arguments."""
        return create_model(self.name.title().replace("_", ""), __base__=Input, **self.fields)

    def check(self, caller: Caller) -> None:
        """Raise Forbidden unless the caller has the role that this operation needs."""
        if not caller.has_role(self.role):
            raise Forbidden(f"`{self.name}` needs the role {self.role}, and {caller.name} is a {caller.role}.")

    def parse(self, arguments: Mapping[str, Any]) -> Input:
        return parse(self.input, arguments)

    @overload
    def __get__(self, performer: None, owner: type) -> Self: ...
    @overload
    def __get__(self, performer: AsyncPerformer, owner: type) -> Callable[Arguments, Coroutine[Any, Any, Reply]]: ...
    @overload
    def __get__(self, performer: Performer, owner: type) -> Callable[Arguments, Reply]: ...
    def __get__(self, performer: Performer | AsyncPerformer | None, owner: type) -> Self | Callable[Arguments, object]:
        if performer is None:
            return self

        def method(*args: Arguments.args, **kwargs: Arguments.kwargs) -> object:
            return performer.perform(self, self.signature.bind(*args, **kwargs).arguments)

        update_wrapper(method, self.run).__dict__["__signature__"] = self.signature
        return method


def operation(
    route: str, role: Role = "reader", *, gated: bool = False
) -> Callable[[Callable[Concatenate[Context, Arguments], Reply]], Operation[Arguments, Reply]]:
    """Declare a function as an operation, with its HTTP route and the role that it needs.

    A write is refused if any argument holds a secret. Pass `gated` only if the function screens its own content, to
    mask the secret or to report the refusal in its reply.
    """
    return lambda run: Operation(run, route, role, gated)
