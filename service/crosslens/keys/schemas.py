"""A key as it is asked for, listed and issued."""

from datetime import UTC, datetime
from typing import Annotated

from pydantic import AfterValidator, BaseModel, Field

from crosslens.validation import RequestModel
from crosslens_index.catalogue.api_keys import Role

_ROLE = (
    "`read` searches, `write` also changes items, and `admin` also manages keys and collections."
)


def _in_utc(time: datetime) -> datetime:
    try:
        return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except OverflowError:
        raise ValueError("give a time within the years 1 to 9999") from None


def _visible(name: str) -> str:
    if not (name.strip() and name.isprintable()):
        raise ValueError("give a name of one line, with no control characters")
    return name


Name = Annotated[str, Field(min_length=1, max_length=100), AfterValidator(_visible)]


class NewKey(RequestModel):
    name: Name = Field(
        description="Lists and the log show this. It needn't be unique.", examples=["Acme's shop"]
    )
    role: Role = Field("read", description=_ROLE)
    collections: list[str] | None = Field(
        None,
        min_length=1,
        max_length=1000,
        description="The key sees only these. Left out, it gets those of the key that issues it.",
        examples=[["acme"]],
    )
    expires: Annotated[datetime, AfterValidator(_in_utc)] | None = Field(
        None,
        description="A time with no zone is in UTC. Left out, it is that of the issuing key.",
        examples=["2099-01-31T00:00:00Z"],
    )


class KeyInfo(BaseModel):
    id: str
    name: str
    role: Role = Field(description=_ROLE)
    collections: list[str] | None = Field(description="Null stands for all collections.")
    expires: datetime | None
    created: datetime
    revoked: datetime | None
    suspended: bool = Field(description="Whether it came from a backup, and awaits `keys resume`.")
    issued_by: str | None = Field(description="The id of the key that issued it, if that has one.")


class IssuedKey(KeyInfo):
    secret: str = Field(description="Send this as the bearer token. It is never shown again.")


class KeyList(BaseModel):
    items: list[KeyInfo]
