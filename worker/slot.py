"""A child of the pool. Woken by a message, it runs jobs until there is none that it may take."""

import functools
import gc
import json
import logging
import os
import platform
import time
from collections.abc import Callable
from importlib.metadata import version
from typing import Any

from sqlalchemy import bindparam, select, update
from sqlalchemy.orm import Session

from app.broker import Broker
from app.errors import InvalidError, RefusalError
from app.kinds import KINDS, RESULT_FORMAT_VERSION, Envelope, Provenance
from app.processes import growing_at_most
from app.store import endings, queue
from app.store.accounts import require_storage
from app.store.checking import forecast
from app.store.database import OUTAGES
from app.store.inputs import StoredInputs, write_tables
from app.store.models import Attempt, Cause, Job, JobInput, StoredData, Worker
from app.store.specs import whole_spec
from app.store.store import Store
from app.version import VERSION
from blockfit.analyses.base import FinishedJob, Outcome
from blockfit.errors import BlockfitError
from worker.patience import patiently, write_patiently
from worker.progress import JobProgress
from worker.sharing import Stop

Ending = Callable[[Session, Job], None]

VERSIONS = {
    "blockfit": VERSION,
    "python": platform.python_version(),
    **{library: version(library) for library in ("numpy", "scipy", "numba", "polars", "igraph")},
}
_INPUTS = (
    select(JobInput.input_id, StoredData.content_hash)
    .outerjoin(StoredData, StoredData.id == JobInput.input_id)
    .where(JobInput.job_id == bindparam("job_id"))
)
_HELD = select(Attempt).where(Attempt.worker_id == bindparam("worker_id"), Attempt.pid == bindparam("pid"))

log = logging.getLogger(__name__)


class Slot:
    def __init__(self, store: Store, broker: Broker, worker_id: str) -> None:
        self._store, self._broker, self._worker_id = store, broker, worker_id

    def report_ready(self) -> None:
        ready = update(Worker).filter_by(id=self._worker_id).values(warmed_up=Worker.warmed_up + 1)
        write_patiently(self._store, lambda session: session.execute(ready))

    def work(self) -> None:
        while claimed := write_patiently(self._store, self._claim):
            self._attempt(*claimed)
            gc.collect()  # cycles may hold large arrays. It is quick, as all that was imported is frozen

    def _claim(self, session: Session) -> tuple[Attempt, Job] | None:
        # This process holds nothing now, so any such row is of a claim whose answer was lost with the connection.
        for unheard in session.scalars(_HELD, {"worker_id": self._worker_id, "pid": os.getpid()}).all():
            if (job := endings.release(session, unheard)) and not unheard.helper:
                endings.put_back(job)
        return queue.claim(session, self._store.settings, self._worker_id, os.getpid())

    def _attempt(self, attempt: Attempt, job: Job) -> None:
        started = time.monotonic()
        ending: Ending
        try:
            ending = self._run(attempt, job)
        except (Stop, *OUTAGES):
            ending = _leave if attempt.helper else _try_again
        except Exception as error:
            ending = _give_up_helping if attempt.helper else _failure(error, job)

        def end(session: Session) -> str:
            if wanted := endings.release(session, attempt):
                ending(session, wanted)
            return wanted.status if wanted else "not wanted"

        try:
            status = write_patiently(self._store, end)
        except Exception as error:  # the database refuses the result, and the job must not stay running
            ending = _give_up_helping if attempt.helper else _failure(error, job)
            status = write_patiently(self._store, end)
        self._store.job_ended.ring()
        patiently(lambda: endings.tidy(self._store, job.id))
        about = {"job": job.id, "kind": job.kind, "attempt": attempt.id, "helper": attempt.helper, "status": status}
        log.info("attempt ended", extra={**about, "seconds": round(time.monotonic() - started, 3)})

    def _run(self, attempt: Attempt, job: Job) -> Ending:
        with self._store.read() as session:
            require_storage(session, self._store.settings, job.owner_id)
            rows = session.connection().execute(_INPUTS, {"job_id": job.id}).all()
            analysis, spec = KINDS[job.kind], whole_spec(session, job)
        inputs = StoredInputs(self._store, {id_ for id_, _ in rows})
        with JobProgress(self._store, self._broker, attempt) as progress:
            if not (job.checked or attempt.helper):
                progress.report("checking", 0)
                with growing_at_most(self._store.settings.max_job_memory_bytes):
                    forecast(spec, inputs, self._store.settings)
            outcome = analysis.run(spec, inputs, progress)
            if attempt.helper:
                return _leave
            progress.report("saving", 0)
            table_bytes = self._save_tables(attempt, outcome)
        hashes = {id_: content_hash for id_, content_hash in rows if content_hash}
        provenance = Provenance(
            seed=spec.seed,
            versions=VERSIONS,
            network_hash=next(iter(hashes.values())) if len(hashes) == 1 else None,
            network_hashes=hashes,
            seconds=progress.seconds_by_stage(),
        )
        plots = list(analysis.plots(FinishedJob(spec, outcome.result, outcome.tables)))
        envelope = Envelope(
            format_version=RESULT_FORMAT_VERSION, tables=list(outcome.tables), plots=plots, provenance=provenance
        )
        fields = {"kind": job.kind, **outcome.result.model_dump(mode="json"), **envelope.model_dump()}
        body = json.dumps(fields, allow_nan=False, separators=(",", ":"))
        return functools.partial(endings.succeed, body=body, table_bytes=table_bytes, is_fit=analysis.role == "fit")

    def _save_tables(self, attempt: Attempt, outcome: Outcome[Any]) -> int:
        if not outcome.tables:
            return 0
        with self._store.files.scratch() as scratch:
            write_tables(outcome.tables, scratch)
            return self._store.files.keep(scratch, self._store.files.tables(attempt.job_id, attempt.id))


def _leave(session: Session, job: Job) -> None:
    """A helper has no say in how the job ends."""


def _give_up_helping(session: Session, job: Job) -> None:
    """If the fault is the job's own, the leading attempt will meet it too, and report it."""
    job.helpers_lost += 1


def _try_again(session: Session, job: Job) -> None:
    endings.put_back(job)


def _failure(error: Exception, job: Job) -> Ending:
    if isinstance(error, BlockfitError | InvalidError):
        cause, detail = Cause.INPUT, str(error)
    elif isinstance(error, RefusalError):
        cause, detail = Cause.STORAGE, str(error)
    elif isinstance(error, MemoryError):
        cause, detail = Cause.MEMORY, "The job ran out of memory. Use a smaller network, model or number of draws."
    else:
        log.error("job failed", exc_info=error, extra={"job": job.id})
        cause = Cause.BUG
        detail = f"Blockfit failed with an unexpected {type(error).__name__}. The worker's log has the details."
    return functools.partial(endings.fail, cause=cause, detail=detail)
