"""Routes for keys. They all need an admin's key."""

from typing import Annotated

from fastapi import APIRouter, Query

from crosslens.api.access import CallerDep
from crosslens.api.context import ServerDep
from crosslens.api.shared import ALWAYS, WITH_BODY, errors, only_parameters
from crosslens.keys import issuing
from crosslens.keys.schemas import IssuedKey, KeyList, NewKey

router = APIRouter(prefix="/v1/keys", tags=["keys"], responses=errors(*ALWAYS))


@router.post(
    "",
    status_code=201,
    responses=errors(404, 409, *WITH_BODY, 507),
    dependencies=[only_parameters()],
)
def create_key(new: NewKey, server: ServerDep, caller: CallerDep) -> IssuedKey:
    """Issue a key, with no more rights and no longer life than the caller's own.

    Only this answer has its secret. From its first key on, a server needs a key for every request.
    """
    return issuing.issue(server.collections.root, caller, new)


@router.get("")
def list_keys(
    server: ServerDep,
    caller: CallerDep,
    ended: Annotated[bool, Query(description="Also list revoked and expired keys.")] = False,
) -> KeyList:
    """List the issued keys that have no collection beyond the caller's, the oldest first."""
    return KeyList(items=issuing.list_keys(server.collections.root, caller, ended))


@router.delete(
    "/{id}", status_code=204, responses=errors(404, 507), dependencies=[only_parameters("cascade")]
)
def revoke_key(
    id: str,
    server: ServerDep,
    caller: CallerDep,
    cascade: Annotated[
        bool, Query(description="Also revoke the keys that it issued, and theirs in turn.")
    ] = False,
) -> None:
    """Revoke a key and its picture tokens, at once and on every replica."""
    issuing.revoke(server.collections.root, caller, id, cascade)
