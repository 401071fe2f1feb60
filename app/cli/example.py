"""The bundled example, fitted through HTTP as any client would."""

from typing import Any

import httpx
import polars as pl

from app.errors import UnavailableError
from app.kinds import KINDS
from app.settings import get_settings
from app.store.models import UNFINISHED
from blockfit.ergm.coefficients import Coefficient, coefficient_table
from blockfit.example import example_network
from blockfit.network.network import Network


def fit_example() -> None:
    settings = get_settings()
    try:
        token = settings.token.get_secret_value() if settings.token else settings.token_file.read_text().strip()
        headers = {"Authorization": f"Bearer {token}", "Prefer": "wait=30"}
        with httpx.Client(base_url=settings.url, headers=headers, timeout=60, trust_env=False) as api:
            _fit(api)
    except (FileNotFoundError, httpx.TransportError):
        raise UnavailableError(
            f"No service was found at {settings.url} with its data in {settings.data_dir}. Start it with `make run` "
            "or `blockfit serve`, and use the same BLOCKFIT_* variables here."
        ) from None


def csv_files(network: Network) -> dict[str, tuple[str, str]]:
    """A network as the files of an upload."""
    edges = pl.DataFrame({"source": network.ids.gather(network.sources), "target": network.ids.gather(network.targets)})
    nodes = pl.DataFrame({"id": network.ids, **network.attributes})
    return {"edges": ("edges.csv", edges.write_csv()), "nodes": ("nodes.csv", nodes.write_csv())}


def _fit(api: httpx.Client) -> None:
    form = {"name": "example", "directed": "false"}
    network = _answer(api.post("/v1/networks", data=form, files=csv_files(example_network())))
    print(f"Uploaded {network['n_nodes']} pupils and {network['n_edges']} friendships as network {network['id']}.")
    spec = {"kind": "hergm", **KINDS["hergm"].examples[0], "network_id": network["id"]}
    print(f"Fitting {spec['formula']}")
    job = _answer(api.post("/v1/jobs", json=spec))
    while job["status"] in UNFINISHED:
        job = _answer(api.get(job["links"]["self"]))
    result = _answer(api.get(f"/v1/jobs/{job['id']}/result"))
    for part in ("within", "between"):
        coefficients = [Coefficient.model_validate(row) for row in result[part]["coefficients"]]
        print(f"\n{part.capitalize()} blocks\n{coefficient_table(coefficients)}")
    for warning in result["warnings"]:
        print(f"\nWarning: {warning}")
    print(f"\nThe fit is stored at {api.base_url.join(job['links']['fit'])}")


def _answer(response: httpx.Response) -> Any:
    if response.is_error:
        raise UnavailableError(response.json()["detail"])
    return response.json()
