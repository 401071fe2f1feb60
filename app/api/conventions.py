"""What the routes have in common: JSON bodies, names, ETags and paging."""

import hashlib
import unicodedata
from collections.abc import Callable, Coroutine, Sequence
from typing import Annotated, Any, Generic, NamedTuple, TypeVar

from fastapi import APIRouter, Header, Request, Response
from fastapi.routing import APIRoute
from pydantic import AfterValidator, BaseModel, Field
from pydantic_core import from_json

from app.api.problems import documented
from app.errors import (
    DiskFullError,
    ForbiddenError,
    InvalidError,
    NotFoundError,
    TooLargeError,
    TooManyError,
    UnauthorizedError,
    UnavailableError,
    size_text,
)
from blockfit.schema import Schema

Item = TypeVar("Item")


def _visible(name: str) -> str:
    if not any(unicodedata.category(character)[0] in "LNPS" for character in name):
        raise ValueError("a name needs a letter, a digit or a sign")
    return name.strip()


Name = Annotated[str, Field(min_length=1, max_length=200, pattern=r"^[^\x00-\x1f\x7f]+$"), AfterValidator(_visible)]
IfNoneMatch = Annotated[str, Header(description="The ETag of the copy that you have. If it is current, 304.")]
NOT_MODIFIED: dict[int | str, dict[str, Any]] = {304: {"description": "The copy that you have is current."}}
MOST_JSON_BYTES = 100_000  # that the API reads itself, which holds up every other request


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    next_cursor: str | None


class Paging(Schema):
    limit: int = Field(default=50, ge=1, le=500)
    cursor: str = Field(default="", max_length=100)
    """The `next_cursor` of the page before."""

    def after(self, rows: Sequence[Any]) -> str | None:
        """The next cursor of a list that is in the order of its ids."""
        return rows[-1].id if len(rows) == self.limit else None


class Deletion(Schema):
    cascade: bool = False
    """Delete the jobs that build on it too."""
    others: bool = False
    """With `cascade`, delete other users' jobs too."""


class _StrictJsonRequest(Request):
    async def json(self) -> Any:
        """Unlike Python's parser, this one refuses NaN, half a character, and nesting without end."""
        if len(body := await self.body()) > MOST_JSON_BYTES:
            raise TooLargeError(f"This route takes a body of at most {size_text(MOST_JSON_BYTES)}.")
        return from_json(body, allow_inf_nan=False)


class RawJson(NamedTuple):
    content: bytes


class _RawJsonRequest(Request):
    async def json(self) -> RawJson:
        return RawJson(await self.body())


class _Route(APIRoute):
    request_class: type[Request] = _StrictJsonRequest

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handler = super().get_route_handler()

        async def handle(request: Request) -> Response:
            return await handler(self.request_class(request.scope, request.receive))

        return handle


class _RawRoute(_Route):
    request_class = _RawJsonRequest


def v1_router(tag: str, *, raw_json: bool = False) -> APIRouter:
    """With `raw_json`, its routes get a body of JSON unread, as `RawJson`."""
    refusals = (UnauthorizedError, ForbiddenError, NotFoundError, TooLargeError, InvalidError, TooManyError)
    responses = documented(*refusals, UnavailableError, DiskFullError)
    return APIRouter(prefix="/v1", tags=[tag], responses=responses, route_class=_RawRoute if raw_json else _Route)


def json_response(body: str, if_none_match: str = "", status: int = 200, **headers: str) -> Response:
    etag = f'"{hashlib.blake2b(body.encode(), digest_size=12).hexdigest()}"'
    headers = {"ETag": etag, "Cache-Control": "private, no-cache", **headers}
    if etag in if_none_match or if_none_match == "*":
        return Response(status_code=304, headers=headers)
    return Response(body, status, headers, "application/json")
