from __future__ import annotations

import datetime
from collections.abc import Mapping
from typing import Any, TypeVar, cast

from attrs import define as _attrs_define
from attrs import field as _attrs_field

from ..models.issued_key_role import IssuedKeyRole, check_issued_key_role

T = TypeVar("T", bound="IssuedKey")


@_attrs_define
class IssuedKey:
    """
    Attributes:
        id (str):
        name (str):
        role (IssuedKeyRole): `read` searches, `write` also changes items, and `admin` also manages keys and
            collections.
        collections (list[str] | None): Null stands for all collections.
        expires (datetime.datetime | None):
        created (datetime.datetime):
        revoked (datetime.datetime | None):
        suspended (bool): Whether it came from a backup, and awaits `keys resume`.
        issued_by (None | str): The id of the key that issued it, if that has one.
        secret (str): Send this as the bearer token. It is never shown again.
    """

    id: str
    name: str
    role: IssuedKeyRole
    collections: list[str] | None
    expires: datetime.datetime | None
    created: datetime.datetime
    revoked: datetime.datetime | None
    suspended: bool
    issued_by: None | str
    secret: str
    additional_properties: dict[str, Any] = _attrs_field(init=False, factory=dict)

    def to_dict(self) -> dict[str, Any]:
        id = self.id

        name = self.name

        role: str = self.role

        collections: list[str] | None
        if isinstance(self.collections, list):
            collections = self.collections

        else:
            collections = self.collections

        expires: None | str
        if isinstance(self.expires, datetime.datetime):
            expires = self.expires.isoformat()
        else:
            expires = self.expires

        created = self.created.isoformat()

        revoked: None | str
        if isinstance(self.revoked, datetime.datetime):
            revoked = self.revoked.isoformat()
        else:
            revoked = self.revoked

        suspended = self.suspended

        issued_by: None | str
        issued_by = self.issued_by

        secret = self.secret

        field_dict: dict[str, Any] = {}
        field_dict.update(self.additional_properties)
        field_dict.update(
            {
                "id": id,
                "name": name,
                "role": role,
                "collections": collections,
                "expires": expires,
                "created": created,
                "revoked": revoked,
                "suspended": suspended,
                "issued_by": issued_by,
                "secret": secret,
            }
        )

        return field_dict

    @classmethod
    def from_dict(cls: type[T], src_dict: Mapping[str, Any]) -> T:
        d = dict(src_dict)
        id = d.pop("id")

        name = d.pop("name")

        role = check_issued_key_role(d.pop("role"))

        def _parse_collections(data: object) -> list[str] | None:
            if data is None:
                return data
            try:
                if not isinstance(data, list):
                    raise TypeError()
                collections_type_0 = cast(list[str], data)

                return collections_type_0
            except (TypeError, ValueError, AttributeError, KeyError):
                pass
            return cast(list[str] | None, data)

        collections = _parse_collections(d.pop("collections"))

        def _parse_expires(data: object) -> datetime.datetime | None:
            if data is None:
                return data
            try:
                if not isinstance(data, str):
                    raise TypeError()
                expires_type_0 = datetime.datetime.fromisoformat(data)

                return expires_type_0
            except (TypeError, ValueError, AttributeError, KeyError):
                pass
            return cast(datetime.datetime | None, data)

        expires = _parse_expires(d.pop("expires"))

        created = datetime.datetime.fromisoformat(d.pop("created"))

        def _parse_revoked(data: object) -> datetime.datetime | None:
            if data is None:
                return data
            try:
                if not isinstance(data, str):
                    raise TypeError()
                revoked_type_0 = datetime.datetime.fromisoformat(data)

                return revoked_type_0
            except (TypeError, ValueError, AttributeError, KeyError):
                pass
            return cast(datetime.datetime | None, data)

        revoked = _parse_revoked(d.pop("revoked"))

        suspended = d.pop("suspended")

        def _parse_issued_by(data: object) -> None | str:
            if data is None:
                return data
            return cast(None | str, data)

        issued_by = _parse_issued_by(d.pop("issued_by"))

        secret = d.pop("secret")

        issued_key = cls(
            id=id,
            name=name,
            role=role,
            collections=collections,
            expires=expires,
            created=created,
            revoked=revoked,
            suspended=suspended,
            issued_by=issued_by,
            secret=secret,
        )

        issued_key.additional_properties = d
        return issued_key

    @property
    def additional_keys(self) -> list[str]:
        return list(self.additional_properties.keys())

    def __getitem__(self, key: str) -> Any:
        return self.additional_properties[key]

    def __setitem__(self, key: str, value: Any) -> None:
        self.additional_properties[key] = value

    def __delitem__(self, key: str) -> None:
        del self.additional_properties[key]

    def __contains__(self, key: str) -> bool:
        return key in self.additional_properties
