"""A job's report."""

from base64 import b64encode
from typing import NamedTuple

from fastapi import Request, Response
from fastapi.responses import HTMLResponse
from starlette.concurrency import run_in_threadpool

from app.address import public_url
from app.api.context import Context, Services, Who
from app.api.conventions import v1_router
from app.api.downloads import attachment
from app.api.problems import documented
from app.api.routes.plots import MEDIA_TYPES, plot_file
from app.dashboard.finished import load_finished
from app.dashboard.rendering import render
from app.errors import ConflictError, NotFoundError
from app.store.accounts import Caller

router = v1_router("exports")

POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'none'"


class Image(NamedTuple):
    url: str = ""
    problem: str = ""


@router.get("/jobs/{job_id}/report", response_class=HTMLResponse, responses=documented(ConflictError))
async def get_report(job_id: str, request: Request, services: Context, caller: Who) -> Response:
    """The result, plots, diagnostics and settings as one HTML file, which has no scripts and fetches nothing."""
    job = await run_in_threadpool(load_finished, services.store, caller, job_id)
    plots = [(job.id, name) for name in job.envelope.plots]
    plots += [(diagnostic.id, name) for diagnostic in job.diagnostics for name in diagnostic.envelope.plots[:1]]
    images = {plot: await _image(services, caller, *plot) for plot in plots}
    page = await run_in_threadpool(
        render, "report.html", job=job, images=images, base_url=public_url(request), policy=POLICY
    )
    return HTMLResponse(
        page,
        headers={
            **attachment(f"report-{job.id}.html"),
            "Content-Security-Policy": POLICY,
        },
    )


async def _image(services: Services, caller: Caller, job_id: str, name: str) -> Image:
    try:
        svg = await plot_file(services, caller, job_id, name, "svg")
    except NotFoundError as private:
        return Image(problem=str(private))
    return Image(url=f"data:{MEDIA_TYPES['svg']};base64,{b64encode(svg).decode()}")
