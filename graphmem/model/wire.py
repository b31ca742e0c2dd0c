"""Defines the types that requests and replies share. A client loads them without loading the server."""

import secrets
from collections.abc import Callable, Iterable, Mapping
from typing import Literal, Self, TypeVar, get_args

from pydantic import BaseModel, ConfigDict, Field, model_validator

from graphmem.errors import TooLarge
from graphmem.text.decoding import clean

Reply = TypeVar("Reply", bound=BaseModel)

Layer = Literal["rule", "skill", "strategy", "knowledge", "experience", "none"]
Outcome = Literal["created", "updated", "unchanged", "merged", "proposed", "refused"]

Reason = Literal["changes_behavior", "decision", "rationale", "stable_fact", "user_asked"]
"""One of the write gate's five questions."""
QUESTIONS: tuple[Reason, ...] = get_args(Reason)
Claims = list[Reason] | dict[Reason, bool]
"""A caller's own answers to the questions: those that hold, or each with true or false."""

_MAX_DEPTH = 16
_MAX_ITEMS = 100_000


class Input(BaseModel):
    """A misspelt argument is refused, not ignored. Text is cleaned before anything reads it."""

    model_config = ConfigDict(extra="forbid", validate_by_name=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _clean(cls, given: object) -> object:
        return _cleaned(given, _MAX_DEPTH)


class Answer(BaseModel):
    answer: bool
    by: Literal["caller", "gate", "model", "owner"] = Field(description="Who gave it.")


class Decision(BaseModel):
    """What the write gate said."""

    passed: bool
    answers: dict[Reason, Answer] = Field(description="The five questions. One yes admits, but for chatter or secrets.")
    reason: str


def new_session_id() -> str:
    return secrets.token_hex(16)


def too_deep() -> TooLarge:
    """Return the error for input that is nested too deeply."""
    return TooLarge(f"Lists and maps are nested at most {_MAX_DEPTH} deep.")


def _cleaned(value: object, depth: int) -> object:
    if depth < 0:
        raise too_deep()
    if isinstance(value, str):
        return clean(value)
    if isinstance(value, list | tuple | dict) and len(value) > _MAX_ITEMS:
        raise TooLarge(f"A list or a map holds at most {_MAX_ITEMS:,} items. Send it in parts.")
    if isinstance(value, list | tuple):
        return [_cleaned(item, depth - 1) for item in value]
    if isinstance(value, Mapping):
        return {_cleaned(key, depth): _cleaned(item, depth - 1) for key, item in value.items()}
    return value


class Listing(BaseModel):
    """One page of a list."""

    next_offset: int | None = Field(default=None, description="If there is more, pass this as `offset` to get it.")

    def end_at(self, end: int, count: int) -> Self:
        """Note where the next page begins, if the list has more than `end` items."""
        self.next_offset = end if end < count else None
        return self


class Paged(Listing):
    total: int = Field(description="How many there are, on all pages together.")


_Listing = TypeVar("_Listing", bound=Listing)
_Item = TypeVar("_Item")


def every(listing: Callable[..., _Listing], items_of: Callable[[_Listing], Iterable[_Item]]) -> list[_Item]:
    """Call an operation for each page of its list, and return the items of them all."""
    items = list(items_of(page := listing()))
    while page.next_offset:
        items += items_of(page := listing(offset=page.next_offset))
    return items
