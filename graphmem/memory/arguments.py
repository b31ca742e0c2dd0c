"""The arguments that several operations take, with their limits."""

from datetime import UTC, datetime
from typing import Annotated

from pydantic import AfterValidator, Field, ValidationError, ValidatorFunctionWrapHandler, WrapValidator

from graphmem.errors import TooLarge
from graphmem.gate import decision

LARGEST_PAGE = 5 * 1024 * 1024


def page_sized(content: str) -> str:
    if len(content) > LARGEST_PAGE or len(content.encode()) > LARGEST_PAGE:
        raise TooLarge("A page holds at most 5 MB. Split it, and link the parts.")
    return content


def _zoned(time: datetime | None) -> datetime | None:
    if time and not 1 < time.year < 9999:
        raise ValueError("the year is out of range")
    return time.replace(tzinfo=UTC) if time and not time.tzinfo else time


def _plainly(reasons: object, validate: ValidatorFunctionWrapHandler) -> object:
    try:
        return validate([reasons] if isinstance(reasons, str) else reasons)
    except ValidationError:
        raise ValueError(f"give a list of {', '.join(decision.QUESTIONS)}, or map those to true and false") from None


Slug = Annotated[str, Field(max_length=1000, description="The page's name, such as `people/ana`.")]
Name = Annotated[str, Field(min_length=1, max_length=200)]
Content = Annotated[str, AfterValidator(page_sized), Field(description="Markdown, with front matter if any; 5 MB.")]
Question = Annotated[str, Field(max_length=100_000, description="Plain text in English or Chinese: nothing is syntax.")]
Scope = Annotated[
    str | None,
    Field(max_length=250, description="Who will see it: `shared`, `private`, `project`, `machine`, or `project:NAME`."),
]
Reasons = Annotated[
    decision.Reasons | None,
    WrapValidator(_plainly),
    Field(description="Your answers to the gate's five questions: those that hold, or each with true or false."),
]
DryRun = Annotated[bool, Field(description="Say what would happen, and write nothing.")]
Overwrite = Annotated[bool, Field(description="Replace what is there, even if you have not seen it.")]
Limit = Annotated[int, Field(ge=1, le=1000, description="The most to return.")]
Offset = Annotated[int, Field(ge=0, le=10**9, description="How many to skip.")]
Time = Annotated[
    datetime | None, AfterValidator(_zoned), Field(description="An ISO date or time; UTC if it has no zone.")
]
AsOf = Annotated[Time, Field(description="Give what was believed at this ISO date or time, not what is now.")]
Id = Annotated[str, Field(min_length=1, max_length=200, description="As another reply gave it.")]
SessionId = Annotated[str, Field(min_length=1, max_length=200, description="The host's own name for the session.")]
