"""How a spec is stored. A job's row is read all the time, so a spec with long fields is kept whole beside it."""

import json
from typing import Any, NamedTuple, Self

from sqlalchemy.orm import Session

from app.kinds import spec_of
from app.store.models import Job, LongSpec
from blockfit.analyses.base import Spec

LONGEST_FIELD = 16_000  # characters of JSON


class StoredSpec(NamedTuple):
    short: dict[str, Any]
    omitted: list[str]
    text: str

    @classmethod
    def of(cls, spec: Spec) -> Self:
        fields = spec.model_dump(mode="json")
        omitted = [name for name, value in fields.items() if len(json.dumps(value)) > LONGEST_FIELD]
        return cls({name: value for name, value in fields.items() if name not in omitted}, omitted, json.dumps(fields))


def spec_text(session: Session, job: Job) -> str:
    return session.get_one(LongSpec, job.id).body if job.omitted else json.dumps(job.spec)


def relabel(session: Session, job: Job, label: str | None) -> None:
    job.spec = job.spec | {"label": label}
    if job.omitted:
        whole = session.get_one(LongSpec, job.id)
        whole.body = json.dumps(json.loads(whole.body) | {"label": label})


def whole_spec(session: Session, job: Job) -> Spec:
    return spec_of(json.loads(spec_text(session, job)) if job.omitted else job.spec)
