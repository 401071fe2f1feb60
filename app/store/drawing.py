"""Drawing a stored job's plots."""

import functools
import json

from sqlalchemy import select

from app.errors import NotFoundError
from app.kinds import KINDS
from app.settings import get_settings
from app.store.accounts import Caller
from app.store.inputs import StoredInputs, require_success
from app.store.models import Job, JobInput, StoredData, StoredResult
from app.store.owned import find
from app.store.store import Store
from blockfit.errors import suggestion
from blockfit.plots.canvas import Format, render


def plot_inputs(store: Store, caller: Caller, job_id: str, name: str) -> set[str]:
    """If the job has that plot: its id, and those of its inputs that the caller may see."""
    with store.read() as session:
        require_success(find(session, caller, Job, job_id))
        plots = json.loads(session.get_one(StoredResult, job_id).body)["plots"]
        if name not in plots:
            raise NotFoundError(f"The job has no plot '{name}'. {suggestion(name, plots)}")
        ids = select(JobInput.input_id).filter_by(job_id=job_id)
        rows = [row for table in (StoredData, Job) for row in session.scalars(select(table).where(table.id.in_(ids)))]
        return {job_id, *(row.id for row in rows if caller.may_see(row))}


def draw_plot(input_ids: set[str], job_id: str, name: str, format: Format) -> bytes:
    """Runs in a sandbox."""
    inputs = StoredInputs(_store(), input_ids)
    job = inputs.job(job_id)
    try:
        return render(lambda: KINDS[job.spec.kind].plots(job)[name](inputs), format)
    except NotFoundError:
        raise NotFoundError(f"The plot '{name}' shows data that is private. Ask its owner to share it.") from None


@functools.cache
def _store() -> Store:
    return Store(get_settings())
