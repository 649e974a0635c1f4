from __future__ import annotations

from collections.abc import Mapping
from typing import Any, TypeVar, cast

from attrs import define as _attrs_define
from attrs import field as _attrs_field

from ..models.caller_info_role import CallerInfoRole, check_caller_info_role

T = TypeVar("T", bound="CallerInfo")


@_attrs_define
class CallerInfo:
    """
    Attributes:
        role (CallerInfoRole): It is `admin` if the server needs no key.
        key_id (None | str): Only a key that was issued has an id.
        collections (int): The number of collections that the key has.
        has_all_collections (bool): Whether it also has those that come later.
    """

    role: CallerInfoRole
    key_id: None | str
    collections: int
    has_all_collections: bool
    additional_properties: dict[str, Any] = _attrs_field(init=False, factory=dict)

    def to_dict(self) -> dict[str, Any]:
        role: str = self.role

        key_id: None | str
        key_id = self.key_id

        collections = self.collections

        has_all_collections = self.has_all_collections

        field_dict: dict[str, Any] = {}
        field_dict.update(self.additional_properties)
        field_dict.update(
            {
                "role": role,
                "key_id": key_id,
                "collections": collections,
                "has_all_collections": has_all_collections,
            }
        )

        return field_dict

    @classmethod
    def from_dict(cls: type[T], src_dict: Mapping[str, Any]) -> T:
        d = dict(src_dict)
        role = check_caller_info_role(d.pop("role"))

        def _parse_key_id(data: object) -> None | str:
            if data is None:
                return data
            return cast(None | str, data)

        key_id = _parse_key_id(d.pop("key_id"))

        collections = d.pop("collections")

        has_all_collections = d.pop("has_all_collections")

        caller_info = cls(
            role=role,
            key_id=key_id,
            collections=collections,
            has_all_collections=has_all_collections,
        )

        caller_info.additional_properties = d
        return caller_info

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
