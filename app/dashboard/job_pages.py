"""A job's page and its report. They are written in the sandbox, since a spec or a result may have megabytes."""

from typing import Any, NamedTuple

from app.dashboard.finished import RowsWanted, load_finished, rows_of
from app.dashboard.rendering import render
from app.errors import NotFoundError
from app.store.accounts import Caller
from app.store.inputs import StoredTables
from app.store.models import Job
from app.store.owned import find
from app.store.store import store_of_sandbox

WRITING = "Writing the page {}. The job's result and tables can still be downloaded."


class Image(NamedTuple):
    url: str = ""
    problem: str = ""


def job_page(template: str, caller: Caller, job_id: str, values: dict[str, Any]) -> str:
    return render(template, job=load_finished(store_of_sandbox(), caller, job_id), **values)


def table_page(caller: Caller, job_id: str, name: str, wanted: RowsWanted) -> str:
    store = store_of_sandbox()
    with store.read() as session:
        files = StoredTables(store, find(session, caller, Job, job_id)).files
    if name not in files:
        raise NotFoundError(f"The job has no table '{name}'.")
    return render("rows.html", preview=rows_of(name, files[name], wanted), in_report=False)


def plots_of_report(caller: Caller, job_id: str) -> list[tuple[str, str]]:
    """Each as its job's id and its name: all of the job's own, and the first of each diagnostic."""
    job = load_finished(store_of_sandbox(), caller, job_id)
    plots = [(job.id, name) for name in job.envelope.plots]
    return plots + [(diagnostic.id, name) for diagnostic in job.diagnostics for name in diagnostic.envelope.plots[:1]]
