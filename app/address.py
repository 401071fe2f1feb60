"""Where a caller finds the service, which behind a proxy is not where the service listens.

Callers' headers are taken at their word, as the address goes only into the answer to the same caller.
"""

import re

from starlette.requests import Request

_PREFIX = r"(?:/[\w.~%-]+)*"
_ADDRESS = re.compile(rf"(?P<origin>https?://[\w.:\[\]-]+)(?P<prefix>{_PREFIX})/?", re.ASCII)


def public_url(request: Request) -> str:
    """With a slash at the end. The dashboard and the client say what it is; for others, a proxy's headers do."""
    if stated := _stated(request):
        return f"{stated['origin']}{stated['prefix']}/"
    host = _forwarded(request, "host") or request.url.netloc
    # Without a port, something stands in front. A wrong guess of https fails; one of http would expose a token.
    scheme = _forwarded(request, "proto") or ("http" if re.search(r":(?!443$)\d+$", host) else "https")
    return f"{'http' if scheme == 'http' else 'https'}://{host}{path_prefix(request)}/"


def path_prefix(request: Request) -> str:
    """What a proxy has taken off the front of the path."""
    prefix = stated["prefix"] if (stated := _stated(request)) else _forwarded(request, "prefix").removesuffix("/")
    return prefix if re.fullmatch(_PREFIX, prefix, re.ASCII) else ""


def _stated(request: Request) -> re.Match[str] | None:
    return _ADDRESS.fullmatch(request.headers.get("blockfit-address", ""))


def _forwarded(request: Request, part: str) -> str:
    """In a chain of proxies, the first is the one that the caller reached."""
    return request.headers.get(f"x-forwarded-{part}", "").partition(",")[0].strip()
