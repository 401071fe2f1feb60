"""What the routes have in common: JSON bodies, names, ETags and pages."""

import hashlib
from collections.abc import Callable, Coroutine, Sequence
from datetime import datetime
from typing import Annotated, Any, Generic, TypeVar

from fastapi import APIRouter, Header, Request, Response
from fastapi.routing import APIRoute
from pydantic import BaseModel, Field
from pydantic_core import from_json
from sqlalchemy import Select, literal, select, tuple_
from sqlalchemy.orm import Session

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
)
from app.store.accounts import Caller
from app.store.models import Job
from app.store.owned import OwnedT
from blockfit.schema import Schema

Item = TypeVar("Item")

Name = Annotated[str, Field(min_length=1, max_length=200, pattern=r"^[^\x00-\x1f\x7f]+$")]
IfNoneMatch = Annotated[str, Header(description="The ETag of the copy that you have. If it is current, 304.")]
NOT_MODIFIED: dict[int | str, dict[str, Any]] = {304: {"description": "The copy that you have is current."}}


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
        return from_json(await self.body(), allow_inf_nan=False)


class _Route(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handler = super().get_route_handler()

        async def strictly(request: Request) -> Response:
            return await handler(_StrictJsonRequest(request.scope, request.receive))

        return strictly


def v1_router(tag: str) -> APIRouter:
    refusals = (UnauthorizedError, ForbiddenError, NotFoundError, TooLargeError, InvalidError, TooManyError)
    responses = documented(*refusals, UnavailableError, DiskFullError)
    return APIRouter(prefix="/v1", tags=[tag], responses=responses, route_class=_Route)


def json_response(body: str, if_none_match: str = "", status: int = 200, **headers: str) -> Response:
    etag = f'"{hashlib.blake2b(body.encode(), digest_size=12).hexdigest()}"'
    headers = {"ETag": etag, "Cache-Control": "private, no-cache", **headers}
    if etag in if_none_match or if_none_match == "*":
        return Response(status_code=304, headers=headers)
    return Response(body, status, headers, "application/json")


def newest_first(
    session: Session, caller: Caller, table: type[OwnedT], paging: Paging, *conditions: Any
) -> tuple[Sequence[OwnedT], str | None]:
    """A page of the rows that the caller may see, and the next cursor."""
    query = select(table).where(*conditions).order_by(table.id.desc())
    if paging.cursor:
        query = query.where(table.id < paging.cursor)
    rows = sorted(_visible(session, caller, table, query, paging), key=lambda row: row.id, reverse=True)
    return rows[: paging.limit], rows[paging.limit - 1].id if len(rows) > paging.limit else None


def in_order_of_change(
    session: Session, caller: Caller, paging: Paging, *conditions: Any
) -> tuple[Sequence[Job], str | None]:
    """The same for jobs, oldest change first, so that one that changes during the paging is met again."""
    query = select(Job).where(*conditions).order_by(Job.updated_at, Job.id)
    if paging.cursor:
        time, _, job_id = paging.cursor.partition("_")
        try:
            after = literal(datetime.strptime(f"{time}Z", "%Y%m%dT%H%M%S%f%z"), Job.updated_at.type)
        except ValueError:
            raise InvalidError("The cursor is not from this list. Pass `next_cursor` as it came.") from None
        query = query.where(tuple_(Job.updated_at, Job.id) > tuple_(after, literal(job_id, Job.id.type)))
    jobs = sorted(_visible(session, caller, Job, query, paging), key=lambda job: (job.updated_at, job.id))
    page = jobs[: paging.limit]
    return page, f"{page[-1].updated_at:%Y%m%dT%H%M%S%f}_{page[-1].id}" if len(jobs) > len(page) else None


def _visible(
    session: Session, caller: Caller, table: type[OwnedT], query: Select[OwnedT], paging: Paging
) -> set[OwnedT]:
    # Each half follows an index in order. With OR, the database would sort all of the user's rows.
    halves = (table.owner_id == caller.id, table.shared)
    return {row for half in halves for row in session.scalars(query.where(half).limit(paging.limit + 1))}
