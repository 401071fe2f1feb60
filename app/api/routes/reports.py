"""A job's report."""

from base64 import b64encode

from fastapi import Request, Response
from fastapi.responses import HTMLResponse

from app.address import public_url
from app.api.context import Context, Services, Who
from app.api.conventions import v1_router
from app.api.downloads import attachment
from app.api.problems import documented
from app.api.routes.plots import MEDIA_TYPES, plot_file
from app.dashboard.job_pages import Image, job_page, plots_of_report
from app.errors import ConflictError, NotFoundError
from app.store.accounts import Caller

router = v1_router("exports")

POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'none'"


@router.get("/jobs/{job_id}/report", response_class=HTMLResponse, responses=documented(ConflictError))
async def get_report(job_id: str, request: Request, services: Context, caller: Who) -> Response:
    """The result, plots, diagnostics and settings as one HTML file, which has no scripts and fetches nothing."""
    plots = await services.write_page(plots_of_report, caller, job_id)
    images = {plot: await _image(services, caller, *plot) for plot in plots}
    values = {"images": images, "base_url": public_url(request), "policy": POLICY}
    page = await services.write_page(job_page, "report.html", caller, job_id, values)
    return HTMLResponse(
        page,
        headers={
            **attachment(f"report-{job_id}.html"),
            "Content-Security-Policy": POLICY,
        },
    )


async def _image(services: Services, caller: Caller, job_id: str, name: str) -> Image:
    try:
        svg = await plot_file(services, caller, job_id, name, "svg")
    except NotFoundError as private:
        return Image(problem=str(private))
    return Image(url=f"data:{MEDIA_TYPES['svg']};base64,{b64encode(svg).decode()}")
