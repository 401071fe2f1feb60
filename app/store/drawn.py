"""Turning a job's draw into a network, in the sandbox."""

from pathlib import Path

from app.kinds import KINDS
from app.settings import get_settings
from app.store.inputs import StoredInputs
from app.store.staging import Description, Staged, stage
from app.store.store import Store


def stage_draw(job_id: str, simulation: int, input_ids: set[str], scratch: Path) -> Staged[Description]:
    store = Store(get_settings())
    try:
        inputs = StoredInputs(store, input_ids)
        job = inputs.job(job_id)
        drawn_network = KINDS[job.spec.kind].drawn_network
        assert drawn_network is not None
        return stage(drawn_network(job, simulation, inputs), None, scratch)
    finally:
        store.database.engine.dispose()
