"""Every error that graphmem raises. Each has a stable code, an HTTP status, and a message that says what to do."""

from typing import Any, ClassVar


class GraphmemError(Exception):
    """The root of the tree. `extra` holds the further fields of the HTTP problem, such as `gate` or `current`."""

    code: ClassVar[str] = "error"
    status: ClassVar[int] = 500

    def __init__(self, detail: str, /, **extra: Any) -> None:
        super().__init__(detail)
        self.detail = detail
        self.extra = extra

    def problem(self) -> dict[str, Any]:
        """This error as RFC 9457 problem details."""
        title = self.code.replace("_", " ").capitalize()
        head = {"type": f"urn:graphmem:{self.code}", "title": title, "status": self.status, "code": self.code}
        return {**head, "detail": self.detail, **self.extra}

    @classmethod
    def from_problem(cls, problem: dict[str, Any]) -> "GraphmemError":
        """The error that a server described."""
        family = [cls]
        for member in family:
            family.extend(member.__subclasses__())
        kind = next((member for member in family if member.code == problem.get("code")), cls)
        extra = {key: value for key, value in problem.items() if key not in kind("").problem()}
        return kind(str(problem.get("detail", "")), **extra)


class Unauthorized(GraphmemError):
    """The token is missing, unknown or revoked."""

    code, status = "unauthorized", 401


class Forbidden(GraphmemError):
    """The caller's role or scopes do not allow this."""

    code, status = "forbidden", 403


class NotFound(GraphmemError):
    """Nothing of that name is visible to the caller."""

    code, status = "not_found", 404


class Conflict(GraphmemError):
    """The request does not fit what is stored now."""

    code, status = "conflict", 409


class StaleVersion(Conflict):
    """The write would replace text that its session has not seen. `extra["current"]` holds what is there now."""

    code = "stale_version"


class TooLarge(GraphmemError):
    """The input is past a stated limit."""

    code, status = "too_large", 413


class InvalidInput(GraphmemError):
    """The input cannot be used as it is."""

    code, status = "invalid_input", 422


class Ambiguous(InvalidInput):
    """A name fits several pages. `extra["candidates"]` lists their slugs."""

    code = "ambiguous"


class Refused(InvalidInput):
    """The write gate said no. `extra["gate"]` holds its decision."""

    code = "refused"


class Unavailable(GraphmemError):
    """The store or the server cannot be reached or used."""

    code, status = "unavailable", 503


class ModelUnavailable(Unavailable):
    """The embedding model cannot be loaded."""

    code = "model_unavailable"


class RateLimited(Unavailable):
    """The agent calls too often. `extra["retry_after"]` holds the seconds to wait."""

    code, status = "rate_limited", 429
