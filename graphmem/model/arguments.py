"""Defines the arguments that several operations take, with their limits."""

import re
from collections.abc import Collection, Sequence
from datetime import UTC, date, datetime
from typing import Annotated, TypeVar

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
)

from graphmem.errors import TooLarge
from graphmem.model.wire import QUESTIONS, Claims

LARGEST_PAGE = 5 * 1024 * 1024
MOST_TAGS = 50_000
FULL_PAGE = 1000  # items of a list
_HASHTAG = re.compile(r"#(?<!\S#)[^\W\d][\w/-]*+")

T = TypeVar("T")


def page_sized(content: str) -> str:
    """Return the content, or raise TooLarge if a page cannot hold it."""
    if len(content) > LARGEST_PAGE or len(content.encode()) > LARGEST_PAGE:
        raise TooLarge("A page holds at most 5 MB. Split it, and link the parts.")
    if content.count("#") > MOST_TAGS:  # before the slow reading of it, which finds tags in other forms too
        check_tags(set(_HASHTAG.findall(content)))
    return content


def check_tags(tags: Collection[str]) -> None:
    """Raise TooLarge if a page cannot have so many tags. Each becomes a node, under the write lock."""
    if len(tags) > MOST_TAGS:
        raise TooLarge(f"A page has at most {MOST_TAGS:,} different tags. Split it, or drop some `#` signs.")


def page_of(items: Sequence[T], limit: int, offset: int) -> list[T]:
    """Return one page of a list."""
    return list(items[offset : offset + limit])


def _zoned(time: datetime | None) -> datetime | None:
    """Read a time with no zone as the brain's local time."""
    if time and not 1 < time.year < 9999:
        raise ValueError("the year is out of range")
    if not time or time.tzinfo:
        return time
    try:
        return time.astimezone()
    except OSError:  # Windows knows no local time before 1970
        return time.replace(tzinfo=UTC)


def _end_of_day(time: object) -> object:
    """Read a bare date as the last moment of that day."""
    is_day = type(time) is date or (isinstance(time, str) and re.fullmatch(r"\d{4}-\d\d-\d\d", time))
    return f"{time}T23:59:59.999999" if is_day else time


def _plainly(reasons: object, validate: ValidatorFunctionWrapHandler) -> object:
    """Validate reasons, with one short message in place of pydantic's one for each form."""
    try:
        return validate([reasons] if isinstance(reasons, str) else reasons)
    except ValidationError:
        raise ValueError(f"give a list of {', '.join(QUESTIONS)}, or map those to true and false") from None


Slug = Annotated[str, Field(max_length=1000, description="The page's name, such as `people/ana`.")]
Name = Annotated[str, Field(min_length=1, max_length=200)]
Content = Annotated[str, AfterValidator(page_sized), Field(description="Markdown, with front matter if any; 5 MB.")]
Question = Annotated[str, Field(max_length=100_000, description="Plain text in English or Chinese: nothing is syntax.")]
Scope = Annotated[
    str | None,
    Field(
        max_length=250,
        description="Who will see it: `shared`, `private`, `personal`, `project`, `machine`, or `project:NAME`.",
    ),
]
Reasons = Annotated[
    Claims | None,
    WrapValidator(_plainly),
    Field(description="Your answers to the gate's five questions: those that hold, or each with true or false."),
]
DryRun = Annotated[bool, Field(description="Say what would happen, and write nothing.")]
Overwrite = Annotated[bool, Field(description="Replace what is there, even if you have not seen it.")]
Limit = Annotated[int, Field(ge=1, le=FULL_PAGE, description="The most to return.")]
Offset = Annotated[int, Field(ge=0, le=10**9, description="How many to skip.")]
Time = Annotated[
    datetime | None, AfterValidator(_zoned), Field(description="An ISO date or time; with no zone, the brain's.")
]
Until = Annotated[Time, BeforeValidator(_end_of_day), Field(description="An ISO time, or a date, which is included.")]
AsOf = Annotated[Until, Field(description="Give what was believed at this ISO time, or at the end of this date.")]
Id = Annotated[str, Field(min_length=1, max_length=200, description="As another reply gave it.")]
Handle = Annotated[str, Field(min_length=1, max_length=1000, description="Its id, its slug or its name.")]
SessionId = Annotated[str, Field(min_length=1, max_length=200, description="The host's own name for the session.")]
