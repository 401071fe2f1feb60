"""All that a page or a report shows of a job that has succeeded."""

import json
import shlex
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl
from sqlalchemy import select

from app.dashboard.outline import Group, Outline, Table, group_of, outline_of
from app.kinds import KINDS, Envelope
from app.store.accounts import Caller
from app.store.inputs import StoredInputs, StoredTables, stored_result
from app.store.models import Job, Status, StoredNetwork
from app.store.owned import builds_on, find
from app.store.store import Store
from blockfit.analyses.base import Spec

PREVIEW_ROWS, PREVIEW_COLUMNS = 8, 12
ROWS_SHOWN_WHOLE = 25


class Preview(NamedTuple):
    head: Table
    n_rows: int
    n_columns: int


@dataclass(frozen=True)
class Finished:
    id: str
    spec: Spec
    finished_at: datetime | None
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
    def settings(self) -> Group:
        return group_of("All settings", self.spec)

    @property
    def provenance(self) -> Group:
        return group_of("Provenance", self.envelope.provenance, skip=("network_hash",))

    @cached_property
    def previews(self) -> list[Preview]:
        return [_preview(name, file) for name, file in self.table_files.items()]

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
    return Finished(job_id, stored.spec, job.finished_at, outline, envelope, files, networks, diagnostics)


def _preview(name: str, file: Path) -> Preview:
    table = pl.scan_parquet(file, glob=False)
    n_rows = table.select(pl.len()).collect().item()
    head = table.head(n_rows if n_rows <= ROWS_SHOWN_WHOLE else PREVIEW_ROWS).collect()
    shown = Table(name, head.columns[:PREVIEW_COLUMNS], [list(row[:PREVIEW_COLUMNS]) for row in head.rows()])
    return Preview(shown, n_rows, head.width)
