"""Keeping a simulated network as a network of its own."""

from anyio import to_thread
from fastapi import Response
from pydantic import Field

from app.api.context import Context, Services, Who
from app.api.conventions import Name, v1_router
from app.api.problems import documented
from app.api.routes.networks import NetworkView, network_view
from app.errors import ConflictError, InvalidError
from app.kinds import KINDS
from app.store.accounts import Caller
from app.store.checking import with_its_inputs
from app.store.derived import stage_draw
from app.store.models import Job, StoredNetwork
from app.store.networks import add_network
from blockfit.schema import Schema

router = v1_router("networks")

KEEPING = "Saving the draw {}. Download the job's table of ties instead."


class Draw(Schema):
    simulation: int = Field(ge=1, lt=2**31)
    """Which draw, counted from 1."""
    name: Name | None = None


@router.post("/jobs/{job_id}/networks", status_code=201, responses=documented(ConflictError))
async def keep_draw(job_id: str, draw: Draw, response: Response, services: Context, caller: Who) -> NetworkView:
    """Save one of a job's draws as a new network, to which models can be fitted."""
    network = await to_thread.run_sync(_keep, job_id, draw, services, caller, limiter=services.sandboxed)
    response.headers["Location"] = f"/v1/networks/{network.id}"
    return network_view(network)


def _keep(job_id: str, draw: Draw, services: Services, caller: Caller) -> StoredNetwork:
    with services.store.read() as session:
        input_ids = with_its_inputs(session, caller, job_id)
        kind = session.get_one(Job, job_id).kind
    if KINDS[kind].drawn_network is None:
        raise InvalidError(f"A job of kind '{kind}' draws no networks.")
    with services.store.files.scratch() as scratch:
        staged = services.sandbox.call(stage_draw, input_ids, job_id, draw.simulation, scratch, failure=KEEPING)
        return add_network(services.store, caller, staged, draw.name or f"draw {draw.simulation} of {job_id}")
