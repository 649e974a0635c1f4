"""Decides who sent a request, and whether their key allows it."""

import logging
import re
from typing import Annotated, NamedTuple

import anyio
from fastapi import Depends
from starlette.requests import HTTPConnection

from crosslens.api.context import Context
from crosslens.api.other_sites import asks_for_a_picture, cross_site_refusal
from crosslens.collection.collection import Collection
from crosslens.keys.caller import ANYONE, OWNER, Caller
from crosslens.keys.exposure import may_have_no_key
from crosslens.keys.keyring import Keyring, Refused
from crosslens.keys.tokens import Token, make_token, parse_token
from crosslens.problems import Problem, problem
from crosslens_errors import OutageError, StorageError

log = logging.getLogger(__name__)

READ_ONLY_POSTS = (
    *("/v1/search", "/v1/search/text", "/v1/search/image", "/v1/rerank", "/v2/rerank"),
    *("/v1/match", "/v1/embed", "/v1/export"),
)
_LOOKUPS_AT_ONCE = 8
_UNCHECKED = "The catalogue can't be used, so no key can be checked. The server's log says why."


def needs_key(path: str) -> bool:
    return bool(re.match(r"/v\d+/|/metrics$", path))


def _credential(request: HTTPConnection) -> bytes | Token:
    """Return the picture token where one is allowed and no key was sent, and otherwise the key."""
    scheme, _, value = request.headers.get("authorization", "").partition(" ")
    secret = value.strip().encode("latin-1") if scheme.lower() == "bearer" else b""
    if secret or not asks_for_a_picture(request):
        return secret
    return parse_token(request.query_params.get("token", "")) or b""


def _lacking_right(caller: Caller, method: str, path: str) -> str | None:
    """Judge by the route alone, so that the answer can't tell what exists."""
    only_reads = method in ("GET", "HEAD") or path in READ_ONLY_POSTS
    is_for_admins = path.startswith("/v1/keys") or (
        path.startswith("/v1/collections") and not only_reads
    )
    if is_for_admins and caller.role != "admin":
        return f"This needs a key with the role admin, and this key's is {caller.role}."
    if path.startswith("/v1/bin") and not caller.can_write:  # To a reader, what is deleted is gone.
        return "This key may only read. The bin needs one with the role write."
    if not (only_reads or caller.can_write):
        return "This key may only read. Use one with the role write to change data."
    if path.startswith("/metrics") and caller.is_limited:
        return "The metrics are of the whole server, and need a key of all collections."
    return None


class Verdict(NamedTuple):
    refusal: Problem | None = None
    label: str = ""  # The log names the caller by this.
    may_see_faults: bool = False  # They name the server's paths and hosts.


class Access:
    def __init__(self, server: Context) -> None:
        self._server, settings = server, server.settings
        always_needs_key = settings.needs_key or not may_have_no_key(settings)
        self._keyring = Keyring(settings, always_needs_key, server.command_key)
        # With threads of its own, a lookup never waits behind requests that wait for the model.
        self._limiter = anyio.CapacityLimiter(_LOOKUPS_AT_ONCE)
        self._was_open = False  # This only decides how much a fault tells, and lets nobody in.

    async def check(self, request: HTTPConnection) -> Verdict:
        scope = request.scope
        if not needs_key(scope["path"]):
            return Verdict(may_see_faults=self._was_open)
        try:
            caller = await self._identify(sent := _credential(request))
        except StorageError as error:
            if not isinstance(error, OutageError):
                log.error("No key can be checked: %s", error)
            return Verdict(problem(503, str(error) if self._was_open else _UNCHECKED))
        self._was_open = caller is ANYONE
        if isinstance(caller, Refused):
            return Verdict(problem(401, caller.cause), caller.label)
        scope["state"].update(caller=caller, collection_ids=caller.collection_ids)
        if caller is ANYONE:
            return Verdict(cross_site_refusal(request, self._server.settings), may_see_faults=True)
        cause = _lacking_right(caller, scope["method"], scope["path"])
        refusal = problem(401 if isinstance(sent, Token) else 403, cause) if cause else None
        return Verdict(refusal, caller.label, not caller.is_limited)

    async def _identify(self, sent: bytes | Token) -> Caller | Refused:
        return self._keyring.recognise(sent) or await anyio.to_thread.run_sync(
            self._keyring.look_up, self._server.collections.root, sent, limiter=self._limiter
        )


def caller_of(request: HTTPConnection) -> Caller:
    """Return whom the gate let in. A command that runs the API in its own process has no gate."""
    caller: Caller = request.scope["state"].get("caller", OWNER)
    return caller


async def _caller(request: HTTPConnection) -> Caller:
    return caller_of(request)


CallerDep = Annotated[Caller, Depends(_caller)]


def picture_token(request: HTTPConnection, collection: Collection) -> str | None:
    secret = caller_of(request).secret
    return make_token(secret, collection.id) if secret else None
