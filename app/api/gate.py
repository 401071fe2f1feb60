"""What every request passes before its body is read: the token, the rate and the size. It also logs and counts."""

import logging
import math
import time

from anyio import move_on_after
from fastapi import Request, Response
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.address import path_prefix
from app.api.context import Services
from app.api.metrics import REQUEST_SECONDS
from app.api.problems import problem_for
from app.dashboard.sessions import session_token
from app.errors import ForbiddenError, TooLargeError, TooManyError, size_text
from app.settings import Settings
from app.store.accounts import Caller, authenticate, require_storage
from app.store.store import Store

PUBLIC = {"/healthz", "/readyz", "/openapi.json", "/docs", "/", "/session"}
ASSETS = "/static/"
READING = {"GET", "HEAD"}
METHODS = {*READING, "POST", "PATCH", "DELETE"}
LINGER_SECONDS = 10

log = logging.getLogger(__name__)


class RateLimit:
    """A bucket for each user that holds a minute's requests, and refills evenly."""

    def __init__(self, per_minute: int) -> None:
        self._per_minute = per_minute
        self._full_at: dict[str, float] = {}

    def spend(self, user_id: str) -> None:
        now = time.monotonic()
        full_at = max(now, self._full_at.get(user_id, now)) + 60 / self._per_minute
        if (wait := full_at - now - 60) > 1e-6:
            raise TooManyError(
                f"The limit is {self._per_minute:,} requests a minute for each user. Poll less often, or use the "
                "header 'Prefer: wait=60'.",
                {"Retry-After": str(math.ceil(wait))},
            )
        self._full_at[user_id] = full_at


class Gate:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app, self._settings = app, settings
        self._rate = RateLimit(settings.max_requests_per_minute)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        request, started, status, unread = Request(scope), time.perf_counter(), 0, True

        async def noting_status(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                headers = MutableHeaders(scope=message)
                headers["X-Content-Type-Options"] = "nosniff"
                if headers.get("location", "").startswith("/"):
                    headers["Location"] = path_prefix(request) + headers["location"]
            await send(message)

        try:
            if scope["path"] not in PUBLIC and not scope["path"].startswith(ASSETS):
                await self._admit(request)
            unread = False
            await self._app(scope, self._limited(request, receive), noting_status)
        except ClientDisconnect:
            pass
        except Exception as error:
            if status:
                raise
            await _refuse(problem_for(error, request), receive if unread else None, noting_status)
        finally:
            _record(request, status, time.perf_counter() - started)

    async def _admit(self, request: Request) -> None:
        services: Services = request.state.services
        caller = request.state.caller = await services.look_up(authenticate, services.store, bearer_token(request))
        self._rate.spend(caller.id)
        if caller.read_only and request.method not in READING:
            raise ForbiddenError("This token is read-only. Use one that may write.")
        self._require_size(request, int(request.headers.get("content-length", 0)))
        if _is_upload(request):
            await run_in_threadpool(_require_room, services.store, caller)

    def _limited(self, request: Request, receive: Receive) -> Receive:
        """A body sent in chunks states no length."""
        size = 0

        async def counting() -> Message:
            nonlocal size
            message = await receive()
            size += len(message.get("body", b""))
            self._require_size(request, size)
            return message

        return counting

    def _require_size(self, request: Request, size: int) -> None:
        setting = "max_upload_bytes" if _is_upload(request) else "max_json_bytes"
        if size > (limit := getattr(self._settings, setting)):
            raise TooLargeError(
                f"The request is larger than the limit of {size_text(limit)}. Send less (files may be compressed), or "
                f"ask an admin to raise BLOCKFIT_{setting.upper()}."
            )


def bearer_token(request: Request) -> str:
    """From the header, or else from a browser's session."""
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else session_token(request)


async def _refuse(problem: Response, unread_body: Receive | None, send: Send) -> None:
    """Answer at once, but keep listening for a while: a client that is cut off as it sends never sees the reason."""
    await send({"type": "http.response.start", "status": problem.status_code, "headers": problem.raw_headers})
    await send({"type": "http.response.body", "body": problem.body, "more_body": True})
    with move_on_after(LINGER_SECONDS):
        while unread_body and (await unread_body()).get("more_body"):
            pass
    await send({"type": "http.response.body"})


def _is_upload(request: Request) -> bool:
    return request.headers.get("content-type", "").lower().startswith("multipart/form-data")


def _require_room(store: Store, caller: Caller) -> None:
    store.files.require_room()
    with store.read() as session:
        require_storage(session, store.settings, caller.id)


def _record(request: Request, status: int, seconds: float) -> None:
    """By the route's template: the path itself is the client's text, which might be anything."""
    route = getattr(request.scope.get("route"), "path", "none")
    method = request.method if request.method in METHODS else "other"
    REQUEST_SECONDS.labels(method, route, status).observe(seconds)
    caller = getattr(request.state, "caller", None)
    about = {"method": method, "route": route, "status": status, "user": caller and caller.name}
    routine = route in PUBLIC or (method in READING and status < 400)
    log.log(logging.DEBUG if routine else logging.INFO, "request", extra={**about, "seconds": round(seconds, 4)})
