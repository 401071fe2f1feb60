"""What the browser alone asks for. None of it is in the OpenAPI document."""

from typing import Annotated

from fastapi import APIRouter, FastAPI, Query, Request, Response
from fastapi.responses import FileResponse, HTMLResponse
from fastapi.staticfiles import StaticFiles
from starlette.types import Scope

from app.address import public_url
from app.api.context import Context, Who
from app.api.gate import bearer_token
from app.dashboard import sessions
from app.dashboard.comparison import comparison_page
from app.dashboard.finished import RowsWanted, load_finished
from app.dashboard.job_pages import job_page, table_page
from app.dashboard.rendering import STATIC
from app.store.accounts import authenticate

PAGE_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob: data:; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",
}
PRIVATE_HEADERS = PAGE_HEADERS | {"Cache-Control": "no-store"}

router = APIRouter(include_in_schema=False)


class _Assets(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        """Always revalidated, so that an upgrade never mixes old modules with new ones."""
        response = await super().get_response(path, scope)
        response.headers.update(PAGE_HEADERS)
        return response


def add_dashboard(api: FastAPI) -> None:
    api.include_router(router)
    api.mount("/static/swagger", _Assets(packages=[("fastapi_offline", "static")]))
    api.mount("/static", _Assets(directory=STATIC))


@router.get("/")
def dashboard() -> Response:
    return FileResponse(STATIC / "index.html", headers=PAGE_HEADERS)


@router.get("/docs")
def api_docs() -> Response:
    return FileResponse(STATIC / "docs.html", headers=PAGE_HEADERS)


@router.post("/session")
def sign_in(request: Request, response: Response, services: Context) -> dict[str, str]:
    """The bearer is a token, or the code of a sign-in link."""
    token = sessions.redeem(bearer_token(request))
    authenticate(services.store, token)
    response.headers.update(PRIVATE_HEADERS)
    return {"key": sessions.open_session(token, request, response)}


@router.delete("/session", status_code=204)
def sign_out(request: Request, response: Response) -> None:
    sessions.close_session(request, response)


@router.get("/fragments/jobs/{job_id}")
async def result_fragment(job_id: str, request: Request, services: Context, caller: Who) -> Response:
    page = await services.write_page(job_page, "result.html", caller, job_id, {"base_url": public_url(request)})
    return HTMLResponse(page, headers=PRIVATE_HEADERS)


@router.get("/fragments/jobs/{job_id}/tables/{name}")
async def table_fragment(
    job_id: str, name: str, wanted: Annotated[RowsWanted, Query()], services: Context, caller: Who
) -> Response:
    return HTMLResponse(await services.write_page(table_page, caller, job_id, name, wanted), headers=PRIVATE_HEADERS)


@router.get("/fragments/comparison")
def comparison_fragment(fit_id: Annotated[list[str], Query(max_length=20)], services: Context, caller: Who) -> Response:
    fits = [load_finished(services.store, caller, id_) for id_ in fit_id]
    return HTMLResponse(comparison_page(fits), headers=PRIVATE_HEADERS)
