"""A job's plots."""

from functools import partial

from anyio import to_thread
from fastapi import Response

from app.api.context import Context, Services, Who
from app.api.conventions import NOT_MODIFIED, IfNoneMatch, v1_router
from app.api.problems import documented
from app.errors import ConflictError
from app.store.accounts import Caller
from app.store.derived import draw_plot, plot_inputs
from app.version import VERSION
from blockfit.plots.canvas import Format

router = v1_router("jobs")

MEDIA_TYPES = {"svg": "image/svg+xml", "png": "image/png", "pdf": "application/pdf"}
DRAWING = "Drawing the plot {}. The job's tables hold the same numbers."


@router.get(
    "/jobs/{job_id}/plots/{name}",
    response_class=Response,
    responses={
        200: {"content": {media: {} for media in MEDIA_TYPES.values()}},
        **documented(ConflictError),
        **NOT_MODIFIED,
    },
)
async def get_plot(
    job_id: str, name: str, services: Context, caller: Who, format: Format = "svg", if_none_match: IfNoneMatch = ""
) -> Response:
    """One of the plots that the result names."""
    headers = {"ETag": f'"{VERSION}-{format}"', "Cache-Control": "private, no-cache"}
    if headers["ETag"] in if_none_match:
        await to_thread.run_sync(plot_inputs, services.store, caller, job_id, name)
        return Response(status_code=304, headers=headers)
    image = await plot_file(services, caller, job_id, name, format)
    headers["Content-Disposition"] = f'inline; filename="{name}.{format}"'
    return Response(image, headers=headers, media_type=MEDIA_TYPES[format])


async def plot_file(services: Services, caller: Caller, job_id: str, name: str, format: Format) -> bytes:
    """Drawn in a process of its own: Matplotlib is not safe in threads, and would hold up every other request."""
    ids = await to_thread.run_sync(plot_inputs, services.store, caller, job_id, name)
    draw = partial(services.sandbox.call, draw_plot, ids, job_id, name, format, failure=DRAWING)
    return await to_thread.run_sync(draw, limiter=services.drawing)
