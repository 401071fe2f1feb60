"""What a job finds when it looks up the ids in its spec."""

import io
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import polars as pl
from sqlalchemy.exc import NoResultFound
from sqlalchemy.orm import Session

from app.errors import ConflictError, NotFoundError
from app.kinds import KINDS, RESULT_FORMAT_VERSION, Envelope
from app.store.models import UNFINISHED, Job, Status, StoredResult
from app.store.network_files import read_network
from app.store.specs import whole_spec
from app.store.store import Store
from app.store.survey_files import read_survey
from blockfit.analyses.base import FinishedJob
from blockfit.errors import BlockfitError
from blockfit.mixed.survey import Survey
from blockfit.network.network import Network


class StoredInputs:
    """The networks and jobs with the given ids, and no others. Each is loaded once."""

    def __init__(self, store: Store, ids: set[str]) -> None:
        self._store, self._ids = store, ids
        self._networks: dict[str, Network] = {}
        self._surveys: dict[str, Survey] = {}
        self._jobs: dict[str, FinishedJob] = {}

    def network(self, network_id: str) -> Network:
        if network_id not in self._networks:
            with _still_there(network_id):
                self._networks[network_id] = read_network(self._store.files.networks / self._allowed(network_id))
        return self._networks[network_id]

    def survey(self, survey_id: str) -> Survey:
        if survey_id not in self._surveys:
            self._surveys[survey_id] = read_survey(self._store.files.networks / self._allowed(survey_id))
        return self._surveys[survey_id]

    def job(self, job_id: str) -> FinishedJob:
        if job_id not in self._jobs:
            with _still_there(job_id), self._store.read() as session:
                job = session.get_one(Job, self._allowed(job_id))
                body, spec = stored_result(session, job_id), whole_spec(session, job)
            if body["format_version"] != RESULT_FORMAT_VERSION:
                raise BlockfitError(f"Job '{job_id}' is stored in format {body['format_version']}. Upgrade Blockfit.")
            own = {name: value for name, value in body.items() if name not in {"kind", *Envelope.model_fields}}
            result = KINDS[job.kind].result.model_validate(own)
            self._jobs[job_id] = FinishedJob(spec, result, StoredTables(self._store, job))
        return self._jobs[job_id]

    def _allowed(self, id_: str) -> str:
        if id_ not in self._ids:
            raise NotFoundError(f"'{id_}' is not among the job's inputs.")
        return id_


class StoredTables(Mapping[str, pl.DataFrame]):
    """The tables of a job that has succeeded, read when asked for."""

    def __init__(self, store: Store, job: Job) -> None:
        require_success(job)
        folder = store.files.tables(job.id, job.attempt_id)
        self.files = {file.stem: file for file in sorted(folder.glob("*.parquet"))}

    def __getitem__(self, name: str) -> pl.DataFrame:
        return pl.read_parquet(self.files[name], glob=False)

    def __contains__(self, name: object) -> bool:
        return name in self.files

    def __iter__(self) -> Iterator[str]:
        return iter(self.files)

    def __len__(self) -> int:
        return len(self.files)


@contextmanager
def _still_there(id_: str) -> Iterator[None]:
    try:
        yield
    except (FileNotFoundError, NoResultFound):
        raise NotFoundError(f"'{id_}' has just been deleted, or its files are missing from the data folder.") from None


def write_tables(tables: Mapping[str, pl.DataFrame], folder: Path) -> None:
    for name, table in tables.items():
        # Through memory, so that a full disk is an OSError rather than one of Polars' own.
        version = {"blockfit_format_version": str(RESULT_FORMAT_VERSION)}
        table.write_parquet(buffer := io.BytesIO(), compression="snappy", statistics=False, metadata=version)
        (folder / f"{name}.parquet").write_bytes(buffer.getbuffer())


def stored_result(session: Session, job_id: str) -> dict[str, Any]:
    return json.loads(session.get_one(StoredResult, job_id).body)


def require_success(job: Job) -> None:
    if job.status in UNFINISHED:
        raise ConflictError(f"Job '{job.id}' is still {job.status}. Wait for it with the header 'Prefer: wait=60'.")
    if job.status != Status.SUCCEEDED:
        reason = f"failed. {job.error['detail']}" if job.error else "was canceled."
        raise ConflictError(f"Job '{job.id}' has no result, because it {reason}")
