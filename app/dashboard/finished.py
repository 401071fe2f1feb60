"""All that a page or a report shows of a job that has succeeded."""

import json
import shlex
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl
from pydantic import Field
from sqlalchemy import select

from app.dashboard.outline import Group, Outline, Table, group_of, outline_of
from app.kinds import KINDS, Envelope
from app.store.accounts import Caller
from app.store.inputs import StoredInputs, StoredTables, stored_result
from app.store.models import Job, Status, StoredNetwork
from app.store.owned import builds_on, find
from app.store.store import Store
from blockfit.analyses.base import Result, Spec
from blockfit.schema import Schema

PAGE_ROWS, PREVIEW_COLUMNS = 20, 14


class RowsWanted(Schema):
    start: int = Field(default=0, ge=0)
    sort: int | None = Field(default=None, ge=0)
    """The place of a column."""
    descending: bool = False
    search: str = Field(default="", max_length=200)


class Preview(NamedTuple):
    head: Table
    n_rows: int
    n_columns: int
    wanted: RowsWanted


@dataclass(frozen=True)
class Finished:
    id: str
    spec: Spec
    finished_at: datetime | None
    result: Result
    outline: Outline
    envelope: Envelope
    table_files: dict[str, Path]
    networks: list[StoredNetwork]
    diagnostics: list["Finished"]

    @property
    def kind_title(self) -> str:
        return KINDS[self.spec.kind].heading

    @property
    def title(self) -> str:
        return self.spec.label or self.kind_title

    @property
    def as_json(self) -> dict[str, Any]:
        return self.result.model_dump() | self.envelope.model_dump()

    @property
    def settings(self) -> Group:
        return group_of("All settings", self.spec)

    @property
    def provenance(self) -> Group:
        return group_of("Provenance", self.envelope.provenance, skip=("network_hash",))

    @cached_property
    def previews(self) -> list[Preview]:
        return [rows_of(name, file, RowsWanted()) for name, file in self.table_files.items()]

    def curl(self, base_url: object) -> str:
        """The command that submits the same job. It leaves out the options that have their defaults."""
        chosen = self.spec.model_dump(exclude_defaults=True)
        spec: dict[str, Any] = {"kind": self.spec.kind, "seed": self.spec.seed}
        spec |= self.spec.model_dump(mode="json", include=set(chosen))
        lines = [
            f"curl {shlex.quote(f'{base_url}v1/jobs')}",
            '-H "Authorization: Bearer $BLOCKFIT_TOKEN"',
            "-H 'Content-Type: application/json' -H 'Prefer: wait=60'",
            f"-d {shlex.quote(json.dumps(spec, ensure_ascii=False))}",
        ]
        return " \\\n  ".join(lines)


def load_finished(store: Store, caller: Caller, job_id: str) -> Finished:
    """With those of its networks and diagnostics that the caller may see."""
    with store.database.snapshot() as session:
        job = find(session, caller, Job, job_id)
        files = StoredTables(store, job).files
        body = stored_result(session, job_id)
        envelope = Envelope(**{name: body[name] for name in Envelope.model_fields})
        built_on = select(StoredNetwork).where(StoredNetwork.id.in_(envelope.provenance.network_hashes))
        networks = list(filter(caller.may_see, session.scalars(built_on)))
        on_it = select(Job).where(builds_on(job_id), Job.fit_id == job_id, Job.status == Status.SUCCEEDED)
        diagnostic_ids = [each.id for each in session.scalars(on_it.order_by(Job.id.desc())) if caller.may_see(each)]
    stored = StoredInputs(store, {job_id}).job(job_id)
    diagnostics = [load_finished(store, caller, id_) for id_ in diagnostic_ids]
    outline = outline_of(stored.result)
    return Finished(
        job_id, stored.spec, job.finished_at, stored.result, outline, envelope, files, networks, diagnostics
    )


def rows_of(name: str, file: Path, wanted: RowsWanted) -> Preview:
    """A search looks for its text in the columns that are shown."""
    whole = pl.scan_parquet(file, glob=False)
    columns = whole.collect_schema().names()
    table = whole.select(pl.nth(range(min(len(columns), PREVIEW_COLUMNS))))
    if wanted.search:
        cells = pl.all().cast(pl.String).str.to_lowercase()
        table = table.filter(pl.any_horizontal(cells.str.contains(wanted.search.lower(), literal=True)))
    n_rows = table.select(pl.len()).collect().item()
    if wanted.sort is not None and wanted.sort < min(len(columns), PREVIEW_COLUMNS):
        table = table.sort(pl.nth(wanted.sort), descending=wanted.descending, nulls_last=True, maintain_order=True)
    rows = table.slice(min(wanted.start, n_rows), PAGE_ROWS).collect()
    return Preview(Table(name, rows.columns, list(map(list, rows.rows()))), n_rows, len(columns), wanted)
