"""What the sandbox makes from a stored job: its plots, and networks from its draws."""

from pathlib import Path

from sqlalchemy import select

from app.errors import NotFoundError
from app.kinds import KINDS
from app.store.accounts import Caller
from app.store.inputs import StoredInputs, require_success, stored_result
from app.store.models import Job, JobInput, StoredData
from app.store.owned import find
from app.store.staging import Description, Staged, stage
from app.store.store import Store, store_of_sandbox
from blockfit.errors import suggestion
from blockfit.plots.canvas import Format, render


def plot_inputs(store: Store, caller: Caller, job_id: str, name: str) -> set[str]:
    """If the job has that plot: its id, and those of its inputs that the caller may see."""
    with store.read() as session:
        require_success(find(session, caller, Job, job_id))
        plots = stored_result(session, job_id)["plots"]
        if name not in plots:
            raise NotFoundError(f"The job has no plot '{name}'. {suggestion(name, plots)}")
        ids = select(JobInput.input_id).filter_by(job_id=job_id)
        rows = [row for table in (StoredData, Job) for row in session.scalars(select(table).where(table.id.in_(ids)))]
        return {job_id, *(row.id for row in rows if caller.may_see(row))}


def draw_plot(input_ids: set[str], job_id: str, name: str, format: Format) -> bytes:
    inputs = StoredInputs(store_of_sandbox(), input_ids)
    job = inputs.job(job_id)
    try:
        return render(lambda: KINDS[job.spec.kind].plots(job)[name](inputs), format)
    except NotFoundError:
        raise NotFoundError(f"The plot '{name}' shows data that is private. Ask its owner to share it.") from None


def stage_draw(input_ids: set[str], job_id: str, simulation: int, scratch: Path) -> Staged[Description]:
    inputs = StoredInputs(store_of_sandbox(), input_ids)
    job = inputs.job(job_id)
    drawn_network = KINDS[job.spec.kind].drawn_network
    assert drawn_network is not None
    return stage(drawn_network(job, simulation, inputs), None, scratch)
