"""Generated networks to try things on."""

from typing import Annotated

from anyio import to_thread
from fastapi import Body, Response

from app.api.context import Context, Services, Who
from app.api.conventions import v1_router
from app.api.routes.networks import NetworkView, network_view
from app.store.accounts import Caller
from app.store.models import StoredNetwork
from app.store.networks import add_network
from app.store.staging import stage
from blockfit.example import EXAMPLES, ExampleName
from blockfit.schema import Schema

router = v1_router("networks")


class ExampleView(Schema):
    name: ExampleName
    title: str
    description: str


@router.get("/examples")
def list_examples(_: Who) -> list[ExampleView]:
    """The generated networks on offer."""
    return [ExampleView(name=name, title=each.title, description=each.description) for name, each in EXAMPLES.items()]


@router.post("/examples", status_code=201)
async def add_example(
    name: Annotated[ExampleName, Body(embed=True)], response: Response, services: Context, caller: Who
) -> NetworkView:
    """Generate an example, as a network of your own."""
    network = await to_thread.run_sync(_generate, name, services, caller, limiter=services.sandboxed)
    response.headers["Location"] = f"/v1/networks/{network.id}"
    return network_view(network)


def _generate(name: ExampleName, services: Services, caller: Caller) -> StoredNetwork:
    example = EXAMPLES[name]
    with services.store.files.scratch() as scratch:
        return add_network(services.store, caller, stage(example.generate(), None, scratch), example.title)
