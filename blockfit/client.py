"""A Python client of the HTTP API, for notebooks and for the command line."""

import io
import json
import os
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn, Self
from urllib.parse import quote

import httpx

from blockfit.bar import Bar
from blockfit.errors import InputError
from blockfit.local_service import LocalService

if TYPE_CHECKING:
    import polars as pl

    from blockfit.analysed import Analysed
    from blockfit.network.network import Network

Json = dict[str, Any]
File = str | os.PathLike[str]

_UNFINISHED = ("queued", "running")
_PASSING = (0, 429, 502, 503, 504)  # the last three may be a proxy's


class ServiceError(Exception):
    """A request was refused with this HTTP `status`; or, with the status 0, there was no service to answer it."""

    def __init__(self, detail: str, status: int = 0) -> None:
        super().__init__(detail)
        self.status = status


class JobError(Exception):
    """The `job` failed or was canceled."""

    def __init__(self, job: Json) -> None:
        super().__init__(
            f"Job {job['id']} " + (f"failed. {job['error']['detail']}" if job["error"] else "was canceled.")
        )
        self.job = job


class Client:
    """By default, of the service at BLOCKFIT_URL with BLOCKFIT_TOKEN, or else of the one on this machine."""

    def __init__(self, url: str | None = None, token: str | None = None) -> None:
        settings = LocalService()
        self.url = (url or os.environ.get("BLOCKFIT_URL") or settings.url).rstrip("/")
        is_local = self.url == settings.url
        if not token and settings.token:
            token = settings.token.get_secret_value()
        # The local service's token goes to no other server.
        if not token and is_local and settings.token_file.exists():
            token = settings.token_file.read_text().strip()
        if not token:
            remedy = "Start the service with `blockfit serve`, or set" if is_local else "Set"
            raise ServiceError(f"There is no token for {self.url}. {remedy} BLOCKFIT_TOKEN.")
        address = str(httpx.URL(self.url).copy_with(userinfo=b""))
        headers = {"Authorization": f"Bearer {token}", "Blockfit-Address": address}
        self._connect = partial(httpx.Client, base_url=self.url, headers=headers, timeout=900, trust_env=not is_local)
        self._http, self._has_answered = self._connect(), False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._http.close()

    def upload(
        self,
        edges: "File | Sequence[File] | Network",
        nodes: File | None = None,
        pairs: File | None = None,
        unobserved: File | None = None,
        **options: Any,
    ) -> Json:
        """The new network, with its import report. `options` are the upload's fields, such as `directed`."""
        if not isinstance(edges, str | os.PathLike | Sequence):
            from blockfit.network.writing import write_network

            with tempfile.TemporaryDirectory() as folder:
                write_network(edges, file := Path(folder, "network.parquet.zip"))
                return self.upload(file, nodes, pairs, unobserved, **options)
        named = [("edges", file) for file in ([edges] if isinstance(edges, str | os.PathLike) else edges)]
        tables = {"nodes": nodes, "pairs": pairs, "unobserved": unobserved}
        paths = [(part, Path(file)) for part, file in (*named, *tables.items()) if file]
        form = {name: value for name, value in options.items() if value is not None}
        with ExitStack() as stack:
            files = [(part, (path.name, stack.enter_context(path.open("rb")))) for part, path in paths]
            return self.request("POST", "/v1/networks", data=form, files=files).json()

    def submit(self, kind: str, **spec: Any) -> Json:
        """The new job, without waiting for it. An earlier result may stand for its id."""
        body, headers = json.dumps({"kind": kind, **spec}, default=_id_of), {"Content-Type": "application/json"}
        return self.request("POST", "/v1/jobs", content=body, headers=headers).json()

    def wait(
        self, job_id: str, on_progress: Callable[[Json], object] | None = None, outage_seconds: float = 600
    ) -> "Analysed":
        """The job's result, as the library gives it, once it has one. Until then `on_progress` often sees the job.

        A job outlives a restart of the service or of its database, so this waits through one for `outage_seconds`.
        """
        from blockfit.analysed import Objects, restored  # the command line does without the statistics

        with Bar() as bar:

            def show(job: Json) -> None:
                bar.show(job["progress"]["stage"], job["progress"]["fraction"])

            result = self.wait_for_json(job_id, on_progress or (show if bar.is_watched else None), outage_seconds)
        spec = self._get_patiently(_job_path(job_id, "spec"), outage_seconds)
        return restored(spec, result, _Tables(self, job_id, result["tables"]), Objects(_Inputs(self)), job_id)

    def wait_for_json(
        self, job_id: str, on_progress: Callable[[Json], object] | None = None, outage_seconds: float = 600
    ) -> Json:
        """As `wait`, but the result is as the service gives it, with the job's `id`."""
        headers = {"Prefer": f"wait={0.25 if on_progress else 30}"}
        while (job := self._get_patiently(_job_path(job_id), outage_seconds, headers))["status"] in _UNFINISHED:
            if on_progress:
                on_progress(job)
        if job["status"] != "succeeded":
            raise JobError(job)
        return {"id": job_id, **self._get_patiently(_job_path(job_id, "result"), outage_seconds)}

    def run(self, kind: str, **spec: Any) -> "Analysed":
        """Submit a job and wait for its result. An interrupt cancels it."""
        job_id = self.submit(kind, **spec)["id"]
        try:
            return self.wait(job_id)
        except KeyboardInterrupt:
            self.cancel(job_id)
            raise

    def network(self, network_id: str) -> "Network":
        from blockfit.network.reading import read_network

        with tempfile.TemporaryDirectory() as folder:
            path = f"/v1/networks/{quote(network_id, safe='')}/download"
            return read_network(self.save(path, Path(folder, "network.parquet.zip"), format="parquet"))

    def job(self, job_id: str) -> Json:
        return self.request("GET", _job_path(job_id)).json()

    def cancel(self, job_id: str) -> Json:
        return self.request("POST", _job_path(job_id, "cancel")).json()

    def items(self, collection: str, **filters: Any) -> Iterator[Json]:
        """All of "networks", "jobs" or "fits" that pass the filters, newest first."""
        query = {name: value for name, value in filters.items() if value is not None}
        while True:
            page = self.request("GET", f"/v1/{collection}", params=query).json()
            yield from page["items"]
            if not (cursor := page["next_cursor"]):
                return
            query["cursor"] = cursor

    def table(self, job_id: str, name: str) -> "pl.DataFrame":
        import polars as pl

        response = self.request("GET", _job_path(job_id, "tables", name), params={"format": "parquet"})
        return pl.read_parquet(io.BytesIO(response.content))

    def download(self, job_id: str, file: File) -> Path:
        """Save what the file's name asks for: `gof.pdf` is the plot `gof`, and `blocks.csv` the table `blocks`.

        Also `result.json`, `report.html`, and `coefficients.md` or `coefficients.tex`.
        """
        file = Path(file)
        name, format = file.stem, file.suffix.removeprefix(".")
        path, query = (
            _job_path(job_id, "plots" if format in ("svg", "png", "pdf") else "tables", name),
            {"format": format},
        )
        if file.name in ("result.json", "report.html"):
            path, query = _job_path(job_id, name), {}
        elif file.name in ("coefficients.md", "coefficients.tex"):
            path, query = "/v1/coefficients", {"fit_id": job_id, "format": "markdown" if format == "md" else "latex"}
        return self.save(path, file, **query)

    def save(self, path: str, file: File, **query: str) -> Path:
        """Stream any route's answer to a file, which appears only when it is whole."""
        response = self.request("GET", path, params=query, stream=True)
        unfinished = Path(file).with_name(f".{uuid.uuid4().hex}.part")
        try:
            with unfinished.open("wb") as output:
                output.writelines(response.iter_bytes())
            return unfinished.replace(file)
        except httpx.TransportError as error:
            raise ServiceError(f"The download of {file} broke off: {error}") from None
        finally:
            response.close()
            unfinished.unlink(missing_ok=True)

    def request(self, method: str, path: str, *, stream: bool = False, **arguments: Any) -> httpx.Response:
        """Any route, with httpx's arguments."""
        if self._http.is_closed:  # a result fetches its tables when they are read, which may be after the `with`
            self._http = self._connect()
        try:
            response = self._http.send(self._http.build_request(method, path, **arguments), stream=stream)
        except httpx.TransportError as error:
            remedy = "Start one with `blockfit serve`, or set BLOCKFIT_URL."
            raise ServiceError(f"No service answered at {self.url} ({error}). {remedy}") from None
        self._has_answered = True
        if not response.is_success:
            response.read()
            is_problem = "problem+json" in response.headers.get("content-type", "")
            detail = response.json()["detail"] if is_problem else f"{self.url} answered {response.status_code}."
            raise ServiceError(detail, response.status_code)
        return response

    def _get_patiently(self, path: str, seconds: float, headers: dict[str, str] | None = None) -> Json:
        """An address that has never answered is more likely wrong than down."""
        pause, failing_since = 0.25, None
        while True:
            try:
                return self.request("GET", path, headers=headers).json()
            except ServiceError as error:
                failing_since = failing_since or time.monotonic()
                if not (error.status in _PASSING and self._has_answered and time.monotonic() - failing_since < seconds):
                    raise
            time.sleep(pause)
            pause = min(2 * pause, 5)


class _Tables(Mapping[str, "pl.DataFrame"]):
    """Each is fetched when it is first read."""

    def __init__(self, client: Client, job_id: str, names: list[str]) -> None:
        self._names, self._fetch = names, cache(partial(client.table, job_id))

    def __getitem__(self, name: str) -> "pl.DataFrame":
        if name not in self._names:
            raise KeyError(name)
        return self._fetch(name)

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


class _Inputs:
    """What a result builds on, for drawing its plots here, saving it, or going on with it in the library."""

    def __init__(self, client: Client) -> None:
        self.network, self.job = client.network, client.wait

    def survey(self, survey_id: str) -> NoReturn:
        raise InputError(f"The survey '{survey_id}' stays on the service. Use `Client.run` and `Client.download`.")


def _id_of(result: Any) -> str:
    if not isinstance(job_id := getattr(result, "id", None), str):
        raise InputError(
            f"A spec cannot hold a {type(result).__name__}. Give plain values, ids or the service's results."
        )
    return job_id


def _job_path(*parts: str) -> str:
    return "/v1/jobs/" + "/".join(quote(part, safe="") for part in parts)
