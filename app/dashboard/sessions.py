"""How a browser holds a token.

A browser sends a cookie to every port of its host, so a cookie alone must be worth nothing. The token is therefore
split in two random halves. One is an HttpOnly cookie, which no script can read. The other is the key, which the page
keeps in its origin's storage and sends as a header, as no other site or port can.
"""

import secrets
import time
import zlib

from starlette.requests import Request
from starlette.responses import Response

from app.address import path_prefix, public_url

KEY_HEADER = "blockfit-session"
SESSION_SECONDS = 30 * 24 * 3600
INVITATION_SECONDS = 3600

_invitations: dict[str, tuple[str, float]] = {}


def invite(token: str) -> str:
    """A code that stands for the token once, for a while, in this process. It can go where a token must not."""
    code = secrets.token_urlsafe(24)
    _invitations[code] = token, time.time() + INVITATION_SECONDS
    return code


def redeem(secret: str) -> str:
    """The token that a code stands for. Anything else is returned as it is."""
    token, deadline = _invitations.pop(secret, (secret, 0))
    return token if time.time() < deadline else secret


def open_session(token: str, request: Request, response: Response) -> str:
    """Set the cookie, and return the key."""
    key = secrets.token_bytes(len(token.encode()))
    response.set_cookie(
        _cookie_name(request),
        _combined(token.encode(), key).hex(),
        max_age=SESSION_SECONDS,
        path=path_prefix(request) or "/",
        secure=public_url(request).startswith("https:"),
        httponly=True,
        samesite="strict",
    )
    return key.hex()


def close_session(request: Request, response: Response) -> None:
    response.delete_cookie(_cookie_name(request), path_prefix(request) or "/", httponly=True, samesite="strict")


def session_token(request: Request) -> str:
    """Empty unless the request has both halves."""
    try:
        halves = request.cookies[_cookie_name(request)], request.headers[KEY_HEADER]
        return _combined(*map(bytes.fromhex, halves)).decode()
    except (KeyError, ValueError):
        return ""


def _combined(one: bytes, other: bytes) -> bytes:
    return bytes(a ^ b for a, b in zip(one, other, strict=True))


def _cookie_name(request: Request) -> str:
    """Services on two ports of one host, or under two paths, must not overwrite each other's cookie."""
    place = request.headers.get("host", "") + path_prefix(request)
    return f"blockfit-{zlib.crc32(place.encode()):x}"
