"""The kinds of job, and checking a spec without queueing it."""

import functools
from typing import Annotated, Any

from anyio import to_thread
from fastapi import Body
from pydantic import Field, TypeAdapter, ValidationError

from app.api.context import Context, Who
from app.api.conventions import v1_router
from app.api.problems import MOST_FAULTS, explain
from app.api.routes.jobs import EXAMPLES
from app.errors import ConflictError, InvalidError, NotFoundError
from app.kinds import KINDS, any_spec
from app.store.submission import checked
from blockfit.errors import BlockfitError
from blockfit.schema import Schema

router = v1_router("jobs")

_SPECS: TypeAdapter[Any] = TypeAdapter(any_spec())


class KindView(Schema):
    kind: str
    title: str
    summary: str
    role: str
    """`fit`, `diagnostic` or `other`."""
    draws_networks: bool
    """Whether a job's draws can be kept as networks."""
    spec_schema: dict[str, Any]
    """The JSON schema of its spec. `x-refers` marks ids, `x-names` attributes, and `x-shown` the common options."""


class Fault(Schema):
    field: str | None = None
    """The field of the spec that is at fault, where that is known."""
    detail: str


class Verdict(Schema):
    faults: list[Fault] = Field(default_factory=list)
    """Why the job would be refused. Empty if it would be queued."""
    seconds: float | None = None
    """A rough forecast of its time."""
    memory_bytes: float | None = None


@router.get("/kinds")
def list_kinds(_: Who) -> list[KindView]:
    """Every kind of job, with the schema of its spec."""
    return _kinds()


@router.post("/jobs/check")
async def check_job(
    spec: Annotated[dict[str, Any], Body(openapi_examples=EXAMPLES)], services: Context, caller: Who
) -> Verdict:
    """Check a spec as submitting it would, and queue nothing. The answer is 200 for a faulty spec too."""
    try:
        parsed = _SPECS.validate_python(spec)
        _, cost = await to_thread.run_sync(checked, services.store, caller, parsed, limiter=services.checking)
    except ValidationError as error:
        return Verdict(faults=[_fault(fault) for fault in error.errors()[:MOST_FAULTS]])
    except (BlockfitError, InvalidError, NotFoundError, ConflictError) as refusal:
        return Verdict(faults=[Fault(detail=str(refusal))])
    return Verdict(seconds=cost.seconds, memory_bytes=cost.memory_bytes)


@functools.cache
def _kinds() -> list[KindView]:
    return [
        KindView(
            kind=name,
            title=kind.heading,
            summary=kind.summary,
            role=kind.role,
            draws_networks=kind.drawn_network is not None,
            spec_schema=kind.spec.model_json_schema(),
        )
        for name, kind in KINDS.items()
    ]


def _fault(fault: Any) -> Fault:
    kind, *path = fault["loc"] or [None]
    detail = explain(fault, path, KINDS[kind].spec if kind else None)
    return Fault(field=str(path[0]) if path else None, detail=detail)
