"""The ways in which the service refuses. Each message names the cause and the remedy."""

from typing import Any, ClassVar


class RefusalError(Exception):
    """The API answers with a problem document of this status; a command prints the message."""

    status: ClassVar[int]

    def __init__(self, detail: str, headers: dict[str, str] | None = None, **members: Any) -> None:
        """`members` are further fields of the problem document."""
        super().__init__(detail)
        self.headers, self.members = headers, members


class UnauthorizedError(RefusalError):
    """The token is missing, unknown or revoked."""

    status = 401


class ForbiddenError(RefusalError):
    """The token is read-only, or the action is for the owner or an admin."""

    status = 403


class NotFoundError(RefusalError):
    """There is no such id, or it is someone else's."""

    status = 404


class ConflictError(RefusalError):
    """The present state does not allow it."""

    status = 409


class TooLargeError(RefusalError):
    """The request is past the limit on size, or your storage is full."""

    status = 413


class InvalidError(RefusalError):
    """The data, the formula or an option is at fault."""

    status = 422


class MalformedError(RefusalError):
    """The body is not the JSON that the route takes."""

    status = 422


class TooManyError(RefusalError):
    """Too many requests or queued jobs. Wait as Retry-After says."""

    status = 429


class UnavailableError(RefusalError):
    """A part of the service is down. Try again."""

    status = 503


class DiskFullError(RefusalError):
    """The server's disk is full."""

    status = 507

    def __init__(self, detail: str = "The server's disk is full. Delete networks or jobs, or tell an admin.") -> None:
        super().__init__(detail)


def size_text(n_bytes: float) -> str:
    unit, scale = next((unit for unit in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)) if n_bytes >= unit[1]), ("bytes", 1))
    return f"{n_bytes / scale:,.1f}".removesuffix(".0") + f" {unit}"
