"""Check arguments against their model, and report what is wrong without quoting a secret."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from pydantic import ValidationError

from graphmem.errors import GraphmemError, InvalidInput, TooLarge
from graphmem.gate.secrets import mask_secrets
from graphmem.model.wire import Input
from graphmem.text.decoding import clean

Model = TypeVar("Model", bound=Input)

_MAX_CAUSES = 5
_MAX_MESSAGE_LENGTH = 1000


def parse(model: type[Model], arguments: Mapping[str, Any]) -> Model:
    """Validate arguments, or raise InvalidInput or TooLarge."""
    try:
        return model.model_validate(arguments)
    except ValidationError as error:
        raise invalid(error.errors(include_url=False, include_input=False)) from None


def invalid(errors: Sequence[Mapping[str, Any]]) -> GraphmemError:
    """Turn pydantic's complaints into one of our errors, without the input that they quote: it may be a secret."""
    causes = (f"{'.'.join(map(str, error['loc'])) or 'input'}: {error['msg']}" for error in errors[:_MAX_CAUSES])
    kind = TooLarge if any(error["type"].endswith("too_long") for error in errors) else InvalidInput
    return kind(mask_secrets(clean("; ".join(causes)))[:_MAX_MESSAGE_LENGTH] + ".")
