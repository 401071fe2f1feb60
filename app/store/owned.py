"""Who may see, change and delete a network or a job."""

import functools
from collections import Counter
from typing import TypeVar

from sqlalchemy import ColumnElement, Select, bindparam, delete, select
from sqlalchemy.orm import Session

from app.errors import ConflictError, ForbiddenError, NotFoundError
from app.store.accounts import Caller, count_storage
from app.store.models import Job, JobInput, Owned, User
from app.store.store import Store

OwnedT = TypeVar("OwnedT", bound=Owned)


def builds_on(input_id: str) -> ColumnElement[bool]:
    """True of the jobs that build on this network or job, however indirectly."""
    return Job.id.in_(select(JobInput.job_id).filter_by(input_id=input_id))


def find(session: Session, caller: Caller, table: type[OwnedT], id_: str) -> OwnedT:
    """Someone else's id gets the same answer as one that does not exist."""
    row = session.scalar(_by_id(table), {"id": id_})
    if row is None or not caller.may_see(row):
        raise NotFoundError(f"There is no {table.noun} '{id_}' among yours or those shared with the lab.")
    return row


def find_own(session: Session, caller: Caller, table: type[OwnedT], id_: str) -> OwnedT:
    row = find(session, caller, table, id_)
    if row.owner_id != caller.id:
        raise ForbiddenError(f"This {table.noun} is shared for reading. Only {row.owner.name} can change it.")
    return row


def delete_owned(store: Store, caller: Caller, table: type[Owned], id_: str, *, cascade: bool, others: bool) -> None:
    """Delete a network or job and its files; with `cascade` the jobs built on it, and with `others` anyone's."""
    with store.write() as session:
        row = find_own(session, caller, table, id_)
        jobs = session.execute(select(Job.id, Job.owner_id, Job.size_bytes).where(builds_on(id_))).all()
        if jobs and not cascade:
            raise ConflictError(
                f"This {table.noun} is used by {len(jobs):,} jobs. Delete them first, or add ?cascade=true."
            )
        if (foreign := Counter(job.owner_id for job in jobs if job.owner_id != caller.id)) and not others:
            counts = {session.get_one(User, owner_id).name: count for owner_id, count in foreign.most_common()}
            whose = ", ".join(f"{count:,} of {name}'s" for name, count in counts.items())
            raise ConflictError(
                f"This {table.noun} is used by jobs of other users: {whose}. To delete theirs too, add &others=true.",
                jobs_by_owner=counts,
            )
        freed = Counter({row.owner_id: row.size_bytes})
        for job in jobs:
            freed[job.owner_id] += job.size_bytes
        for owner_id, size in freed.items():
            count_storage(session, owner_id, -size)
        session.execute(delete(Job).where(builds_on(id_)), execution_options={"synchronize_session": False})
        session.delete(row)
    store.files.discard([id_, *(job.id for job in jobs)])
    store.job_ended.ring()


@functools.cache
def _by_id(table: type[OwnedT]) -> Select[OwnedT]:
    """Building a statement takes longer than running it, which is why the hot ones are built once."""
    return select(table).where(table.id == bindparam("id"))
