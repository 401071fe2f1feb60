"""The commands that use a running service."""

import itertools
import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from app.cli.showing import jobs_text, network_text, reading_text, result_text, say, table_text
from blockfit.client import Client, JobError, Json, ServiceError

commands = typer.Typer()

JobId = Annotated[str, typer.Argument(metavar="JOB", help="A job's id, or @LABEL for your newest job with that label.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, for scripts.")]
Wait = Annotated[bool, typer.Option(help="Wait for the result. Ctrl-C then cancels the job.")]
Edges = Annotated[list[Path], typer.Argument(exists=True, dir_okay=False, help="The ties: one file, or one a wave.")]
Nodes = Annotated[Path | None, typer.Option(exists=True, dir_okay=False, help="A table of nodes and attributes.")]
Pairs = Annotated[Path | None, typer.Option(exists=True, dir_okay=False, help="A table of covariates of pairs.")]
Unobserved = Annotated[Path | None, typer.Option(exists=True, dir_okay=False, help="A table of unobserved pairs.")]
Directed = Annotated[bool | None, typer.Option("--directed/--undirected", help="Needed unless the file says.")]
Reading = Annotated[list[str] | None, typer.Option("--read", metavar="NAME=VALUE", help="Any field of the upload.")]
Fields = Annotated[list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="Any field of the job's spec.")]


def exit_code(error: ServiceError | JobError) -> int:
    """1 for a job without a result, 2 for a request at fault, and 3 for a service that cannot be used."""
    if isinstance(error, JobError):
        return 1
    return 2 if error.status in (404, 409, 413, 422) else 3


@commands.command()
def fit(
    edges: Edges,
    formula: Annotated[str, typer.Option(help='Such as: edges + nodematch("grade") + gwesp(0.5, fixed=TRUE)')],
    nodes: Nodes = None,
    pairs: Pairs = None,
    unobserved: Unobserved = None,
    directed: Directed = None,
    blocks: Annotated[
        str | None, typer.Option(help="A number of blocks, 'auto', or an attribute. Leave out for a plain ERGM.")
    ] = None,
    method: Annotated[str | None, typer.Option(help="auto (with blocks), mle, mple, cd or exact.")] = None,
    seed: int = 1,
    label: Annotated[str | None, typer.Option(help="A name for the job, by which @LABEL finds it later.")] = None,
    reading: Reading = None,
    fields: Fields = None,
    wait: Wait = True,
    as_json: AsJson = False,
) -> None:
    """Upload a network, fit an ERGM to it, and print the summary."""
    spec: Json = {"kind": "ergm", "formula": formula, "seed": seed, "label": label} | (
        {"method": method} if method else {}
    )
    if blocks is not None:
        count = int(blocks) if blocks.isdecimal() else "auto" if blocks == "auto" else None
        spec |= {"kind": "hergm"} | ({"blocks": blocks} if count is None else {"n_blocks": count})
    spec |= _values(fields)
    with Client() as client:
        network = client.upload(edges, nodes, pairs, unobserved, **{"directed": directed} | _texts(reading))
        if not as_json:
            say(network_text(network) + "\n")
        run(client, spec | {"network_id": network["id"]}, wait, as_json)


@commands.command()
def upload(
    edges: Edges,
    nodes: Nodes = None,
    pairs: Pairs = None,
    unobserved: Unobserved = None,
    directed: Directed = None,
    name: Annotated[str | None, typer.Option(help="By which @NAME finds it later; by default the file's.")] = None,
    reading: Reading = None,
    as_json: AsJson = False,
) -> None:
    """Upload a network, and say how its files were understood."""
    with Client() as client:
        network = client.upload(
            edges, nodes, pairs, unobserved, **{"directed": directed, "name": name} | _texts(reading)
        )
        _show(network, reading_text, as_json)


@commands.command()
def submit(
    kind: Annotated[str, typer.Argument(help="Any kind of job; the service lists them at /docs.")],
    fields: Annotated[list[str] | None, typer.Argument(metavar="[NAME=VALUE]...", help="JSON values, or text.")] = None,
    wait: Wait = True,
    as_json: AsJson = False,
) -> None:
    """Run a job of any kind, as in: submit statistics network_id=ID formula='edges + triangle'."""
    with Client() as client:
        run(client, _values(fields) | {"kind": kind}, wait, as_json)


@commands.command()
def gof(
    fit_id: JobId,
    simulations: int = 100,
    plot: Annotated[Path | None, typer.Option(help="Also save the plot, as .svg, .png or .pdf.")] = None,
    fields: Fields = None,
    as_json: AsJson = False,
) -> None:
    """Check a fit against networks drawn from it."""
    if plot and plot.suffix not in (".svg", ".png", ".pdf"):
        raise typer.BadParameter("The plot's name must end in .svg, .png or .pdf.")
    with Client() as client:
        job = run(
            client, {"kind": "gof", "fit_id": fit_id, "n_simulations": simulations} | _values(fields), True, as_json
        )
        if plot:
            client.save(f"{job['links']['self']}/plots/gof", plot, format=plot.suffix[1:])


