"""An operation is one function. Its signature, docstring, role and route serve Python, HTTP and the CLI."""

import inspect
import re
from collections.abc import Callable, Coroutine, Mapping, Sequence
from functools import cached_property, update_wrapper
from typing import Any, Concatenate, Generic, ParamSpec, Protocol, Self, get_type_hints, overload

from pydantic import BaseModel, ConfigDict, ValidationError, create_model, model_validator

from graphmem.core.context import Context, Reply
from graphmem.errors import Forbidden, GraphmemError, InvalidInput, TooLarge
from graphmem.gate.secrets import mask_secrets
from graphmem.model.scopes import Caller, Role
from graphmem.text.decoding import clean

Arguments = ParamSpec("Arguments")

FORWARDING = "forwarding"
"""The context in which a client checks arguments that it will send on."""

_DEEPEST = 16
_MOST_ITEMS = 100_000
_LONGEST_CAUSE = 1000


class Input(BaseModel):
    """A misspelt argument is refused, not ignored. Text is cleaned before anything reads it."""

    model_config = ConfigDict(extra="forbid", validate_by_name=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _clean(cls, given: object) -> object:
        return _cleaned(given, _DEEPEST)

    @classmethod
    def parse(cls, arguments: Mapping[str, Any], context: str | None = None) -> Self:
        try:
            return cls.model_validate(arguments, context=context)
        except ValidationError as error:
            raise invalid(error.errors(include_url=False, include_input=False)) from None


class Performer(Protocol):
    def perform(self, operation: "Operation[..., Reply]", arguments: Mapping[str, Any]) -> Reply: ...


class AsyncPerformer(Protocol):
    async def perform(self, operation: "Operation[..., Reply]", arguments: Mapping[str, Any]) -> Reply: ...


class Operation(Generic[Arguments, Reply]):
    """As an attribute of a Performer, it is a method with the function's own signature, less the Call."""

    def __init__(
        self, run: Callable[Concatenate[Context, Arguments], Reply], route: str, role: Role, gated: bool
    ) -> None:
        self.run, self.role, self.gated = run, role, gated
        self.name = run.__name__
        self.description = inspect.getdoc(run) or ""
        self.method, self.path = route.split()
        whole = inspect.signature(run)
        self.signature = whole.replace(parameters=list(whole.parameters.values())[1:])
        self.reply: type[Reply] = whole.return_annotation

    @property
    def writes(self) -> bool:
        return self.role != "reader" and self.method != "GET"

    @property
    def has_body(self) -> bool:
        return self.method in ("POST", "PUT")

    @property
    def in_path(self) -> list[str]:
        return re.findall(r"\{(\w+)\}", self.path)

    @cached_property
    def fields(self) -> dict[str, Any]:
        hints = get_type_hints(self.run, include_extras=True)
        parameters = self.signature.parameters.values()
        return {
            each.name: (hints[each.name], ... if each.default is each.empty else each.default) for each in parameters
        }

    @cached_property
    def input(self) -> type[Input]:
        return create_model(self.name.title().replace("_", ""), __base__=Input, **self.fields)

    def check(self, caller: Caller) -> None:
        if not caller.has_role(self.role):
            raise Forbidden(f"`{self.name}` needs the role {self.role}, and {caller.name} is a {caller.role}.")

    def parse(self, arguments: Mapping[str, Any]) -> Input:
        return self.input.parse(arguments)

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
    """The arguments of every write are screened for secrets. A `gated` one refuses or masks its own content."""
    return lambda run: Operation(run, route, role, gated)


def invalid(errors: Sequence[Mapping[str, Any]]) -> GraphmemError:
    """Pydantic's complaints as one of our errors, without the input that they quote: it may be a secret."""
    causes = (f"{'.'.join(map(str, error['loc'])) or 'input'}: {error['msg']}" for error in errors[:5])
    kind = TooLarge if any(error["type"].endswith("too_long") for error in errors) else InvalidInput
    return kind(mask_secrets(clean("; ".join(causes)))[:_LONGEST_CAUSE] + ".")


def too_deep() -> TooLarge:
    return TooLarge(f"Lists and maps are nested at most {_DEEPEST} deep.")


def _cleaned(value: object, depth: int) -> object:
    if depth < 0:
        raise too_deep()
    if isinstance(value, str):
        return clean(value)
    if isinstance(value, list | tuple | dict) and len(value) > _MOST_ITEMS:
        raise TooLarge(f"A list or a map holds at most {_MOST_ITEMS:,} items. Send it in parts.")
    if isinstance(value, list | tuple):
        return [_cleaned(item, depth - 1) for item in value]
    if isinstance(value, Mapping):
        return {_cleaned(key, depth): _cleaned(item, depth - 1) for key, item in value.items()}
    return value
