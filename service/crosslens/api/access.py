"""Decides who may read and who may write."""

import hmac
import ipaddress
import re
import time
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.requests import HTTPConnection

from crosslens.problems import Problem, problem
from crosslens.settings import DAY, Settings

READ_ONLY_POSTS = (
    *("/v1/search", "/v1/search/text", "/v1/search/image"),
    *("/v1/match", "/v1/embed", "/v1/export"),
)
# An <img> or a <video> asks for these, and can send neither a key nor its origin.
_PICTURE_PATH = re.compile(r"/v1/(images|bin)/[^/]+/(file|thumbnail|preview)")


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def needs_key(path: str) -> bool:
    return path.startswith("/v1/") or path == "/metrics"


def _bearer_key(headers: Headers) -> bytes:
    scheme, _, token = headers.get("authorization", "").partition(" ")
    return token.strip().encode("latin-1") if scheme.lower() == "bearer" else b""


def _has_one_of(headers: Headers, keys: list[str]) -> bool:
    return any(hmac.compare_digest(_bearer_key(headers), key.encode()) for key in keys)


def _token(key: bytes, days_ago: int = 0) -> str:
    day = int(time.time() // DAY) - days_ago
    return hmac.digest(key, f"pictures of day {day}".encode(), "sha256").hex()[:32]


def picture_token(headers: Headers, settings: Settings) -> str | None:
    """Derive a token from the key alone, so it works on every replica and ends with its key."""
    return _token(_bearer_key(headers)) if settings.needs_key else None


def _is_valid_token(token: str, keys: list[str]) -> bool:
    valid_tokens = (_token(key.encode(), days_ago) for key in keys for days_ago in (0, 1))
    return token.isascii() and any(hmac.compare_digest(token, valid) for valid in valid_tokens)


def _asks_for_a_picture(request: HTTPConnection) -> bool:
    return request.scope["method"] == "GET" and bool(_PICTURE_PATH.fullmatch(request.scope["path"]))


def is_embedded_by_an_allowed_site(request: HTTPConnection, settings: Settings) -> bool:
    origins, page = settings.cors_origins, request.headers.get("referer", "")
    return _asks_for_a_picture(request) and any(
        origin == "*" or page.startswith(f"{origin}/") for origin in origins
    )


def can_write(headers: Headers, settings: Settings) -> bool:
    return not settings.needs_key or _has_one_of(headers, settings.api_keys)


def refusal(request: HTTPConnection, settings: Settings) -> Problem | None:
    """Return why the request isn't allowed, or None if it is."""
    method, path, headers = request.scope["method"], request.scope["path"], request.headers
    if not needs_key(path):
        return None
    if not settings.needs_key:
        return _cross_site_refusal(request, settings)
    keys = settings.api_keys + settings.read_keys
    is_of_bin = path.startswith("/v1/bin")  # To a reader, what was deleted is gone.
    if _asks_for_a_picture(request) and _is_valid_token(
        request.query_params.get("token", ""), settings.api_keys if is_of_bin else keys
    ):
        return None
    if not _has_one_of(headers, keys):
        return problem(401, "This needs an API key. Send it as 'Authorization: Bearer KEY'.")
    if is_of_bin and not can_write(headers, settings):
        return problem(403, "This key may only read. The bin needs one of CROSSLENS_API_KEYS.")
    only_reads = method in ("GET", "HEAD") or path in READ_ONLY_POSTS
    if not (only_reads or can_write(headers, settings)):
        return problem(403, "This key may only read. Use one of CROSSLENS_API_KEYS to change data.")
    return None


def _cross_site_refusal(request: HTTPConnection, settings: Settings) -> Problem | None:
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