@commands.command()
def jobs(
    status: Annotated[str | None, typer.Option(help="queued, running, succeeded, failed or canceled.")] = None,
    kind: str | None = None,
    limit: Annotated[int, typer.Option(min=1)] = 20,
    as_json: AsJson = False,
) -> None:
    """List jobs, newest first."""
    with Client() as client:
        _show(list(itertools.islice(client.items("jobs", status=status, kind=kind), limit)), jobs_text, as_json)


@commands.command()
def networks(limit: Annotated[int, typer.Option(min=1)] = 20, as_json: AsJson = False) -> None:
    """List networks, newest first."""

    def text(found: list[Json]) -> str:
        fields = "id", "name", "n_nodes", "n_edges", "directed", "n_waves"
        rows = [{name: one[name] for name in fields} | {"version": len(one["earlier_versions"]) + 1} for one in found]
        return table_text(rows) if rows else "There are no networks."

    with Client() as client:
        _show(list(itertools.islice(client.items("networks"), limit)), text, as_json)


@commands.command()
def show(
    job_id: JobId,
    wait: Annotated[bool, typer.Option(help="Wait if it has not ended.")] = False,
    as_json: AsJson = False,
) -> None:
    """Print a job's result, or how far it has come."""
    with Client() as client:
        job = client.job(_job_id(client, job_id))
        if wait or job["finished_at"]:
            _show(_follow(client, job), result_text, as_json)
        else:
            _show(job, lambda job: jobs_text([job]), as_json)


@commands.command()
def download(
    job_id: JobId,
    names: Annotated[
        list[str] | None,
        typer.Argument(help="Such as blocks.xlsx, network.pdf, coefficients.tex or report.html. By default, all."),
    ] = None,
    to: Annotated[Path, typer.Option(file_okay=False, help="The folder to save in.")] = Path(),
    force: Annotated[bool, typer.Option(help="Replace files that exist.")] = False,
    as_json: AsJson = False,
) -> None:
    """Save a job's tables, plots, result or report."""
    with Client() as client:
        job_id = _job_id(client, job_id)
        if not names:
            result = _follow(client, client.job(job_id))
            names = ["result.json", *(f"{name}.csv" for name in result["tables"])]
            names += [f"{name}.svg" for name in result["plots"]]
        files = [to / Path(name).name for name in names]
        if not force and (taken := [str(file) for file in files if file.exists()]):
            raise typer.BadParameter(
                f"{', '.join(taken)} would be replaced. Choose a folder with --to, or add --force."
            )
        to.mkdir(parents=True, exist_ok=True)
        _show([str(client.download(job_id, file)) for file in files], "\n".join, as_json)


@commands.command()
def cancel(job_id: JobId, as_json: AsJson = False) -> None:
    """Stop a job."""
    with Client() as client:
        _show(client.cancel(_job_id(client, job_id)), lambda job: jobs_text([job]), as_json)


def run(client: Client, spec: Json, wait: bool, as_json: bool) -> Json:
    """Submit a job, print its result or else the job, and return the job."""
    job = client.submit(**{name: _resolved(client, name, value) for name, value in spec.items()})
    if not wait:
        _show(job, lambda job: jobs_text([job]), as_json)
        return job
    try:
        _show(_follow(client, job), result_text, as_json)
    except KeyboardInterrupt:
        client.cancel(job["id"])
        print(f"Canceled job {job['id']}.", file=sys.stderr)
        raise typer.Exit(130) from None
    return job


def _resolved(client: Client, field: str, value: Any) -> Any:
    """In a field that takes ids, @NAME stands for your newest network of that name or job of that label."""
    if not field.endswith(("_id", "_ids", "_from")):
        return value
    if isinstance(value, list):
        return [_resolved(client, field, item) for item in value]
    if not isinstance(value, str) or not value.startswith("@"):
        return value
    me, collection = client.request("GET", "/v1/me").json()["name"], "networks" if field == "network_id" else "jobs"
    for item in client.items(collection):
        if item["owner"] == me and value[1:] == (item["spec"]["label"] if "spec" in item else item["name"]):
            return item["id"]
    raise ServiceError(f"None of your {collection} is called '{value[1:]}'. `blockfit {collection}` lists them.", 404)


def _job_id(client: Client, name: str) -> str:
    return _resolved(client, "job_id", name)


def _follow(client: Client, job: Json) -> Json:
    """The result, with a progress bar on a terminal until there is one."""
    console = Console(stderr=True)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(job["progress"]["stage"], total=1)

        def update(job: Json) -> None:
            bar.update(task, description=job["progress"]["stage"], completed=min(job["progress"]["fraction"], 0.999))

        return client.wait_for_json(job["id"], update if console.is_terminal else None)


def _show(answer: Any, text: Callable[[Any], str], as_json: bool) -> None:
    say(json.dumps(answer, indent=2) if as_json else text(answer))


def _texts(assignments: list[str] | None) -> Json:
    for assignment in assignments or []:
        if "=" not in assignment:
            raise typer.BadParameter(f"Write '{assignment}' as NAME=VALUE.")
    return dict(assignment.split("=", 1) for assignment in assignments or [])


def _values(assignments: list[str] | None) -> Json:
    def value(name: str, text: str) -> Any:
        if name.endswith("_ids") and not text.startswith("["):
            return text.split(",")
        try:
            return text if name.endswith("_id") or name == "label" else json.loads(text)
        except ValueError:
            return text

    return {name: value(name, text) for name, text in _texts(assignments).items()}
