"""Keeps other sites' pages from a server with no keys, and lets allowed ones show pictures."""

import ipaddress
import re
from urllib.parse import urlsplit

from starlette.requests import HTTPConnection

from crosslens.problems import Problem, problem
from crosslens.settings import Settings

# An <img> or a <video> asks for these, and can send neither a key nor its origin.
_PICTURE_PATH = re.compile(r"/v1/(images|bin)/[^/]+/(file|thumbnail|preview)")


def asks_for_a_picture(request: HTTPConnection) -> bool:
    return request.scope["method"] == "GET" and bool(_PICTURE_PATH.fullmatch(request.scope["path"]))


def is_embedded_by_an_allowed_site(request: HTTPConnection, settings: Settings) -> bool:
    origins, page = settings.cors_origins, request.headers.get("referer", "")
    return asks_for_a_picture(request) and any(
        origin == "*" or page.startswith(f"{origin}/") for origin in origins
    )


def cross_site_refusal(request: HTTPConnection, settings: Settings) -> Problem | None:
    """Refuse other sites' pages, which could otherwise reach a local server that needs no key."""
    headers = request.headers
    host = headers.get("host", "localhost")
    if not _is_allowed_host(host, settings):  # Anyone can point a DNS name at this machine.
        return problem(
            403,
            f"The host name {host!r} isn't allowed. Add it to CROSSLENS_ALLOWED_HOSTS, or set a "
            "key.",
        )
    origin = headers.get("origin")
    if origin and (origin in settings.cors_origins or "*" in settings.cors_origins):
        return None
    if site := headers.get("sec-fetch-site"):  # Browsers send it only to localhost or by HTTPS.
        is_same_origin = site in ("same-origin", "none")
    else:
        is_same_origin = origin is None or origin.partition("://")[2] == host
    if is_same_origin or is_embedded_by_an_allowed_site(request, settings):
        return None
    return problem(403, "Another site's page sent this. Add its origin to CROSSLENS_CORS_ORIGINS.")


def _is_allowed_host(host: str, settings: Settings) -> bool:
    try:
        name = urlsplit(f"//{host}").hostname or ""
        if name not in ("localhost", settings.host, *map(str.lower, settings.allowed_hosts)):
            ipaddress.ip_address(name)
    except ValueError:
        return False
    return True
