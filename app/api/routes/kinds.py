"""The kinds of job, and checking a spec without queueing it."""

import functools
from typing import Any

from pydantic import Field

from app.api.checker import DraftBody
from app.api.context import Context, Who
from app.api.conventions import v1_router
from app.errors import ConflictError, InvalidError, NotFoundError
from app.faults import Fault
from app.kinds import KINDS
from app.store.checking import FaultySpecError
from blockfit.analyses.base import Analysis
from blockfit.errors import BlockfitError
from blockfit.schema import Schema

router = v1_router("jobs", raw_json=True)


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
    start: dict[str, str]
    """What a form starts from: "auto", wherever the kind's first example sets a field that takes it."""


class Verdict(Schema):
    faults: list[Fault] = Field(default_factory=list)
    """Why the job would be refused. Empty if it would be queued."""
    complete: bool = True
    """False if the job is too large to check here. It would be queued, and checked by the worker that takes it."""
    seconds: float | None = None
    """A rough forecast of its time."""
    memory_bytes: float | None = None


@router.get("/kinds")
def list_kinds(_: Who) -> list[KindView]:
    """Every kind of job, with the schema of its spec."""
    return _kinds()


@router.post("/jobs/check")
async def check_job(spec: DraftBody, services: Context, caller: Who) -> Verdict:
    """Check a spec as submitting it would, and queue nothing. The answer is 200 for a faulty spec too."""
    try:
        cost = (await services.checker.check(caller, spec)).cost
    except FaultySpecError as error:
        return Verdict(faults=error.faults)
    except (BlockfitError, InvalidError, NotFoundError, ConflictError) as refusal:
        return Verdict(faults=[Fault(detail=str(refusal))])
    return Verdict(seconds=cost.seconds, memory_bytes=cost.memory_bytes) if cost else Verdict(complete=False)


def _start(kind: Analysis[Any, Any]) -> dict[str, str]:
    fields = {name: kind.spec.model_fields[name] for example in kind.examples[:1] for name in example}
    unset = {name: about for name, about in fields.items() if about.is_required() or about.default is None}
    return {name: "auto" for name, about in unset.items() if "'auto'" in str(about.annotation)}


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
            start=_start(kind),
        )
        for name, kind in KINDS.items()
    ]
