"""Pages of the networks and jobs that a user may see, as quick with 100,000 rows as with 100.

A list is a few queries that each follow an index in order, and are then merged. With OR or IN in their place, the
database would sort all of a user's rows to find the first page.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import Select, func, literal, select, tuple_
from sqlalchemy.orm import Session

from app.errors import InvalidError
from app.store.accounts import Caller
from app.store.models import DataT, Job, JobInput, Owned, Status
from app.store.owned import OwnedT, builds_on


@dataclass(frozen=True)
class Listing:
    """One page. Each method returns its rows and the next cursor."""

    session: Session
    caller: Caller
    limit: int
    cursor: str

    def data(self, table: type[DataT]) -> tuple[list[DataT], str | None]:
        return self._newest_first([select(table).where(visible) for visible in self._visible(table)], table.id)

    def jobs(
        self, conditions: Sequence[Any], network_id: str | None, statuses: Sequence[Status] = ()
    ) -> tuple[list[Job], str | None]:
        query, (own, shared) = select(Job).where(*conditions), self._visible(Job)
        if network_id is None:
            queries = [query.where(Job.status == status) for status in set(statuses)] or [query]
            return self._newest_first([each.where(visible) for each in queries for visible in (own, shared)], Job.id)
        wanted = (own | shared) & Job.status.in_(statuses or list(Status))
        # COALESCE hides the jobs' own indexes from the planner, so that it follows the network's, which is in order.
        query = query.join(JobInput).where(JobInput.input_id == network_id, func.coalesce(wanted, False))
        return self._newest_first([query], JobInput.job_id)

    def changed_jobs(
        self, since: datetime, conditions: Sequence[Any], network_id: str | None, statuses: Sequence[Status]
    ) -> tuple[list[Job], str | None]:
        """The oldest change first, so that a job that changes during the paging is met again."""
        query = select(Job).where(Job.updated_at > since, *conditions).order_by(Job.updated_at, Job.id)
        if network_id is not None:
            query = query.where(builds_on(network_id))
        if statuses:
            query = query.where(Job.status.in_(statuses))
        if self.cursor:
            time, _, job_id = self.cursor.partition("_")
            try:
                after = literal(datetime.strptime(f"{time}Z", "%Y%m%dT%H%M%S%f%z"), Job.updated_at.type)
            except ValueError:
                raise InvalidError("The cursor is not from this list. Pass `next_cursor` as it came.") from None
            query = query.where(tuple_(Job.updated_at, Job.id) > tuple_(after, literal(job_id, Job.id.type)))
        queries = [query.where(visible) for visible in self._visible(Job)]
        return self._merged(queries, lambda job: f"{job.updated_at:%Y%m%dT%H%M%S%f}_{job.id}", reverse=False)

    def _visible(self, table: type[Owned]) -> tuple[Any, Any]:
        return table.owner_id == self.caller.id, table.shared

    def _newest_first(self, queries: list[Select[OwnedT]], id_column: Any) -> tuple[list[OwnedT], str | None]:
        older = [id_column < self.cursor] if self.cursor else []
        ordered = [query.where(*older).order_by(id_column.desc()) for query in queries]
        return self._merged(ordered, lambda row: row.id, reverse=True)

    def _merged(
        self, queries: list[Select[OwnedT]], cursor_of: Callable[[OwnedT], str], *, reverse: bool
    ) -> tuple[list[OwnedT], str | None]:
        found = {row for query in queries for row in self.session.scalars(query.limit(self.limit + 1))}
        page = sorted(found, key=cursor_of, reverse=reverse)[: self.limit]
        return page, cursor_of(page[-1]) if len(found) > self.limit else None
