from __future__ import annotations

from collections.abc import Mapping
from typing import Any, TypeVar, cast

from attrs import define as _attrs_define
from attrs import field as _attrs_field

T = TypeVar("T", bound="FieldInfo")


@_attrs_define
class FieldInfo:
    """
    Attributes:
        name (str): The name that filters, sorting and facets take.
        types (list[str]): Any of `string`, `number`, `boolean`, `null` and `container`, which is a list or an object.
            The elements of a list add their own types.
        count (int): The number of items that have the field.
        estimated (bool): If true, `count` comes from a sample of 5,000 items.
    """

    name: str
    types: list[str]
    count: int
    estimated: bool
    additional_properties: dict[str, Any] = _attrs_field(init=False, factory=dict)

    def to_dict(self) -> dict[str, Any]:
        name = self.name

        types = self.types

        count = self.count

        estimated = self.estimated

        field_dict: dict[str, Any] = {}
        field_dict.update(self.additional_properties)
        field_dict.update(
            {
                "name": name,
                "types": types,
                "count": count,
                "estimated": estimated,
            }
        )

        return field_dict

    @classmethod
    def from_dict(cls: type[T], src_dict: Mapping[str, Any]) -> T:
        d = dict(src_dict)
        name = d.pop("name")

        types = cast(list[str], d.pop("types"))

        count = d.pop("count")

        estimated = d.pop("estimated")

        field_info = cls(
            name=name,
            types=types,
            count=count,
            estimated=estimated,
        )

        field_info.additional_properties = d
        return field_info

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
