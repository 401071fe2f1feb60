"""Every error as an RFC 9457 problem document."""

import functools
import logging
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from app.errors import DiskFullError, InvalidError, RefusalError, UnavailableError
from app.faults import MOST_FAULTS, explain
from app.store.database import OUTAGES, is_full, log_outage
from app.store.files import NO_ROOM
from blockfit.errors import BlockfitError
from blockfit.network.reading.questions import Question

MEDIA_TYPE = "application/problem+json"

log = logging.getLogger(__name__)


class Problem(BaseModel):
    """An RFC 9457 problem document."""

    type: str = "about:blank"
    title: str
    status: int
    detail: str
    question: Question | None = None
    """Where a file could be read in several ways: the rows in doubt, and the fields that choose each way."""
    jobs_by_owner: dict[str, int] | None = None
    """Where other users' jobs stop a deletion: how many each has."""


def documented(*refusals: type[RefusalError]) -> dict[int | str, dict[str, Any]]:
    """The `responses` of a route that may refuse in these ways."""
    content = {MEDIA_TYPE: {"schema": _schema()}}
    return {refusal.status: {"description": refusal.__doc__, "content": content} for refusal in refusals}


@functools.cache
def _schema() -> dict[str, Any]:
    """With its parts in place, since references within it would be looked up at the top of the OpenAPI document."""
    schema = Problem.model_json_schema()
    parts = schema.pop("$defs")

    def whole(node: Any) -> Any:
        if isinstance(node, dict) and "$ref" in node:
            return whole(parts[node["$ref"].rpartition("/")[2]])
        if isinstance(node, dict):
            return {name: whole(value) for name, value in node.items()}
        return list(map(whole, node)) if isinstance(node, list) else node

    return whole(schema)


def problem_for(error: Exception, request: Request) -> Response:
    if isinstance(error, RequestValidationError):
        error = InvalidError(" ".join(_explain(fault, request) for fault in error.errors()[:MOST_FAULTS]))
    elif isinstance(error, BlockfitError):
        error = InvalidError(str(error), question=getattr(error, "question", None))
    elif isinstance(error, HTTPException):
        if isinstance(error.__cause__, RefusalError | OSError):  # FastAPI wraps what stops it from reading a body
            return problem_for(error.__cause__, request)
        if error.status_code != HTTPStatus.BAD_REQUEST:
            return _problem(error.status_code, f"{error.detail}. The routes are described at /docs.", error.headers)
        error = InvalidError(f"The request's body is malformed: {error.__cause__ or error.detail}")
    elif is_full(error) or (isinstance(error, OSError) and error.errno in NO_ROOM):
        error = DiskFullError()
    elif isinstance(error, OUTAGES):
        log_outage(error)
        error = UnavailableError("The database is out of reach. Try again in a moment.", {"Retry-After": "2"})
    if isinstance(error, RefusalError):
        return _problem(error.status, str(error), error.headers, **error.members)
    log.error("request failed", exc_info=error)
    return _problem(500, "Blockfit failed unexpectedly. The server's log has the details.", None)


def answer_with_problems(api: FastAPI) -> None:
    """Replace FastAPI's own two handlers. Every other exception reaches the gate."""

    async def handle(request: Request, error: Exception) -> Response:
        return problem_for(error, request)

    api.add_exception_handler(RequestValidationError, handle)
    api.add_exception_handler(HTTPException, handle)


def _problem(status: int, detail: str, headers: Any, **members: Any) -> Response:
    text = detail.encode(errors="replace").decode()
    problem = Problem(title=HTTPStatus(status).phrase, status=status, detail=text, **members)
    return Response(problem.model_dump_json(exclude_none=True), status, headers, MEDIA_TYPE)


def _explain(fault: dict[str, Any], request: Request) -> str:
    source, *path = fault["loc"]
    route = request.scope["route"]
    fields = route.dependant.body_params if source == "body" else route.dependant.query_params
    model = fields[0].field_info.annotation if fields else None
    return explain(fault, path, model)
